"""Long work on a chat, done one piece after another while the page shows how far it has got."""

from demo.lab.chat import Chat
from demo.lab.pane import Pane
from demo.lab.specs import state_key
from demo.texts import Problem, notice
from memory_strategies import Strategy


async def send_all(chat: Chat, questions: list[str]) -> None:
    """In order, but no further than a question that no pane could answer."""
    experiment = chat.experiment
    try:
        for done, question in enumerate(questions):
            if done and len(experiment.failed_panes) == len(experiment.panes):
                raise Problem("questions_stopped", done=done, count=len(questions))
            chat.progress = done, len(questions)
            await chat.send(question)
    finally:
        chat.progress = None


async def update_memory(chat: Chat, pane: Pane, strategy: Strategy) -> None:
    """Make the updates that a memory would have made, turn by turn, on this pane's replies."""
    async with chat.one_at_a_time:
        round_, key = chat.new_round(awaited=lambda: False), state_key(strategy)
        reached = max((u.history_count for u in pane.afterwards if u.key == key), default=0)
        at_each_turn = {answer.history_count for answer in pane.answers.values()}
        history_counts = sorted({*at_each_turn, len(pane.history)} - {0})
        try:
            for done, count in enumerate(history_counts):
                chat.progress = done, len(history_counts)
                if count < reached:  # an earlier run got this far
                    continue
                if not await chat.updater.run_jobs(pane.id, strategy, round_, as_of=count):
                    await chat.model.ready()  # if there is no model, this raises and says why
                    error = chat.experiment.updates[-1].error or notice("call_stopped")
                    raise Problem(error.key, **error.values)
        finally:
            chat.progress = None

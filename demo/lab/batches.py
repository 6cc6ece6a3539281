"""Long work on a chat, done one piece after another while the page shows how far it has got."""

from itertools import chain

from demo.lab.chat import Chat
from demo.lab.pane import Pane
from demo.lab.pane_turns import PaneTurns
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
        replies = PaneTurns(chat.experiment, pane, chat.counter)
        # The replay's own conversations, so that a budget is counted here as it is there.
        turns = chain(replies.turns(strategy), [replies.next_turn(strategy, "")])
        try:
            for done, turn in enumerate(turns):
                chat.progress = min(done, len(replies.answers) - 1), len(replies.answers)
                as_of = turn.conversation.with_scratchpad(())
                if len(as_of.history) < max(reached, 1):  # an earlier run got this far
                    continue
                if not await chat.updater.run_jobs(pane.id, strategy, round_, as_of=as_of):
                    await chat.model.ready()  # if there is no model, this raises and says why
                    error = chat.experiment.updates[-1].error or notice("call_stopped")
                    raise Problem(error.key, **error.values)
        finally:
            chat.progress = None

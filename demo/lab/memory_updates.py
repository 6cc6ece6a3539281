"""Making the model calls that a memory asks for, such as a summary, and logging what they give."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from demo.lab.asking import Round
from demo.lab.conversations import conversation_now
from demo.lab.events import MemoryUpdated, ProfileFact
from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.profiles import Profiles, as_fact, items_in
from demo.lab.prompts import build_prompt
from demo.lab.specs import state_key
from demo.models.call import Request
from demo.models.token_cache import count_each
from demo.texts import Problem, notice
from memory_strategies import Conversation, Job, Strategy


class MemoryUpdater:
    """It works between turns, in a task for each pane, so that a question seldom waits for it."""

    def __init__(
        self, experiment: Experiment, profiles: Profiles, when_done: Callable[[], None]
    ) -> None:
        self.experiment, self.profiles, self._when_done = experiment, profiles, when_done
        self.awaited_by: set[str] = set()  # the panes whose answer waits for an update
        self._tasks: dict[str, asyncio.Task[None]] = {}  # by pane

    @property
    def busy(self) -> bool:
        return any(not task.done() for task in list(self._tasks.values()))

    def is_updating(self, pane: Pane) -> bool:
        return pane.id in self._tasks and not self._tasks[pane.id].done()

    def start(self, panes: list[Pane], round_: Round, after_turn: str | None) -> None:
        async def update(pane: Pane) -> None:
            with suppress(Problem):  # an unknown strategy: the next turn will say so
                if pane.strategy.needs_model:
                    await self.run_jobs(pane.id, pane.strategy, round_, after_turn)
            self._when_done()

        for pane in panes:
            if not self.is_updating(pane):
                self._tasks[pane.id] = asyncio.create_task(update(pane))

    async def wait(self) -> None:
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    def cancel(self) -> None:
        for task in self._tasks.values():
            task.cancel()

    async def catch_up(
        self, pane_id: str, strategy: Strategy, round_: Round, question: str
    ) -> bool:
        """Before a question: finish the pane's updates. False if it must use an older state."""
        self.awaited_by.add(pane_id)
        try:
            if pane_id in self._tasks:
                await asyncio.wait([self._tasks[pane_id]])
            if self.experiment.panes_by_id[pane_id].update_error:
                return False  # the user does not wait for a second try, which follows this turn
            return await self.run_jobs(pane_id, strategy, round_, question=question)
        finally:
            self.awaited_by.discard(pane_id)

    async def run_jobs(
        self,
        pane_id: str,
        strategy: Strategy,
        round_: Round,
        after_turn: str | None = None,
        question: str = "",
        as_of: Conversation | None = None,
    ) -> bool:
        """Run jobs until there is none. False if one fails, which leaves the last good state.

        With `as_of`, write the state that it would have had at that point of the chat.
        """
        experiment = self.experiment
        # The loop is bounded in case a student's `next_job` never returns None. Notes may be
        # merged, and a long message may be read in parts, so those are allowed more jobs.
        history = experiment.panes_by_id[pane_id].history
        most_jobs = 4 + 2 * len(history) + sum(len(message.content) // 500 for message in history)
        for _ in range(most_jobs):
            pane = experiment.panes_by_id[pane_id]  # a sync may have built the panes anew
            update = MemoryUpdated(pane=pane_id, key=state_key(strategy), after_turn=after_turn)
            if strategy.uses_store:
                update.profile = self.profiles.facts_for(experiment)
            if as_of is None:
                conversation = conversation_now(
                    experiment, pane, strategy, round_.counter, question, update.profile
                )
            else:
                notes = pane.states_afterwards(len(as_of.history)).get(update.key, {})
                conversation = replace(as_of, notes=notes)
            update.history_count, update.afterwards = len(conversation.history), as_of is not None
            try:
                job = await asyncio.to_thread(strategy.next_job, conversation)
                if job is None:
                    return True
                if facts := await _run(job, conversation, update, round_):
                    await experiment.sync()
                    if experiment.journal.deleted:  # by another process, while the model worked
                        return False
                    update.learned = self._learn(facts, _said_at(pane, job, conversation))
                if update.afterwards and not update.error:
                    await asyncio.to_thread(_count_own_messages, update, strategy, conversation)
            except Problem as problem:
                update.error = problem.notice
            except Exception as error:
                update.error = notice("memory_failed", memory=strategy.name, reason=repr(error))
            except asyncio.CancelledError:
                update.error = notice("call_stopped")
                raise
            finally:
                # With no model there was no attempt, and nothing to hold against the memory.
                if update.calls or (update.error and round_.model.status.stage == "ready"):
                    experiment.add(update)
            await experiment.sync()
            if self.profiles.journal.unsaved:
                await self.profiles.journal.sync()
            if update.error:
                return False
        return True

    def _learn(self, facts: list[ProfileFact], said: float) -> list[ProfileFact]:
        """Return those that were news to the profile."""
        profile = self.experiment.settings.profile
        known = self.profiles.facts(profile)
        return [fact for fact in self.profiles.learn(profile, facts, said) if fact not in known]


def _count_own_messages(update: MemoryUpdated, strategy: Strategy, before: Conversation) -> None:
    """Those that the memory sends with its new state, and that are not the history's."""
    history_ids = {message.id for message in before.history}
    sent = build_prompt(strategy, replace(before, notes=update.notes, question=""))[:-1]
    update.messages = [m for m in sent if m.id not in history_ids and m.type != "system"]
    update.message_tokens, update.tokenizer = count_each(update.messages, before.counter)


def _said_at(pane: Pane, job: Job, conversation: Conversation) -> float:
    """When the exchange that a job reads was said."""
    if not conversation.history:
        return time.time()
    return pane.said_at[len(conversation.exchanges) - 1 if job.exchange is None else job.exchange]


async def _run(
    job: Job, conversation: Conversation, update: MemoryUpdated, round_: Round
) -> list[ProfileFact]:
    """Fill in `update`, and return the facts that the job put in the store, new or not."""
    before = items_in(conversation.store)
    request = Request(
        job.purpose,
        job.messages,
        job.max_tokens,
        json_schema=job.json_schema,
        visitor=round_.visitor,
        awaited=round_.awaited,
    )
    call = await round_.ask(request, update.calls, update.pane)
    update.error = call.error
    if call.error:
        return []
    try:
        update.notes = dict(job.notes_from(call.reply, call.cut))
    except ValueError as error:
        raise Problem("call_unusable", reason=str(error).partition("\n")[0][:100]) from error
    return [as_fact(item) for item in items_in(conversation.store) if item not in before]

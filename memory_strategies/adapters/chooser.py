"""What the adapters share: running a strategy on the messages of one call."""

import threading
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING

from cachetools import LRUCache
from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig

from memory_strategies.adapters.inputs import PromptParts
from memory_strategies.adapters.jobs import JobRunner, answer_in
from memory_strategies.adapters.threads import Thread, with_an_id, without_an_id
from memory_strategies.messages import is_question, was_cut
from memory_strategies.strategy import Conversation, Strategy
from memory_strategies.trim import BudgetTooSmall

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver
    from langgraph.store.base import BaseStore

THREADS_KEPT = 1000
THREAD_KEYS = ("thread_id", "session_id")


class Chooser:
    """Chooses what to send, and keeps each thread's state for its next call."""

    def __init__(
        self,
        strategy: Strategy,
        llm: Runnable | None,
        store: "BaseStore | None",
        saver: "BaseCheckpointSaver | None" = None,
    ) -> None:
        if strategy.needs_model and llm is None:
            raise ValueError(f"{strategy.name} makes model calls of its own: pass llm=...")
        self.strategy, self.store, self.saver = strategy, store, saver
        has_jobs = type(strategy).next_job is not Strategy.next_job
        self.runner = JobRunner(llm) if llm and has_jobs else None
        self.threads: LRUCache[str, Thread] = LRUCache(THREADS_KEPT)
        self.lock = threading.Lock()

    def __call__(
        self, messages: list[BaseMessage], config: RunnableConfig, to_answer: bool = False
    ) -> list[BaseMessage]:
        if not any(map(is_question, messages)):
            if any(message.type == "chat" for message in messages):
                warn('No message has the role "user", so the memory has no turns and sends all.')
            return messages
        parts = PromptParts.of(messages, to_answer)
        ids = config.get("configurable", {})
        name = next((ids[key] for key in THREAD_KEYS if ids.get(key) is not None), "")
        conversation = Conversation(
            parts.history,
            question=parts.turn[0].text if parts.turn else "",
            system=parts.system[0].text if parts.system else "",
            thread_id=str(name),
            store=self.store,
            subject=str(ids.get("subject", "")),
            report_exchange=ids.get("report_exchange"),
            saver=self.saver,
            always_sent=[*parts.system[1:], *parts.turn[:1]],
            scratchpad=parts.turn[1:],
        )
        if self.runner:
            with self.lock:
                last = self.threads.get(conversation.thread_id, Thread())
                if conversation.thread_id:
                    thread = with_an_id(last, parts.history, parts.turn)
                else:
                    thread = without_an_id(last, parts.history)
                self.threads[conversation.thread_id] = thread
            conversation = self.with_notes(conversation, thread, self.runner)
        return parts.to_send(self.prompt(conversation))

    def with_notes(self, talk: Conversation, thread: Thread, runner: JobRunner) -> Conversation:
        talk = replace(talk, history=thread.history, notes=thread.notes)
        while job := self.strategy.next_job(talk):
            reply = runner.reply_to(job)
            try:
                thread.notes = job.notes_from(answer_in(reply), was_cut(reply))
            except ValueError as error:
                warn(f"{self.strategy.name} keeps its last notes until the next call: {error}.")
                break
            for remark in self.strategy.remarks(thread.notes):
                if remark not in self.strategy.remarks(talk.notes):
                    warn(remark)
            talk = replace(talk, notes=thread.notes)
        return talk

    def prompt(self, talk: Conversation) -> list[BaseMessage]:
        try:
            if left_out := self.strategy.left_out(talk):
                warn(left_out)
            return self.strategy.prompt(talk)
        except BudgetTooSmall as error:
            # A question that is too long raises again. A long tool result does not end the run.
            prompt = self.strategy.prompt(replace(talk, history=[], always_sent=(), scratchpad=()))
            advice = "ClearTools can shorten it." if talk.scratchpad else "Raise max_tokens."
            warn(f"{error} This turn is sent whole, with no history. {advice}")
            return prompt


def warn(text: str) -> None:
    warnings.warn(text, stacklevel=2)

"""From a pane to a prompt. The chat, the quiz and the what-if all come through here."""

from collections.abc import Sequence
from dataclasses import dataclass

from langchain_core.messages import BaseMessage

from demo.lab.events import Answer, ProfileFact
from demo.lab.experiment import Experiment
from demo.lab.profiles import store_of
from demo.lab.sources import sources_of, with_own_ids
from demo.lab.specs import notes_key
from demo.lab.state import Pane
from demo.models.call import Call, Message, Source
from demo.texts import Problem
from memory_strategies import Conversation, Strategy
from memory_strategies.strategy import Notes
from memory_strategies.tokens import TokenCounter
from memory_strategies.trim import BudgetTooSmall


@dataclass(frozen=True)
class Moment:
    """What a pane knew when a question was put to it."""

    system: str
    history: Sequence[Message]
    question: str
    notes: dict[str, Notes]
    profile: list[ProfileFact]
    thread_id: str
    subject: str

    @classmethod
    def now(
        cls, experiment: Experiment, pane: Pane, question: str, profile: list[ProfileFact]
    ) -> "Moment":
        history, where = list(pane.history), _where(experiment, pane)
        return cls(experiment.system, history, question, pane.notes, profile, *where)

    @classmethod
    def at(cls, experiment: Experiment, pane: Pane, number: int) -> "Moment":
        """As it was on a past turn, counting from 0."""
        turn = experiment.turns[number]
        answer = pane.answers[turn.turn]
        return cls(
            answer.system.content if answer.system else "",
            pane.history[: answer.history],
            turn.user.content,
            pane.notes_at[turn.turn],
            answer.profile,
            *_where(experiment, pane),
        )

    def sources(self, call: Call) -> list[Source]:
        """Where each message came from, in the call that a pane made at this moment."""
        return sources_of(call, self.history, self.system, self.question)

    def conversation(self, strategy: Strategy, counter: TokenCounter) -> Conversation:
        return Conversation(
            with_own_ids(self.history),
            self.question,
            self.system,
            self.notes.get(notes_key(strategy), {}),
            counter,
            self.thread_id,
            store_of(self.profile) if strategy.uses_store else None,
            self.subject,
        )


def _where(experiment: Experiment, pane: Pane) -> tuple[str, str]:
    journal = experiment.journal
    return f"{journal.owner}/{journal.name}/{pane.id}", experiment.settings.subject


def build_prompt(strategy: Strategy, conversation: Conversation) -> list[BaseMessage]:
    try:
        prompt = strategy.prompt(conversation)
        if not all(isinstance(message, BaseMessage) for message in prompt):
            raise TypeError("select() must return a list of messages")
    except BudgetTooSmall as error:
        raise Problem("memory_budget", needed=error.needed, budget=error.budget) from None
    except Exception as error:  # a student's own strategy may fail; the other panes go on
        raise Problem("memory_failed", memory=strategy.name, reason=repr(error)) from error
    return prompt


def token_split(answer: Answer) -> tuple[int, int, int]:
    """The prompt's tokens as system, memory and question. The reply's primer is the question's."""
    if answer.call is None:
        return 0, 0, 0
    first = answer.call.messages[0]
    has_system = first.role not in ("user", "assistant")
    system = min(first.tokens, answer.system.tokens) if answer.system and has_system else 0
    memory = sum(message.tokens for message in answer.call.messages[:-1]) - system
    return system, memory, answer.call.prompt_tokens - system - memory

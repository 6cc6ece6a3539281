"""From a pane to a prompt. The chat, the quiz and every preview come through here."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from langchain_core.messages import BaseMessage

from demo.lab.events import Answer, ProfileFact
from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.profiles import Profiles, store_of, within_sight
from demo.lab.sources import trace, with_own_ids
from demo.lab.specs import notes_key
from demo.models.call import Call, Message, Source, one_by_one
from demo.texts import Problem
from memory_strategies import Conversation, Strategy
from memory_strategies.strategy import Notes
from memory_strategies.tokens import TokenCounter
from memory_strategies.trim import BudgetTooSmall

SCORES_KEPT = 200  # only the best, or a long chat's log would grow too fast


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
    report_exchange: int | None

    @classmethod
    def now(cls, experiment: Experiment, pane: Pane, question: str, profiles: Profiles) -> "Moment":
        history = list(pane.history)
        return cls(
            experiment.system,
            history,
            question,
            notes=pane.notes_afterwards(len(history)) | pane.notes,
            profile=within_sight(profiles.facts(experiment.settings.profile), experiment.subject),
            thread_id=_thread_id(experiment, pane),
            subject=experiment.subject,
            report_exchange=_report_exchange(experiment, pane),
        )

    @classmethod
    def at(cls, experiment: Experiment, pane: Pane, number: int) -> "Moment":
        """As it was on a past turn, counting from 0."""
        turn = experiment.turns[number]
        answer = pane.answers[turn.turn]
        return cls(
            answer.system.content if answer.system else "",
            pane.history[: answer.history_count],
            turn.user.content,
            notes=pane.notes_afterwards(answer.history_count) | pane.notes_at[turn.turn],
            profile=answer.profile,
            thread_id=_thread_id(experiment, pane),
            subject=experiment.subject,
            report_exchange=_report_exchange(experiment, pane),
        )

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
            report_exchange=self.report_exchange,
        )


@dataclass(frozen=True, eq=False)
class Prompt:
    """What a pane sent or would send: the messages, counted, and where each came from."""

    moment: Moment
    messages: list[Message]
    sources: list[Source]
    tokens: int
    estimated: bool
    scores: dict[int, float]  # by place in the history, from a strategy that ranks
    built: list[BaseMessage]  # as the strategy gave them

    @classmethod
    def build(cls, strategy: Strategy, moment: Moment, counter: TokenCounter) -> "Prompt":
        conversation = moment.conversation(strategy, counter)
        built = build_prompt(strategy, conversation)
        messages = Message.each_of(built, counter)
        sources, scores = trace(built, conversation), best_scores(strategy, conversation)
        return cls(moment, messages, sources, *count_prompt(messages, counter), scores, built)

    @classmethod
    def sent(cls, call: Call, moment: Moment, scores: dict[int, float]) -> "Prompt":
        sources = one_by_one(call.sources)
        built = [message.langchain for message in call.messages]
        return cls(
            moment, call.messages, sources, call.prompt_tokens, call.estimated, scores, built
        )


def count_prompt(messages: list[Message], counter: TokenCounter) -> tuple[int, bool]:
    """Its tokens, and whether that is an estimate."""
    estimated = not counter.exact and any(message.counter == counter.name for message in messages)
    return sum([message.tokens for message in messages]) + counter.primer, estimated


def best_scores(strategy: Strategy, conversation: Conversation) -> dict[int, float]:
    with _blamed_on(strategy):
        scores = strategy.scores(conversation)
    ranked = sorted(scores.items(), key=lambda pair: -pair[1])
    return {place: round(score, 2) for place, score in ranked[:SCORES_KEPT]}


def lacks_notes(strategy: Strategy, conversation: Conversation) -> bool:
    """What a memory would send is not known while it has a call of its own still to make."""
    with suppress(Exception):  # a student's job may fail; it says so when it is run
        return strategy.next_job(conversation) is not None
    return False


def _thread_id(experiment: Experiment, pane: Pane) -> str:
    return f"{experiment.journal.owner}/{experiment.journal.name}/{pane.id}"


def _report_exchange(experiment: Experiment, pane: Pane) -> int | None:
    patient = experiment.patient
    return 0 if patient and pane.history[:1] == patient.messages[:1] else None


def build_prompt(strategy: Strategy, conversation: Conversation) -> list[BaseMessage]:
    with _blamed_on(strategy):
        prompt = strategy.prompt(conversation)
        if not all(issubclass(kind, BaseMessage) for kind in set(map(type, prompt))):
            raise TypeError("select() must return a list of messages")
    return prompt


@contextmanager
def _blamed_on(strategy: Strategy) -> Iterator[None]:
    try:
        yield
    except BudgetTooSmall as error:
        raise Problem("memory_budget", needed=error.needed, budget=error.budget) from None
    except Exception as error:  # a student's own strategy may fail; the other panes go on
        raise Problem("memory_failed", memory=strategy.name, reason=repr(error)) from error


def token_split(answer: Answer) -> tuple[int, int, int]:
    """The prompt's tokens as system, memory and question. The last includes the reply's primer."""
    if answer.call is None:
        return 0, 0, 0
    first = answer.call.messages[0]
    has_system = first.role not in ("user", "assistant")
    system = min(first.tokens, answer.system.tokens) if answer.system and has_system else 0
    memory = sum(message.tokens for message in answer.call.messages[:-1]) - system
    return system, memory, answer.call.prompt_tokens - system - memory

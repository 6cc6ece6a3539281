"""What every strategy shares.

History is what happened; memory is what gets sent. A strategy selects from the history, never
edits it, and calls no chat model to do so. One that needs the model asks for it with a `Job`.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from pydantic import BaseModel, ConfigDict

from memory_strategies.messages import USUAL, as_usual, is_question
from memory_strategies.tokens import TokenCounter, counter_for

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver
    from langgraph.store.base import BaseStore

MemoryState = Mapping[str, Any]


@dataclass(frozen=True)
class Conversation:
    """All that a strategy may look at."""

    history: Sequence[BaseMessage]
    question: str = ""
    system: str = ""
    notes: MemoryState = field(default_factory=dict)  # the state that its last Job left
    counter: TokenCounter = field(default_factory=counter_for)
    thread_id: str = ""  # empty if the caller gave none
    store: "BaseStore | None" = None  # one user's facts, shared by all of their threads
    subject: str = ""  # who the talk is about, so that two people's facts are never mixed
    saver: "BaseCheckpointSaver | None" = None  # keeps each thread's messages between calls
    # The question as it was given, which may have images, and any further system messages.
    always_sent: Sequence[BaseMessage] = ()
    report_exchange: int | None = None  # the exchange that is the subject's own report, if any
    scratchpad: Sequence[BaseMessage] = ()  # an agent's tool calls and results since the question
    # The scoreboard tries many settings on one conversation. Slow work that they share goes here.
    worked_out: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.saver and not self.thread_id:
            raise ValueError(
                "A saver needs a thread_id, or all callers would share one thread. "
                'Call it with {"configurable": {"thread_id": ...}}.'
            )
        if {message.type for message in self.history}.difference(USUAL):
            object.__setattr__(self, "history", [as_usual(message) for message in self.history])

    @property
    def exchanges(self) -> list[list[BaseMessage]]:
        """The history in groups: a user message and all that answered it, tool calls included."""
        return list(self._exchanges)

    @cached_property
    def _exchanges(self) -> list[list[BaseMessage]]:
        groups: list[list[BaseMessage]] = []
        for message in self.history:
            if is_question(message) or not groups:
                groups.append([])
            groups[-1].append(message)
        return groups

    @cached_property
    def question_message(self) -> HumanMessage:
        return HumanMessage(self.question)

    @cached_property
    def system_messages(self) -> tuple[BaseMessage, ...]:
        """The system prompt, if there is one."""
        return (SystemMessage(self.system),) if self.system else ()

    def with_history(self, history: Sequence[BaseMessage]) -> "Conversation":
        """It shares this one's question and system messages, which are slow to make again."""
        other = replace(self, history=history)
        vars(other)["question_message"] = self.question_message
        vars(other)["system_messages"] = self.system_messages
        return other

    def with_scratchpad(self, scratchpad: Sequence[BaseMessage]) -> "Conversation":
        """Another call of the same turn. It shares all that this one has worked out."""
        other = copy(self)
        vars(other).update(scratchpad=scratchpad, question_message=self.question_message)
        return other

    @property
    def messages(self) -> list[BaseMessage]:
        """All that has been said, in order."""
        return [*self.history, self.question_message, *self.scratchpad]

    @property
    def current_turn(self) -> list[BaseMessage]:
        """What a prompt holds after its memory. A budget must count it all."""
        return [*(self.always_sent or [self.question_message]), *self.scratchpad]

    @property
    def tokens(self) -> int:
        """The size of the prompt if nothing were left out."""
        return self.counter.prompt([*self.system_messages, *self.history, *self.current_turn])


class Slider(NamedTuple):
    """The setting that the page's slider moves, and between which values."""

    setting: str
    least: int
    most: int


@dataclass(frozen=True)
class Job:
    """A model call that a memory needs. Whoever runs the chat makes it, so it can be counted."""

    purpose: str
    messages: list[BaseMessage]
    max_tokens: int
    # From the model's reply to the new state. It raises ValueError if the reply is unusable.
    finish: Callable[[str], MemoryState]
    json_schema: dict[str, Any] | None = None
    exchange: int | None = None  # the one that it takes facts from, if not the last
    # The new state if the reply ran into its limit. With None, such a reply is unusable.
    if_cut: MemoryState | None = None

    def notes_from(self, reply: str, cut: bool) -> MemoryState:
        """A text that was cut short is never kept. Of JSON, `finish` can tell what is whole."""
        if not cut or self.json_schema:
            return self.finish(reply)
        if self.if_cut is None:
            raise ValueError("the reply ran into its token limit")
        return self.if_cut


class Strategy(BaseModel):
    """Subclass this, give it a `name`, declare its settings as fields and write `select`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: ClassVar[str]
    label: ClassVar[str] = ""
    tagline: ClassVar[str] = ""  # one sentence, for the pane's menu
    risk: ClassVar[str] = "It forgets whatever it does not send."  # for the scoreboard's verdict
    colour: ClassVar[str] = "#94a3b8"  # of its panes and its lines in charts, as #rrggbb
    needs_model: ClassVar[bool] = False  # True if it has jobs
    needs_tools: ClassVar[bool] = False  # True if it is for conversations with tool results
    uses_store: ClassVar[bool] = False  # True if it reads or writes `conversation.store`
    # The settings that change what its jobs write, such as a summary's length. A new value needs
    # new model calls, so the page gives these no slider, and keeps each value's state apart.
    not_previewable: ClassVar[tuple[str, ...]] = ()

    def select(self, conversation: Conversation) -> list[BaseMessage]:
        """The messages to send between the system prompt and the question."""
        raise NotImplementedError

    def next_job(self, conversation: Conversation) -> Job | None:
        """The model call that would bring this memory up to date, or None if it is."""
        return None

    def scores(self, conversation: Conversation) -> dict[int, float]:
        """For a strategy that ranks messages: each one's score, by its place in the history."""
        return {}

    def prompt(self, conversation: Conversation) -> list[BaseMessage]:
        """The whole prompt: system prompt, memory, question and an agent's scratchpad."""
        memory = self.select(conversation)
        system, question = conversation.system_messages, conversation.question_message
        # Many chat templates drop or refuse a second system message, so it joins the first.
        if notes := [message.text for message in memory if message.type == "system"]:
            text = "\n\n".join(filter(None, [conversation.system, *notes]))
            system = (SystemMessage(text),) if text else ()
            memory = [message for message in memory if message.type != "system"]
        return [*system, *memory, question, *conversation.scratchpad]

    def slider_range(self, conversation: Conversation) -> Slider | None:
        """By default the first whole-number setting, up to where a larger one adds nothing."""
        for setting, declared in declared_settings(type(self)).items():
            if declared.get("type") == "integer" and setting not in self.not_previewable:
                least = declared.get("minimum", 0)
                useful = self._largest_useful(setting, conversation)
                most = max(useful, declared.get("default", 0), least + 1)
                return Slider(setting, least, min(most, declared.get("maximum", most)))
        return None

    def _largest_useful(self, setting: str, conversation: Conversation) -> int:
        """A setting may count exchanges or tokens, so it is tried at the chat's number of each."""
        exchange_count = max(len(conversation.exchanges), 5)
        by_exchanges = self.model_copy(update={setting: exchange_count}).prompt(conversation)
        by_tokens = self.model_copy(update={setting: conversation.tokens}).prompt(conversation)
        return exchange_count if by_exchanges == by_tokens else conversation.tokens

    def budget_unit(self) -> str:
        """What its budget counts, for a strategy that lets a setting choose that."""
        return ""

    def converted_from(self, before: "Strategy", conversation: Conversation) -> "Strategy":
        """These settings, with the budget that `before` had in another unit."""
        return self

    @classmethod
    def contenders(cls) -> list["Strategy"]:
        """What the scoreboard tries of this kind unasked, each across its slider's range."""
        return [cls()]

    def notes_as_text(self, notes: MemoryState) -> str:
        """What its pane shows of the state that it holds for the next turn."""
        return ""

    def remarks(self, notes: MemoryState) -> list[str]:
        """Sentences for its pane, if this state lacks something or is not as usual."""
        return []

    def left_out(self, conversation: Conversation) -> str:
        """A sentence for its pane, if this prompt had no room for something that it should hold."""
        return ""

    def description(self) -> str:
        """What these settings send, for its pane."""
        return self.tagline

    def caveat(self) -> str:
        """A sentence for its pane, if the user should know of a limit right now."""
        return ""

    def graph_nodes(self) -> list[str]:
        """For a strategy that is a graph: the nodes in order, shown above its source."""
        return []

    @property
    def spec(self) -> str:
        """How the command line spells it: the first setting, and any other that was changed."""
        settings = [
            f"{key}={str(value).lower() if isinstance(value, bool) else value}"
            for place, (key, value) in enumerate(self)
            if value != type(self).model_fields[key].default
            or (place == 0 and key not in self.not_previewable)
        ]
        return f"{self.name}:{','.join(settings)}" if settings else self.name


@cache
def declared_settings(kind: type[Strategy]) -> dict[str, dict[str, Any]]:
    """Each setting's JSON schema: its type, bounds, choices and description."""
    return kind.model_json_schema()["properties"]


def flatten(exchanges: Sequence[Sequence[BaseMessage]]) -> list[BaseMessage]:
    return [message for exchange in exchanges for message in exchange]

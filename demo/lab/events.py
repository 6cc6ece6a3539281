"""What can happen in an experiment. Its log is a list of these, as plain data."""

from typing import Annotated, Any, Literal

from langchain_core.messages import BaseMessage
from pydantic import BaseModel, Field, TypeAdapter, field_validator

from demo.lab.packing import PackedCall, PackedMessage
from demo.models.call import Call, Count
from demo.models.token_cache import ESTIMATE, count_each
from demo.texts import Notice
from memory_strategies.messages import tool_calls
from memory_strategies.tokens import TokenCounter

DEFAULT_MEMORIES = ("buffer", "window:k=2", "summary", "trim:max_tokens=450")


class PaneSetting(BaseModel, frozen=True):
    id: str
    memory: str
    copy_of: str | None = None  # the pane whose history it starts from


class Fact(BaseModel, frozen=True):
    """Something to keep track of, how to ask for it, and the ways in which it may be written."""

    name: str
    question: str  # it may be empty
    wordings: list[str] = Field(min_length=1)
    also_asked: list[str] = []  # other questions that ask for it
    outdated: list[str] = []  # its wordings before it was corrected
    # These two are read from the sentence in which its words were picked.
    medicine: str = ""  # the one whose dose it is
    denied: bool = False  # as "aspirin" is in "I don't take aspirin"


class LessonPart(BaseModel, frozen=True):
    lesson: str
    language: Literal["en", "es"]
    part: int = Field(default=0, ge=0)


class Settings(BaseModel, frozen=True):
    name: str = ""
    system: str = ""
    tools: str = ""  # an imported agent's definitions of its tools. They follow the system prompt
    temperature: float = Field(default=0, ge=0, le=2)
    reply_limit: int = Field(default=200, ge=1, le=4000)
    context_limit: int | None = Field(default=None, ge=1, le=10**9)  # a simulated one
    panes: list[PaneSetting] = Field(
        default=[PaneSetting(id=str(n), memory=spec) for n, spec in enumerate(DEFAULT_MEMORIES)],
        min_length=1,
    )
    facts: list[Fact] = []
    lesson: LessonPart | None = None
    example: bool = False  # the worked example on which the page opens
    consultation: str = ""  # the sample conversation that it began as
    priced_as: str = ""  # the model at whose prices costs are shown, if one was chosen
    list_prices: bool = False  # costs are shown as if the provider had no cache
    branch_of: str = ""  # the thread of the lesson that this one left
    profile: str = ""  # which of the visitor's profiles; a lesson has one of its own
    subject: str = ""  # names the patient whose report was loaded

    @field_validator("panes")
    @classmethod
    def no_pane_twice(cls, panes: list[PaneSetting]) -> list[PaneSetting]:
        if len({pane.id for pane in panes}) < len(panes):
            raise ValueError("two panes have one id")
        return panes

    def changed(self, **settings: Any) -> "Settings":
        return Settings.model_validate(dict(self) | settings)

    def with_memories(self, by_pane: dict[str, str]) -> "Settings":
        panes = [p.model_copy(update={"memory": by_pane.get(p.id, p.memory)}) for p in self.panes]
        return self.changed(panes=panes)


class SettingsChanged(BaseModel):
    """All of the settings, as a log begins with them."""

    event: Literal["settings"] = "settings"
    settings: Settings

    def applied_to(self, before: Settings) -> Settings:
        return self.settings


class SettingsAmended(BaseModel):
    """Only what changed, so that two writers who each change something keep both."""

    event: Literal["amended"] = "amended"
    changes: dict[str, Any] = {}
    memories: dict[str, str] = {}  # by pane

    def applied_to(self, before: Settings) -> Settings:
        return before.changed(**self.changes).with_memories(self.memories)

    @classmethod
    def between(cls, old: Settings, new: Settings) -> "SettingsAmended":
        names = {name for name, value in new if value != getattr(old, name)}
        memories = {pane.id: pane.memory for pane in new.panes if pane not in old.panes}
        if old.with_memories(memories).panes == new.panes:  # no pane was added, removed or moved
            names.discard("panes")
        else:
            memories = {}
        return cls(changes=new.model_dump(mode="json", include=names), memories=memories)


class PatientLoaded(BaseModel):
    """The report and its results, as a user's message and the reply, or pinned in the system."""

    event: Literal["patient"] = "patient"
    label: str
    language: str | None = None
    original: str = ""  # the report, if the first message has its translation too
    pinned: bool = False
    messages: list[PackedMessage] = Field(min_length=1)
    message_tokens: list[Count]
    tokenizer: str
    at: float | None = None  # as `time.time()`
    indicators: dict[str, list[str] | str | None] = {}


class ProfileFact(BaseModel, frozen=True):
    namespace: tuple[Annotated[str, Field(pattern=r"^[^.]+$")], ...] = Field(min_length=1)
    key: str
    value: str


class Answer(BaseModel, serialize_by_alias=True):
    """What one pane made of one question."""

    pane: str
    memory: str
    system: PackedMessage | None = None
    history_count: Count = Field(default=0, alias="history")  # the messages that the pane had
    primer: Count = 0  # the tokens that open a reply, which every prompt pays for
    context_limit: Count | None = None
    messages: list[PackedMessage] = []  # what followed the question: tool calls, results, reply
    tokenizer: str = ESTIMATE  # it gave the next three
    system_tokens: Count = 0
    question_tokens: Count = 0
    message_tokens: list[Count] = []
    given_tokens: Count | None = None  # of a reply that came with the chat, and from no call
    calls: list[PackedCall] = []
    error: Notice | None = None
    warning: Notice | None = None
    scores: dict[int, float] = {}  # by place in the history
    profile: list[ProfileFact] = []  # what a profile knew at the time

    def count_tokens(self, question: BaseMessage, counter: TokenCounter) -> None:
        system = [self.system] if self.system else []
        tokens, self.tokenizer = count_each([*system, question, *self.messages], counter)
        self.system_tokens = tokens.pop(0) if self.system else 0
        self.question_tokens, *self.message_tokens = tokens

    @property
    def system_prompt(self) -> str:
        return str(self.system.content) if self.system else ""

    @property
    def reply(self) -> BaseMessage | None:
        """The assistant's last message. An agent's run may end on a tool call and its result."""
        return next((m for m in reversed(self.messages) if m.type != "tool"), None)

    @property
    def call_places(self) -> list[int]:
        """Those of the assistant's messages. Each of them took one model call."""
        return [place for place, message in enumerate(self.messages) if message.type != "tool"]

    @property
    def tool_messages(self) -> list[BaseMessage]:
        return [m for m in self.messages if m.type == "tool" or tool_calls(m)]

    @property
    def history_count_after(self) -> int:
        """A question that got no reply does not join the history."""
        return self.history_count + (1 + len(self.messages) if self.messages else 0)

    @property
    def call(self) -> Call | None:
        return self.calls[-1] if self.calls else None

    @property
    def imported(self) -> bool:
        """Whether the reply came with an imported or written chat, so that no model made it."""
        return self.given_tokens is not None

    @property
    def reply_tokens(self) -> int:
        return self.call.reply_tokens if self.call else self.given_tokens or 0

    def reply_tokens_at(self, place: int) -> int:
        """What the model wrote for that message: its tokens, less the markers around any reply."""
        markers = self.message_tokens[self.call_places[-1]] - self.reply_tokens
        return max(self.message_tokens[place] - markers, 0)


class TurnAnswered(BaseModel):
    """All panes in one event, so that a turn is stored whole. A retry repeats the `turn` id."""

    event: Literal["turn"] = "turn"
    turn: str
    user: PackedMessage
    answers: list[Answer]
    at: float | None = None  # as `time.time()`
    recorded: bool = False  # all of its calls were played from recordings

    @property
    def question(self) -> str:
        return str(self.user.content)


class MemoryUpdated(BaseModel, serialize_by_alias=True):
    """The calls that a memory made for itself, such as a summary, and the state that they gave."""

    event: Literal["memory"] = "memory"
    pane: str
    key: str  # the strategy, and those of its settings that shape its state
    after_turn: str | None = None  # None: in preparation for the next turn
    history_count: int = Field(default=0, alias="history")  # the messages that it could read
    afterwards: bool = False  # made when the chat was over, for the scoreboard
    calls: list[PackedCall] = []
    notes: dict[str, Any] = {}
    # No call sends what a memory writes afterwards, so its tokens are counted here.
    messages: list[PackedMessage] = []
    message_tokens: list[Count] = []
    tokenizer: str = ""
    profile: list[ProfileFact] = []  # what a profile knew beforehand
    learned: list[ProfileFact] = []
    error: Notice | None = None


class AskedAside(BaseModel):
    """A quiz or a what-if: counted like any call, but it enters no history."""

    event: Literal["aside"] = "aside"
    kind: Literal["quiz", "what_if"]
    question: str
    turns: int  # how far the conversation had got
    answers: list[Answer]


class Labelled(BaseModel):
    """Whether a reply to an aside is right. It holds for that very reply, and for no other."""

    event: Literal["label"] = "label"
    turns: int  # as in the aside
    question: str
    reply: str
    label: Literal["right", "wrong", "did_not_know"] | None = None  # None takes a label back
    by: Literal["model", "user"]


class TokensCounted(BaseModel):
    """Texts that a memory counted, to choose what fits. A replay must get the same counts."""

    event: Literal["counts"] = "counts"
    tokenizer: str
    messages: list[PackedMessage]
    message_tokens: list[Count]


class Vote(BaseModel, frozen=True):
    """What a lesson gives a class to predict about one of its turns."""

    turn: int = Field(ge=1)
    # Which memories will send a fact, fit the context window, or have spent least by then.
    kind: Literal["fact", "fits", "tokens", "dollars"] = "fact"
    fact: str = ""  # its name


class LessonAttached(BaseModel):
    """A teacher's own lesson. The thread keeps it, so it can go on when the file is gone."""

    event: Literal["lesson"] = "lesson"
    title: str = Field(min_length=1, max_length=80)
    predict: str = Field(min_length=1, max_length=1000)
    explain: str = Field(min_length=1, max_length=2000)
    language: Literal["en", "es"]
    votes: list[Vote] | None = None  # None stands for every turn that asks for a fact
    script: list[str] = []  # the questions, which the log has too
    log: list[dict[str, Any]] = []  # the teacher's


Event = (
    SettingsChanged
    | SettingsAmended
    | PatientLoaded
    | TurnAnswered
    | MemoryUpdated
    | AskedAside
    | Labelled
    | TokensCounted
    | LessonAttached
)
EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="event")])

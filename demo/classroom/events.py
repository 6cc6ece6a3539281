"""What a class's log holds. A `student` is an id made on joining, and sent to no browser."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from demo.analysis.cost.caching import CacheRule
from demo.analysis.cost.prices import Prices


class Opened(BaseModel):
    event: Literal["opened"] = "opened"
    code: str


class Closed(BaseModel):
    event: Literal["closed"] = "closed"


class Joined(BaseModel):
    event: Literal["joined"] = "joined"
    student: str
    nickname: str


class Left(BaseModel):
    """Their answers stay. Whoever joins in that browser afterwards is another student."""

    event: Literal["left"] = "left"
    student: str


class Removed(BaseModel):
    event: Literal["removed"] = "removed"
    student: str


class Result(BaseModel):
    """What one pane sent on a turn, and got."""

    memory: str
    tokens: int | None  # None if nothing was sent
    estimated: bool
    previewed: bool  # its reply came with the chat, so this is what it would have sent
    facts: dict[str, bool]  # by name: whether the prompt held it
    only_words: list[str] = []  # the facts that it held without the message that told them
    reply: str


class Moved(BaseModel):
    """Where the teacher is in a lesson. It is all that a phone is shown of the teacher's thread."""

    event: Literal["moved"] = "moved"
    thread: str
    title: str
    text: str  # what to predict or, at the end, why
    turn: int  # from 1
    question: str
    recorded: bool
    results: list[Result]


class Asked(BaseModel):
    """A prediction about a turn that has not been played."""

    event: Literal["asked"] = "asked"
    thread: str
    title: str
    lesson: str = ""  # its id
    kind: Literal["fact", "fits", "tokens", "dollars"]  # as in the lesson's `Vote`
    turn: int  # from 1
    question: str
    fact: str = ""
    options: dict[int, str]  # a pane's place, and its memory
    stays_open: bool = False  # an earlier release closed a vote when the teacher went elsewhere

    @property
    def takes_several(self) -> bool:
        return self.kind in ("fact", "fits")


class AskedAgain(BaseModel):
    event: Literal["again"] = "again"


class VoteClosed(BaseModel):
    event: Literal["vote_closed"] = "vote_closed"


class Voted(BaseModel):
    event: Literal["voted"] = "voted"
    student: str
    ballot: str  # which vote and round it is for
    ticks: list[int]


class Revealed(BaseModel):
    event: Literal["revealed"] = "revealed"
    right: list[int]


class Challenged(BaseModel):
    event: Literal["challenged"] = "challenged"
    chat: str
    language: Literal["en", "es"]
    budget: int
    # Scores are worked out whenever they are shown, so a challenge keeps how it is counted and
    # priced. These defaults are for one that was stored without saying.
    counted_as_recorded: bool = False  # or else with the tokenizer of the lab's model
    prices: Prices = Prices("gpt-5.4-mini", fixed_rule=CacheRule(1024, block=128))


class Resumed(BaseModel):
    """The teacher is back at the open challenge, after a vote."""

    event: Literal["resumed"] = "resumed"


class Submitted(BaseModel):
    event: Literal["submitted"] = "submitted"
    student: str
    challenge: int  # its number
    memory: str


class Tested(BaseModel):
    """The entries are closed, and scored on a chat that is chosen only now."""

    event: Literal["tested"] = "tested"
    chat: str
    is_unseen: bool = True  # not if the class had already seen every chat


Event = (
    Opened | Closed | Joined | Left | Removed | Moved | Asked | AskedAgain | VoteClosed | Voted
    | Revealed | Challenged | Resumed | Submitted | Tested
)  # fmt: skip
EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="event")])

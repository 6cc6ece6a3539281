"""The record of one model call. Prompts, charts, costs and exports are all read from these."""

import hashlib
import json
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from langchain_core.messages import BaseMessage
from pydantic import BaseModel, Field, model_validator

from demo.models.failures import BROKEN_OFF
from demo.models.messages import MessageList, to_dict
from demo.texts import Notice, notice
from memory_strategies.messages import in_words

Count = Annotated[int, Field(ge=0, le=10**9)]


def new_id() -> str:
    return secrets.token_hex(6)


def roomy_context_window(tokens: int) -> int:
    """A usual size of context, with room for a prompt of so many tokens to grow."""
    return max(2 ** (2 * tokens).bit_length(), 8192)


class Source(BaseModel, frozen=True):
    """Where a message of a prompt came from.

    "history" is a whole message of the history and "part" is some of one. A "note" is the memory's
    own writing, such as a summary.
    """

    kind: Literal["system", "history", "part", "note", "question"]
    place: Count | None = None  # in the history, counting from 0
    messages: int = Field(default=1, ge=1)  # one source stands for a run of consecutive places
    span: tuple[int, int] | None = None  # a part's characters; None if the memory reworded them
    with_note: bool = False  # the memory added its own words to the system prompt or the question
    by_words: bool = False  # the place was found by comparing texts, for want of an id

    @model_validator(mode="after")
    def only_the_history_has_places(self) -> Self:
        if (self.place is not None) != (self.kind in ("history", "part")):
            raise ValueError("a source's place does not go with its kind")
        return self


def one_by_one(sources: Sequence[Source]) -> list[Source]:
    """A source for each message, with the runs spelled out."""
    each = []
    for source in sources:
        if source.place is None or source.messages == 1:
            each += [source] * source.messages
        else:
            places = range(source.place, source.place + source.messages)
            each += [source.model_copy(update={"place": p, "messages": 1}) for p in places]
    return each


class Usage(BaseModel):
    input_tokens: Count
    output_tokens: Count


class Call(BaseModel):
    id: str = Field(default_factory=new_id)
    purpose: str
    model: str
    messages: MessageList
    message_tokens: list[Count] = Field(min_length=1)  # of each, role markers included
    tokenizer: str  # the name of the counter that gave those
    sources: list[Source] = []  # of a pane's prompt; empty for other calls
    parameters: dict[str, Any] = {}  # the rest of the request's JSON
    template: str | None = None  # the embedded engine's chat template, when it is one of ours
    rendered: str | None = None  # the text that the engine read, if the model has its own template
    prompt_tokens: Count  # the lab's count
    estimated: bool = False  # True when the model's own tokenizer was not to be had
    context: Count | None = None
    reply: str = ""
    thinking: str = ""  # what the model wrote before its reply; it is never sent again
    reply_tokens: Count = 0  # all that it wrote, thinking included
    thinking_tokens: Count = 0  # of those; a provider may count thinking and not show it
    usage: Usage | None = None  # the provider's count
    cached_tokens: Count = 0  # of the prompt, those that the provider had already read
    cache_written_tokens: Count = 0  # and those that it charged for keeping
    cache_reported: bool = False  # the provider gave those figures, even if they are 0
    seconds: float = 0
    queued: float = 0  # of those seconds, the ones spent waiting for the embedded engine
    cut: bool = False  # the reply stopped at its length limit
    dropped: bool = False  # by its own count, the server left out part of the prompt
    shared: bool = False  # an equal call's reply was reused: this one never left the lab
    recorded: bool = False  # played from the recording of a real call, with that call's figures
    error: Notice | None = None

    @model_validator(mode="after")
    def every_message_has_a_source(self) -> Self:
        if self.sources and sum(source.messages for source in self.sources) != len(self.messages):
            raise ValueError("a call's sources do not add up to its messages")
        return self

    @property
    def broke_off(self) -> bool:
        """It left the lab and was not refused, so the provider may have gone on with it."""
        return bool(self.parameters and self.error and self.error.key in BROKEN_OFF)

    @property
    def charged_prompt(self) -> int:
        """A request that was refused outright, or never left, costs nothing."""
        read = self.reply or self.thinking or self.usage or self.broke_off or not self.error
        return self.prompt_tokens if read else 0

    @property
    def tokens(self) -> int:
        return self.charged_prompt + self.reply_tokens

    @property
    def drop_warning(self) -> Notice | None:
        if not (self.dropped and self.usage):
            return None
        counted, read = self.prompt_tokens, self.usage.input_tokens
        return notice(
            "call_dropped", counted=counted, read=read, enough=roomy_context_window(counted)
        )

    @property
    def cut_warning(self) -> Notice | None:
        if not self.cut:
            return None
        used = self.usage.input_tokens + self.usage.output_tokens if self.usage else 0
        if self.context and abs(used - self.context) <= 1:  # servers count the last one either way
            return notice("answer_cut_by_context", context=self.context)
        return notice("answer_cut")

    @property
    def had_no_temperature(self) -> bool:
        """Ollama's request has it among its options."""
        sent = self.parameters.get("options", self.parameters)
        return bool(sent) and "temperature" not in sent

    def request(self) -> dict[str, Any]:
        """The request's JSON, as sent."""
        messages = list(map(to_dict, self.messages))
        if "options" in self.parameters:  # Ollama's own API takes a call's arguments as an object
            for call in (call for message in messages for call in message.get("tool_calls", [])):
                call["function"]["arguments"] = json.loads(call["function"]["arguments"])
        return {"messages": messages, **self.parameters}

    def exported(self) -> dict[str, Any]:
        internal = {
            "id",
            "messages",
            "message_tokens",
            "tokenizer",
            "rendered",
            "template",
            "error",
        }
        figures = self.model_dump(exclude=internal)
        error = self.error.text() if self.error else None
        figures["sources"] = [
            s.model_dump(mode="json", exclude_defaults=True) for s in self.sources
        ]
        return {"messages": list(map(to_dict, self.messages)), **figures, "error": error}


@dataclass(frozen=True)
class Request:
    """A call that is yet to be made."""

    purpose: str
    messages: list[BaseMessage]
    max_tokens: int
    temperature: float = 0
    json_schema: dict[str, Any] | None = None
    visitor: str = ""  # who is asking, for the queue and the token caps
    sources: Sequence[Source] = ()
    # For a memory's own call, which can be put off: whether the user is waiting for it by now.
    awaited: Callable[[], bool] | None = None

    @property
    def key(self) -> str | None:
        """The same for requests that are bound to get the same reply; None if chance has a say."""
        if self.temperature:
            return None
        said = [(message.type, in_words(message)) for message in self.messages]
        asked = said, self.max_tokens, self.json_schema
        return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()

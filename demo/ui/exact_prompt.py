"""A prompt as the Exact prompts view shows it: only what is sent, and every word of that."""

import json
from dataclasses import dataclass
from os.path import commonprefix

from langchain_core.messages import BaseMessage, get_buffer_string

from demo.lab.prompts import Prompt
from demo.models.call import Call, Source
from demo.models.local.templates import TEMPLATES, fill_template
from demo.models.messages import as_pairs, texts_of, to_dict
from memory_strategies.tokens import role_of


@dataclass(frozen=True)
class SentMessage:
    role: str
    cached: str  # the first part of its text, which is in the previous prompt's prefix too
    rest: str
    tokens: int
    source: Source
    score: float | None


@dataclass(frozen=True)
class ExactPrompt:
    prompt: Prompt
    call: Call | None  # the call that sent this very prompt, if one did
    template: str | None  # the chat template of the model that answered its turn
    previous: list[BaseMessage]

    @property
    def sent(self) -> list[BaseMessage]:
        """A call has them as they left, and LangChain may change a role on the way."""
        return self.call.messages if self.call else self.prompt.messages

    @property
    def messages(self) -> list[SentMessage]:
        prompt, listed, is_in_prefix = self.prompt, [], True
        texts_before = texts_of(self.previous)
        for place, (message, text) in enumerate(zip(self.sent, texts_of(self.sent), strict=True)):
            cached = ""
            if is_in_prefix and place < len(self.previous):
                has_same_role = self.previous[place].type == message.type
                cached = commonprefix([texts_before[place], text]) if has_same_role else ""
                is_in_prefix = has_same_role and texts_before[place] == text
            source = prompt.sources[place]
            score = None if source.place is None else prompt.scores.get(source.place)
            tokens = prompt.message_tokens[place]
            rest = text[len(cached) :]
            listed.append(SentMessage(role_of(message), cached, rest, tokens, source, score))
        return listed

    @property
    def template_tokens(self) -> int:
        """What the chat template adds to the messages, such as the opening of the reply."""
        return self.prompt.tokens - sum(self.prompt.message_tokens)

    @property
    def as_read(self) -> str:
        """The one text that the model reads, or nothing if its server keeps that secret."""
        if self.template in TEMPLATES:
            return fill_template(self.template, as_pairs(self.sent))
        return (self.call and self.call.rendered) or ""

    @property
    def as_in_the_course(self) -> str:
        return f"{get_buffer_string(self.sent)}\nAI:"

    @property
    def as_json(self) -> str:
        request = self.call.request() if self.call else {"messages": list(map(to_dict, self.sent))}
        return json.dumps(request, ensure_ascii=False, indent=1)

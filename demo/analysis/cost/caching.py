"""What a provider's cache covers of a prompt. It is worked out from the prompts alone.

A provider caches a prompt for a few minutes. If the next prompt has the same prefix, that prefix
costs about a tenth. The first word that differs ends the prefix, however much is the same later.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix
from typing import NamedTuple

from langchain_core.messages import BaseMessage

from demo.models.messages import texts_of


class Prefix(NamedTuple):
    """The tokens of the prefix that a prompt shares with the previous one."""

    shared: int = 0
    to_breakpoint: int = 0  # of those: all of the earlier prompt, or else its system prompt


def shared_prefix(
    before: Sequence[BaseMessage], now: Sequence[BaseMessage], message_tokens: Sequence[int]
) -> Prefix:
    """`message_tokens` are those of `now`. The first message that differs counts in part."""
    shared = system = 0
    for old, new, tokens in zip(before, now, message_tokens, strict=False):
        if old is not new and old.type != new.type:
            return Prefix(shared, system)
        if old is not new and (texts := texts_of([old, new]))[0] != texts[1]:
            same_length = len(commonprefix(texts))
            return Prefix(shared + tokens * same_length // max(len(texts[1]), 1), system)
        if not shared and new.type == "system":
            system = tokens
        shared += tokens
    return Prefix(shared, shared if len(before) <= len(now) else system)


@dataclass(frozen=True)
class CacheRule:
    least: int  # tokens. A shorter prefix is not cached
    block: int = 1  # it is cached in pieces of so many tokens
    breakpoints: bool = False  # it is cached only up to a marked place, and writing it is charged
    is_assumed: bool = False  # the provider does not state it

    def read(self, prefix: Prefix) -> int:
        """
        >>> [CacheRule(2048, 2048).read(Prefix(shared)) for shared in (2047, 2048, 5000)]
        [0, 2048, 4096]
        """
        tokens = prefix.to_breakpoint if self.breakpoints else prefix.shared
        return tokens - tokens % self.block if tokens >= self.least else 0

    def written(self, prompt_tokens: int, prefix: Prefix) -> int:
        is_charged = self.breakpoints and prompt_tokens >= self.least
        return prompt_tokens - self.read(prefix) if is_charged else 0


# From the providers' guides to prompt caching, by the model's id in genai-prices. The first counts.
RULES = {
    r"gpt-(5\.[6-9]|[6-9])": CacheRule(1024, breakpoints=True),
    r"gpt-5\.5": CacheRule(2048, block=2048),
    r"gpt-(4o|4\.1|5)|o[134]": CacheRule(2048, block=2048, is_assumed=True),
    r"claude-(haiku-4-5|opus-4-[56])": CacheRule(4096, breakpoints=True),
    r"claude-(opus-4-7|3-5-haiku)": CacheRule(2048, breakpoints=True),
    r"claude-(opus-4|sonnet-4|sonnet-5$)": CacheRule(1024, breakpoints=True),
    r"claude-(opus|sonnet|haiku|fable|mythos)-5": CacheRule(512, breakpoints=True),
    r"gemini-2\.5": CacheRule(2048),
    r"gemini-[34]": CacheRule(4096),
}


def rule_for(model_id: str) -> CacheRule | None:
    return next((rule for prefix, rule in RULES.items() if re.match(prefix, model_id)), None)

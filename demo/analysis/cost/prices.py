"""What a provider would bill for a call, at the prices that genai-prices ships."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from demo.analysis.cost.caching import CacheRule, Prefix, rule_for, shared_prefix
from demo.lab.experiment import Experiment
from demo.models.call import Call
from demo.models.choice import DEFAULT_HOSTED
from demo.texts import say, written_number

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

PRICED_MODELS = [
    "gpt-6-luna",  # the usual one, since its provider documents its cache
    "gpt-6.2-sol",
    DEFAULT_HOSTED,
    "claude-haiku-5-5",
    "claude-sonnet-5-5",
    "gemini-3.8-flash",
]
TIER = 1000  # tokens. A long prompt may have higher prices, which begin at a multiple of this


class Bill(NamedTuple):
    usd: float = 0.0
    cached_tokens: int = 0

    @classmethod
    def together(cls, bills: Iterable["Bill"]) -> "Bill":
        return cls(*map(sum, zip(*bills, strict=True)))


@dataclass(frozen=True)
class Prices:
    model: str
    with_cache: bool = True  # or else list prices
    fixed_rule: CacheRule | None = None  # in place of the one that the lab knows today

    @cached_property
    def rule(self) -> CacheRule | None:
        """None if the model has no cache, or none that the lab knows."""
        if self.fixed_rule:
            return self.fixed_rule
        listed = _listed(self.model)
        return rule_for(listed.model.id) if listed and listed.model_price.cache_read_mtok else None

    @property
    def context_window(self) -> int | None:
        listed = _listed(self.model)
        return listed.model.context_window if listed else None

    def bill(self, prompt_tokens: int, reply_tokens: int, prefix: Prefix) -> Bill:
        rule = self.rule if self.with_cache else None
        read, written = (rule.read(prefix), rule.written(prompt_tokens, prefix)) if rule else (0, 0)
        return self._bill(prompt_tokens, reply_tokens, read, written)

    def bill_call(self, call: Call, before: Call | None) -> Bill:
        """`before` is the last call that it may share a prefix with."""
        prompt = call.charged_prompt
        if self.with_cache and self._is_reported_in(call):
            read = min(call.cached_tokens, prompt)
            written = min(call.cache_written_tokens, prompt - read)
            return self._bill(prompt, call.reply_tokens, read, written)
        previous = before.messages if before and prompt else []
        prefix = shared_prefix(previous, call.messages, call.message_tokens)
        return self.bill(prompt, call.reply_tokens, prefix)

    def _is_reported_in(self, call: Call) -> bool:
        """Another model's count tells nothing of this one's cache."""
        return call.model == self.model and (call.cache_reported or call.cached_tokens > 0)

    def _bill(self, prompt: int, reply: int, read: int, written: int) -> Bill:
        rates = _rates(self.model, max(prompt + -prompt % TIER, TIER))
        usd = (prompt - read - written) * rates.fresh + read * rates.read + written * rates.written
        return Bill(usd + reply * rates.reply, read)


class Rates(NamedTuple):
    """Dollars for one token."""

    fresh: float
    read: float
    written: float
    reply: float


@lru_cache(maxsize=4096)
def _rates(model: str, prompt: int) -> Rates:
    """genai-prices is too slow to be asked about each of a scoreboard's prompts."""

    def per_token(**usage: int) -> float:
        listed = _listed(model, input_tokens=prompt, **usage)
        return float(listed.total_price / prompt) if listed else 0

    fresh = per_token()
    read, written = per_token(cache_read_tokens=prompt), per_token(cache_write_tokens=prompt)
    return Rates(fresh, read, written, per_token(output_tokens=prompt) - fresh)


@lru_cache(maxsize=256)
def _listed(model: str, **usage: int) -> "PriceCalculation | None":
    from genai_prices import Usage, calc_price

    try:
        return calc_price(Usage(**usage), model.removeprefix("openai/"))
    except LookupError:
        return None


def has_prices(model: str) -> bool:
    return _rates(model, TIER).fresh > 0


def own_priced_model(experiment: Experiment) -> str:
    """The model that answered if it has a price, and else a common one."""
    answers = experiment.turns[-1].answers if experiment.turns else []
    names = [answer.call.model for answer in answers if answer.call]
    return next(filter(has_prices, names), PRICED_MODELS[0])


def prices_of(experiment: Experiment) -> Prices:
    chosen = experiment.settings.priced_as
    model = chosen if chosen and has_prices(chosen) else own_priced_model(experiment)
    return Prices(model, with_cache=not experiment.settings.list_prices)


def assumptions(prices: Prices, language: str) -> str:
    """What the figures take for granted, in a few sentences."""
    if not prices.with_cache:
        return say("prices_listed", language, model=prices.model)
    if prices.rule is None:
        return say("prices_no_rule", language, model=prices.model)
    key = "prices_breakpoints" if prices.rule.breakpoints else "prices_cached"
    if prices.rule.block > 1:
        key = "prices_assumed" if prices.rule.is_assumed else "prices_in_blocks"
    return say(key, language, model=prices.model, least=written_number(prices.rule.least, language))

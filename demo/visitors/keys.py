"""A visitor's own key. It lives in memory alone; the store knows only that they use one."""

from demo.models.call import Call, Request
from demo.models.choice import DEFAULT_HOSTED
from demo.models.model import OPENAI, Model, Status
from demo.storage.journal import Journal
from demo.texts import Problem, notice

HUGGING_FACE = "Hugging Face"
# The only addresses that a visitor's key can go to. A visitor never supplies one.
PROVIDERS = {"OpenAI": OPENAI, HUGGING_FACE: "https://router.huggingface.co/v1"}
# Hugging Face's is cheap and does not spend tokens on thinking.
# That it is served there was read in genai-prices, and not tried.
SUGGESTED = {"OpenAI": DEFAULT_HOSTED, HUGGING_FACE: "meta-llama/Llama-3.1-8B-Instruct"}


class HuggingFaceModel(Model):
    """Its router answers 402 when an account has no credit."""

    async def ask(self, request: Request, calls: list[Call]) -> Call:
        call = await super().ask(request, calls)
        if call.error and call.error.values.get("status") == 402:
            call.error = notice("key_allowance_spent")
        return call


class OwnKey:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.provider = ""
        self.model: Model | None = None  # None: they use the operator's
        self._key = ""

    def model_at(self, provider: str) -> str:
        """The model that they chose there, or else one that it serves."""
        if self.model and provider == self.provider:
            return self.model.name
        return SUGGESTED.get(provider, "")

    def use(self, provider: str, key: str, name: str) -> None:
        """With no key typed, the one already given goes on to another of its provider's models."""
        key, name = key.strip() or (self._key if provider == self.provider else ""), name.strip()
        if not key:
            raise Problem("key_missing", provider=provider[:40])
        if (
            not (provider in PROVIDERS and name and key.isascii() and key.isprintable())
            or " " in key
        ):
            raise Problem("visitor_key")
        if name == "local" or name.startswith("local:"):
            raise Problem("visitor_local")
        self._change(provider, key, name[:200])

    def forget(self) -> None:
        if self.model:
            self._change("", "", "")

    def read_the_log(self) -> None:
        """After a restart the key is gone. Nothing is sent on the operator's until they say so."""
        last = self.journal.entries[-1] if self.journal.entries else {}
        provider, name = str(last.get("provider", "")), str(last.get("model", ""))
        if (provider, name) != (self.provider, self.model.name if self.model else ""):
            key = self._key if provider == self.provider else ""
            self._choose(provider, key, name)

    def _change(self, provider: str, key: str, name: str) -> None:
        self._choose(provider, key, name)
        self.journal.append({"provider": provider, "model": name})

    def _choose(self, provider: str, key: str, name: str) -> None:
        self.provider, self._key = provider, key
        kind = HuggingFaceModel if provider == HUGGING_FACE else Model
        self.model = kind(name, key, PROVIDERS[provider]) if provider in PROVIDERS else None
        if self.model and not key:
            self.model.status = Status("failed", reason=notice("key_forgotten", model=name))

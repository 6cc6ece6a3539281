"""A visitor's own key. It lives in memory alone; the store knows only that they use one."""

from demo.models.call import Call, Request
from demo.models.choice import DEFAULT_HOSTED
from demo.models.model import OPENAI, Model, Status
from demo.storage.journal import Journal
from demo.texts import Problem, notice

HUGGING_FACE = "Hugging Face"
# The only addresses that a visitor's key can go to. A visitor never supplies one.
PROVIDERS = {"OpenAI": OPENAI, HUGGING_FACE: "https://router.huggingface.co/v1"}
# Hugging Face's is cheap and does not spend tokens on thinking, so a free allowance goes far.
# That it is served there was read in genai-prices, and not tried.
SUGGESTED = {"OpenAI": DEFAULT_HOSTED, HUGGING_FACE: "meta-llama/Llama-3.1-8B-Instruct"}


class HuggingFaceModel(Model):
    """Says what a refusal means to someone on a monthly allowance, who may have pasted no key."""

    signed_in = False

    async def ask(self, request: Request, calls: list[Call]) -> Call:
        call = await super().ask(request, calls)
        status = call.error.values.get("status") if call.error else None
        if status == 402:
            call.error = notice("key_allowance_spent")
        elif status in (401, 403) and self.signed_in:
            call.error = notice("key_sign_in_ended")
            self.status = Status("failed", reason=call.error)
        return call


class OwnKey:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.provider = ""
        self.model: Model | None = None  # None: they use the operator's
        self._key = ""

    @property
    def signed_in(self) -> bool:
        """Whether the key came from signing in with Hugging Face, and was not pasted."""
        return isinstance(self.model, HuggingFaceModel) and self.model.signed_in

    def model_at(self, provider: str) -> str:
        """The model that they chose there, or else one that it serves."""
        if self.model and provider == self.provider:
            return self.model.name
        return SUGGESTED.get(provider, "")

    def sign_in(self, token: str) -> None:
        self._change(HUGGING_FACE, token, self.model_at(HUGGING_FACE), signed_in=True)

    def use(self, provider: str, key: str, name: str) -> None:
        """With no key typed, the one already given goes on to another of its provider's models."""
        signed_in = self.signed_in and not key.strip()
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
        self._change(provider, key, name[:200], signed_in)

    def forget(self) -> None:
        if self.model:
            self._change("", "", "", signed_in=False)

    def read_the_log(self) -> None:
        """After a restart the key is gone. Nothing is sent on the operator's until they say so."""
        last = self.journal.entries[-1] if self.journal.entries else {}
        provider, name = str(last.get("provider", "")), str(last.get("model", ""))
        if (provider, name) != (self.provider, self.model.name if self.model else ""):
            key = self._key if provider == self.provider else ""
            self._choose(provider, key, name, bool(last.get("signed_in")))

    def _change(self, provider: str, key: str, name: str, signed_in: bool) -> None:
        self._choose(provider, key, name, signed_in)
        self.journal.append({"provider": provider, "model": name, "signed_in": signed_in})

    def _choose(self, provider: str, key: str, name: str, signed_in: bool) -> None:
        self.provider, self._key = provider, key
        if provider == HUGGING_FACE:
            self.model = HuggingFaceModel(name, key, PROVIDERS[provider])
            self.model.signed_in = signed_in
        else:
            self.model = Model(name, key, PROVIDERS[provider]) if provider in PROVIDERS else None
        if self.model and not key:
            reason = (
                notice("key_sign_in_ended") if signed_in else notice("key_forgotten", model=name)
            )
            self.model.status = Status("failed", reason=reason)

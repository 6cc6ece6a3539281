"""Which model the operator's settings ask for."""

from urllib.parse import urlsplit

from demo.models.model import OPENAI, Model
from demo.models.served import ServedModel
from demo.settings import read_settings
from demo.texts import Problem

# Current in LangChain's table, counted exactly by tiktoken, and it thinks only when asked to.
DEFAULT_HOSTED = "gpt-5.4-mini"


def model_from_settings() -> Model:
    settings = read_settings()
    name = settings.model or (DEFAULT_HOSTED if settings.key else "local")
    if name == "local" or name.startswith("local:"):
        from demo.models.local.embedded import DEFAULT, EmbeddedModel

        return EmbeddedModel(name.partition(":")[2].strip() or DEFAULT, settings.context)

    address = settings.address.rstrip("/") or OPENAI
    if not address.startswith(("http://", "https://")) or not urlsplit(address).hostname:
        raise Problem("setting_address")
    kind = Model if address == OPENAI else ServedModel
    return kind(name, settings.key, address, settings.timeout, settings.context)

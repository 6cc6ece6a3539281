"""Which model the operator's settings ask for."""

import os
from urllib.parse import urlsplit

from demo.models.model import OPENAI, Model
from demo.texts import Problem


def model_from_settings() -> Model:
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    name = os.environ.get("MEMORY_LAB_MODEL", "").strip() or ("gpt-4o-mini" if key else "local")
    context = number_setting("MEMORY_LAB_CONTEXT")
    if name == "local" or name.startswith("local:"):
        from demo.models.local.embedded import DEFAULT, EmbeddedModel

        return EmbeddedModel(name.partition(":")[2].strip() or DEFAULT, context)

    address = os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/") or OPENAI
    if not address.startswith(("http://", "https://")) or not urlsplit(address).hostname:
        raise Problem("setting_address")
    return Model(name, key, address, number_setting("MEMORY_LAB_TIMEOUT") or 60, context)


def number_setting(name: str) -> int | None:
    written = os.environ.get(name, "").strip()
    if written and not (written.isdecimal() and int(written) > 0):
        raise Problem("setting_number", name=name, value=written)
    return int(written) if written else None

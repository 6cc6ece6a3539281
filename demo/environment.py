"""The variables that the lab lets its libraries see.

A `.env` file that is left from a tutorial, perhaps in a folder above, is full of switches. Some
would send users' words to LangSmith or through a proxy, or open the page to the whole internet.
"""

import io
import os
import re
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from urllib.parse import urlsplit

from dotenv import dotenv_values, find_dotenv

from demo.reports.decoding import decode, read_bytes
from demo.reports.limits import MAX_BYTES
from demo.settings import read_settings
from demo.texts import Problem

TRACING = ("LANGSMITH_", "LANGCHAIN_", "OTEL_")
NEVER = ("GRADIO_", "OPENAI_", "LLAMA_", "LANGSMITH_GATEWAY")
HARMLESS = {
    "OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_ORG_ID", "OPENAI_ORGANIZATION",
    "OPENAI_PROJECT_ID", "GRADIO_SERVER_PORT", "GRADIO_NUM_PORTS", "GRADIO_ROOT_PATH",
    "GRADIO_TEMP_DIR",
}  # fmt: skip


def load_env_file() -> None:
    """Add the nearest .env file to the environment, where other libraries find it too."""
    if not (path := find_dotenv(usecwd=True)):
        return
    try:
        text = decode(read_bytes(Path(path), MAX_BYTES))
    except Problem as problem:
        raise Problem("setting_file", path=path) from problem
    written = dotenv_values(stream=io.StringIO(text))
    # The lab's own come first, since MEMORY_LAB_TRACING decides about others.
    for name in sorted(written, key=lambda name: not name.upper().startswith("MEMORY_LAB_")):
        if (value := written[name]) is not None and not is_stray(name):
            os.environ.setdefault(name, value)


def is_stray(name: str) -> bool:
    name = name.upper()
    if name.startswith(NEVER):
        return name not in HARMLESS
    return name.startswith(TRACING) and not read_settings().tracing


def drop_stray_variables() -> None:
    """For the lab's own process. In someone's program, the environment is theirs."""
    for name in filter(is_stray, list(os.environ)):
        del os.environ[name]


def only_asked_for_tracing() -> AbstractContextManager[object]:
    """For the lab's calls inside someone's program, which may trace its own."""
    from langsmith import tracing_context

    return nullcontext() if read_settings().tracing else tracing_context(enabled=False)


def tracing_hosts() -> list[str]:
    """Where LangSmith's settings send traces. Empty if nothing is traced."""
    if not read_settings().tracing:
        return []
    from langsmith.utils import get_api_url, get_env_var, tracing_is_enabled

    if not tracing_is_enabled():
        return []
    others = [value for name, value in os.environ.items() if re.match("OTEL_.*ENDPOINT$", name)]
    copies = re.findall(r"https?://[^\s\"']+", get_env_var("RUNS_ENDPOINTS") or "")
    addresses = [*(copies or [get_api_url(None)]), *others]
    return list(dict.fromkeys(urlsplit(address).hostname or address for address in addresses))

"""llama.cpp's own server, which `server.py` runs on a loopback port."""

import hashlib
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx

from demo.models.llama_server import LlamaServer
from demo.models.local.slots import SLOTS
from demo.models.local.templates import TEMPLATES, fill_template
from memory_strategies.tokens import TokenCounter

HEADER_BYTES = 4096  # the start of a GGUF file, which names its architecture and tokenizer


class Engine(LlamaServer):
    def __init__(self, path: Path, context_window: int) -> None:
        self.key = secrets.token_urlsafe()  # without one, any web page could use the port
        self.template = template_for(path)
        self._identity = path.name, path.stat().st_size, path.stat().st_mtime, version("xllamacpp")
        self._copies = TemporaryDirectory(prefix="memory-lab-")
        self.address = self._start_server(
            model=str(path),
            key=self.key,
            template=TEMPLATES[self.template] if self.template else None,
            context_window=context_window,
            slot_count=SLOTS,
            slot_folder=self._copies.name,
            core_count=usable_cores(),
        )
        http = httpx.Client(
            base_url=self.address,
            headers={"Authorization": f"Bearer {self.key}"},
            timeout=None,
            trust_env=False,
        )
        super().__init__(http)
        self.context_window = min(context_window, self.ask_context())

    def _start_server(self, **settings: object) -> str:
        """Return its address. It runs for as long as this object exists."""
        # Without -P, this folder's queue.py would hide Python's own.
        command = [sys.executable, "-P", str(Path(__file__).with_name("server.py"))]
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        weakref.finalize(self, _stop, process)
        assert process.stdin and process.stdout
        print(json.dumps(settings), file=process.stdin, flush=True)
        answer = json.loads(process.stdout.readline() or "{}")
        if "address" not in answer:
            raise RuntimeError(answer.get("error") or f"it ended with code {process.wait()}")
        return str(answer["address"])

    def read(self, tokens: list[int], slot: int) -> None:
        """Put a prompt's prefix in a slot's cache, writing no reply."""
        self._post("/completion", prompt=tokens, n_predict=0, id_slot=slot)

    def copy(self, source: int, target: int) -> None:
        """Give a slot another's cache. llama.cpp does that only by way of a file."""
        with self._passing_file() as file:
            self._post(f"/slots/{source}?action=save", filename=file.name)
            self._post(f"/slots/{target}?action=restore", filename=file.name)

    def keep(self, tokens: list[int], slot: int, kept: Path) -> None:
        """Save the cache of exactly these tokens, whatever the slot held after them."""
        self.read(tokens, slot)
        with self._passing_file() as file:
            self._post(f"/slots/{slot}?action=save", filename=file.name)
            kept.parent.mkdir(parents=True, exist_ok=True)
            Path(shutil.copyfile(file, kept.with_name(file.name))).replace(kept)  # once it is whole

    def recall(self, kept: Path, slot: int) -> bool:
        with self._passing_file() as file:
            shutil.copyfile(kept, file)
            self._post(f"/slots/{slot}?action=restore", filename=file.name)
            return True
        return False

    def name_for(self, tokens: list[int]) -> str:
        """A cache is good for these tokens, these weights and this llama.cpp alone."""
        return hashlib.sha256(repr([self._identity, tokens]).encode()).hexdigest()[:32]

    @contextmanager
    def _passing_file(self) -> Iterator[Path]:
        """A file that is absent, damaged or has no room is no failure: the prompt is read anew."""
        file = Path(self._copies.name, secrets.token_hex())
        try:
            with suppress(httpx.HTTPError, OSError):
                yield file
        finally:
            file.unlink(missing_ok=True)

    def write(
        self, tokens: list[int], slot: int, count: int, temperature: float
    ) -> tuple[list[int], bool]:
        """Up to `count` more tokens, and whether the last of them ends the reply."""
        options = {"id_slot": slot, "temperature": temperature, "return_tokens": True}
        answer = self._post("/completion", prompt=tokens, n_predict=count, **options)
        return answer["tokens"], answer["stop_type"] != "limit"

    def grammar_for(self, json_schema: dict[str, Any], example: str) -> str:
        """JSON on one line, with a space after each comma and colon unless the example has none.

        Left free, a small model spends a quarter of its tokens on spaces. Denied the usual ones
        with no example of that, it writes them inside the strings: ["fever",", cough"].
        """
        import xllamacpp

        comma, colon = (",", ":") if re.search(r'":\S', example) else (", ", ": ")
        spacing = {"whitespace_flexible": False, "item_separator": comma, "key_separator": colon}
        return str(xllamacpp.json_schema_to_grammar(json_schema | {"x-guidance": spacing}))

    def text_of(self, tokens: list[int]) -> str:
        return str(self._post("/detokenize", tokens=tokens)["content"])

    def counter(self, name: str) -> TokenCounter:
        """Exact by message, if the template is ours."""
        if (template := self.template) is None:
            return super().counter(name)

        def text(content: str) -> int:
            return len(self.tokenize(content))

        @lru_cache(maxsize=16_384)
        def framed(role: str, content: str) -> int:
            return text(fill_template(template, [(role, content)], primer=False))

        primer = len(self.tokenize(fill_template(template, []), start=True))
        return TokenCounter(name, True, primer, text, framed)


def usable_cores() -> int:
    """Every core that this process may use. A container sees the host's, but has a quota."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return max(1, min(cores, round(int(quota) / int(period))))
    except (OSError, ValueError):
        return cores


def could_read_faster() -> bool:
    """Whether this processor has AVX-512, and the engine was built without it, as the wheel is."""
    import numpy
    import xllamacpp

    found = numpy.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
    has_it = "X86_V4" in found or "AVX512_SKX" in found  # NumPy's new name for it, and its old
    return has_it and "AVX512 = 1" not in xllamacpp.get_system_info()


def _stop(process: subprocess.Popen[str]) -> None:
    process.kill()
    process.communicate()


def template_for(path: Path) -> str | None:
    """A plain template for the SmolLM models; any other model keeps its own."""
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES).lower()
    if b"smollm3" in header:
        return "chatml-no-thinking"
    return "chatml" if b"smollm" in header else None

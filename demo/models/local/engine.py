"""llama.cpp's own server, running inside this process on a loopback port."""

import hashlib
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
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
        # llama.cpp's threads spin while they wait for each other. With a browser on the same
        # cores, a long spin can make it twenty times slower.
        os.environ.setdefault("GOMP_SPINCOUNT", "10000")
        import xllamacpp

        self.key = secrets.token_urlsafe()  # without one, any web page could use the port
        self.template = template_for(path)
        self._identity = path.name, path.stat().st_size, path.stat().st_mtime, xllamacpp.__version__

        params = xllamacpp.CommonParams()
        params.model.path = str(path)
        params.api_keys = [self.key]
        params.verbosity = 0
        params.ui = False
        params.n_parallel = SLOTS
        params.n_ctx = context_window * SLOTS
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = usable_cores()
        # On a processor, flash attention is slow for a few tokens at a time, as in a question.
        params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
        # Batch sizes from 32 to 512, and two threads a core, all measure the same.
        params.n_batch = params.n_ubatch = 128  # Stop takes effect between batches
        # llama.cpp rearranges the weights in memory, so mapping the file would hold them twice.
        params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
        params.cache_ram_mib = 0
        params.cache_idle_slots = False
        self._copies = TemporaryDirectory(prefix="memory-lab-")
        params.slot_save_path = self._copies.name + os.sep
        # Only an identical prefix is reused. State shifted from further on was computed while
        # the dropped messages were in sight, so a window would not really forget them.
        params.n_cache_reuse = 0
        params.ctx_shift = False
        # A summary mostly copies the last one, and panes often say the same. So when the last
        # four tokens have been seen before, in any slot, those that followed them are guessed and
        # checked in one pass. Only the pane's own prompt decides whether a guess is kept.
        # A processor takes tokens four at a time, so more than three guesses gain nothing.
        # That pass costs two or three single ones, so guessing from a shorter match does not pay.
        params.speculative.types = [
            xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_MOD
        ]
        guessing = params.speculative.ngram_mod
        guessing.n_match, guessing.n_min, guessing.n_max = 4, 1, 3
        if self.template:
            params.chat_template = TEMPLATES[self.template]
        else:
            params.default_template_kwargs = {"enable_thinking": "false"}

        self._server = xllamacpp.Server(params)
        self.address: str = self._server.listening_address
        http = httpx.Client(
            base_url=self.address,
            headers={"Authorization": f"Bearer {self.key}"},
            timeout=None,
            trust_env=False,
        )
        super().__init__(http)
        self.context_window = min(context_window, self.ask_context())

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


def template_for(path: Path) -> str | None:
    """A plain template for the SmolLM models; any other model keeps its own."""
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES).lower()
    if b"smollm3" in header:
        return "chatml-no-thinking"
    return "chatml" if b"smollm" in header else None

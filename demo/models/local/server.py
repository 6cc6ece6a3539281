"""The program that runs llama.cpp's server for `engine.py`.

Loading a model holds Python's global lock for ten seconds or more, which would freeze the page. So
it has a process of its own. That reads its settings as a line of JSON, answers with another, and
ends when the lab closes its input.
"""

import json
import os
import signal
import sys
from typing import Any


def start(
    model: str,
    key: str,
    template: str | None,
    context_window: int,
    slot_count: int,
    slot_folder: str,
    core_count: int,
) -> Any:
    # llama.cpp's threads spin while they wait for each other. With a browser on the same
    # cores, a long spin can make it twenty times slower.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = model
    params.api_keys = [key]
    params.verbosity = 0
    params.ui = False
    params.n_parallel = slot_count
    params.n_ctx = context_window * slot_count
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = core_count
    # On a processor, flash attention is slow for a few tokens at a time, as in a question.
    params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    # Batch sizes from 32 to 512, and two threads a core, all measure the same.
    params.n_batch = params.n_ubatch = 128  # Stop takes effect between batches
    # llama.cpp rearranges the weights in memory, so mapping the file would hold them twice.
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    params.cache_ram_mib = 0
    params.cache_idle_slots = False
    params.slot_save_path = slot_folder + os.sep
    # Only an identical prefix is reused. State shifted from further on was computed while
    # the dropped messages were in sight, so a window would not really forget them.
    params.n_cache_reuse = 0
    params.ctx_shift = False
    # A summary mostly copies the last one, and panes often say the same. So when the last
    # four tokens have been seen before, in any slot, those that followed them are guessed and
    # checked in one pass. Only the pane's own prompt decides whether a guess is kept.
    # A processor takes tokens four at a time, so more than three guesses gain nothing.
    # That pass costs two or three single ones, so guessing from a shorter match does not pay.
    params.speculative.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_MOD]
    guessing = params.speculative.ngram_mod
    guessing.n_match, guessing.n_min, guessing.n_max = 4, 1, 3
    if template:
        params.chat_template = template
    else:
        params.default_template_kwargs = {"enable_thinking": "false"}

    return xllamacpp.Server(params)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C stops the lab, which then stops this
    to_the_lab = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever llama.cpp prints goes to the lab's own error stream
    try:
        server = start(**json.loads(sys.stdin.readline()))
    except Exception as error:
        print(json.dumps({"error": str(error)}), file=to_the_lab, flush=True)
        return
    print(json.dumps({"address": server.listening_address}), file=to_the_lab, flush=True)
    sys.stdin.read()
    os._exit(0)  # at once, even in the middle of a reply


if __name__ == "__main__":
    main()

"""Getting a GGUF file for the embedded model: from disk, from the hub, or by conversion."""

import io
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from filelock import FileLock
from tqdm import tqdm

from demo.settings import read_settings
from demo.texts import Problem

# For a publisher's model, the repository and file in which it comes ready for llama.cpp.
READY = {"HuggingFaceTB/SmolLM3-3B": ("ggml-org/SmolLM3-3B-GGUF", "SmolLM3-Q4_K_M.gguf")}

Progress = Callable[[str, float], None]  # "downloading" or "converting", and the share done


def find_gguf(source: str, progress: Progress) -> Path:
    """`source` is a path or a hub id. Once a model is on disk, the network is not asked again."""
    if source.lower().endswith(".gguf") or Path(source).is_file():
        path = Path(source).expanduser()
        if not path.is_file():
            raise Problem("model_no_file", path=source)
        return path

    # A Space's `preload_from_hub` puts it in the hub's cache when the Space is built.
    if source in READY and isinstance(cached := hub.try_to_load_from_cache(*READY[source]), str):
        return Path(cached)

    folder = read_settings().cache
    target = folder / f"{source.replace('/', '--')}.gguf"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):  # two labs started together fetch it once
            if not target.exists():
                # Only a finished file ever gets the final name, so an interruption does no harm.
                work = target.with_suffix(".partial")
                _fetch(source, work, progress).replace(target)
                shutil.rmtree(work, ignore_errors=True)
    except Problem:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise Problem("model_no_download", model=source, reason=reason) from error
    return target


def discard_if_cut_short(path: Path, source: str) -> bool:
    """Delete a fetched file that is no longer whole. It takes seconds to tell, so ask only of one
    that would not load."""
    import gguf

    if path == Path(source).expanduser():  # the user's own
        return False
    try:
        gguf.GGUFReader(path)
    except (ValueError, IndexError):
        pass
    else:
        return False
    path.unlink()  # not in the `except`, whose traceback keeps the file open on Windows
    return True


def _fetch(source: str, work: Path, progress: Progress) -> Path:
    if source in READY:
        try:
            return _download(*READY[source], progress, into=work)
        except Exception:  # refused or gone: the publisher's own weights may still be had
            progress("downloading", 0)

    files = hub.list_repo_files(source)
    if ready := sorted(name for name in files if name.endswith(".gguf") and "mmproj" not in name):
        best = min(ready, key=lambda name: ("q4_k_m" not in name.lower(), "q4" not in name.lower()))
        return _download(source, best, progress, into=work)

    from demo.models.local.convert import check_convertible, convert

    config = _download(source, "config.json")
    check_convertible(json.loads(config.read_text(encoding="utf-8")), source)
    _download(source, "tokenizer.json")  # these two are small, and would each run to 100%
    shards = [name for name in files if name.endswith(".safetensors") and "/" not in name]
    for done, shard in enumerate(shards):

        def overall(stage: str, share: float, done: int = done) -> None:
            progress(stage, (done + share) / len(shards))

        _download(source, shard, overall)
    work.mkdir(exist_ok=True)
    convert(config.parent, work / "model.gguf", lambda share: progress("converting", share))
    return work / "model.gguf"


def _download(
    repository: str, name: str, progress: Progress | None = None, into: Path | None = None
) -> Path:
    furthest = 0.0

    class Bar(tqdm):
        """Xet has two, for bytes received and bytes written. The one that is ahead is shown."""

        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            self.size = options.get("total")  # Xet changes `total` as it goes
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})

        def display(self, *_: Any, **__: Any) -> None:
            nonlocal furthest
            if progress and self.size:
                furthest = max(furthest, min(self.n / self.size, 1))
                progress("downloading", furthest)

    return Path(str(hub.hf_hub_download(repository, name, local_dir=into, tqdm_class=Bar)))

"""Which model turns text into vectors: a multilingual one, or else an English one, or else none.

MEMORY_LAB_EMBEDDINGS names another: a MiniLM's hub id, its folder, or `none` for keywords only.
"""

import logging
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
FILES = ("config.json", "tokenizer.json", "model.safetensors")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choice:
    name: str | None = None
    model: "Embeddings | None" = None
    multilingual: bool | None = None


_choice: Choice | None = None
_loading = threading.Lock()


def embedding_model() -> "Embeddings | None":
    """The model, or None if there is none to be had. The first call loads it, and may download."""
    global _choice
    with _loading:
        _choice = _choice or _choose()
        return _choice.model


def embedding_model_in_use() -> str | None:
    """The name of the model that has been loaded, if any. Like the next two, it never waits."""
    return _choice.name if _choice else None


def is_multilingual() -> bool | None:
    return _choice.multilingual if _choice else None


def keywords_only() -> bool:
    """True once it is known that there is no model, and so retrieval matches words alone."""
    return _choice is not None and _choice.model is None


def _choose() -> Choice:
    from memory_strategies.search.minilm import MiniLM
    from memory_strategies.search.settings import SearchSettings

    asked = SearchSettings().embeddings
    if asked == "none":
        return Choice()
    for name in [asked] if asked else [MULTILINGUAL, ENGLISH]:
        try:
            model = MiniLM(_folder(name))
            model.embed_query("Hola")  # a model of another kind fails now, and not in a chat
        except Exception as error:  # the network, the disk and the files each fail in their own way
            log.warning("The embedding model %s cannot be had: %.200r", name, error)
        else:
            # An English vocabulary has about 30,000 tokens, and a multilingual one 250,000.
            return Choice(name, model, multilingual=model.config["vocab_size"] > 100_000)
    log.warning("Retrieval matches keywords only. MEMORY_LAB_EMBEDDINGS can name a model's folder.")
    return Choice()


def _folder(name: str) -> Path:
    import huggingface_hub as hub

    if (folder := Path(name).expanduser()).is_dir():
        return folder
    try:
        paths = [hub.hf_hub_download(name, file, local_files_only=True) for file in FILES]
    except FileNotFoundError:
        # A download retries for a long time. This asks once, so a refusal is known at once.
        hub.get_hf_file_metadata(hub.hf_hub_url(name, FILES[-1]), timeout=5)
        log.warning("Downloading the embedding model %s, once.", name)
        paths = [hub.hf_hub_download(name, file) for file in FILES]
    return Path(paths[0]).parent

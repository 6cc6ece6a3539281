"""Each thread's vectors, in a LangChain `VectorStore`: in memory, or in Chroma.

The store is only a cache. It is asked how close a text is, never which texts to send, so even two
people who share a thread id cannot be sent each other's words.
"""

import threading
import uuid
import weakref
from typing import TYPE_CHECKING

from cachetools import LRUCache

from memory_strategies.search.embeddings import embedding_model
from memory_strategies.search.settings import SearchSettings

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_core.vectorstores import VectorStore

PASSAGE = 600  # characters; the model reads only so much, so a long message is cut into passages
MAX_MESSAGE = 12_000  # characters; beyond them a message is found by its words alone
MAX_QUESTIONS = 256  # whose results an index keeps, so that a what-if embeds nothing
MAX_PASSAGES = 20_000  # over all threads, at about 13 kB each in memory
MAX_THREADS = 256
BATCH = 1000  # Chroma limits how many texts it takes at a time


class Index:
    """One thread's passages, each embedded once."""

    def __init__(self, model: "Embeddings") -> None:
        self.kind = SearchSettings().vectors
        self.store = _new_store(self.kind, model)
        self.passages: set[str] = set()
        self.results: LRUCache[str, dict[str, float]] = LRUCache(MAX_QUESTIONS)
        self.lock = threading.Lock()

    def search(self, question: str, passages: set[str]) -> dict[str, float]:
        """The cosine between the question and each passage."""
        with self.lock:
            new = sorted(passages - self.passages)
            for start in range(0, len(new), BATCH):
                self.store.add_texts(batch := new[start : start + BATCH])
                self.passages.update(batch)
            found = self.results.get(question, {})
            if not passages <= found.keys():
                found = dict.fromkeys(self.passages, 0.0)  # an approximate search may miss one
                for document, score in self.store.similarity_search_with_score(
                    question, len(found)
                ):
                    # LangChain leaves the score to each store, and Chroma's is a distance.
                    found[document.page_content] = 1 - score if self.kind == "chroma" else score
            self.results[question] = found
            return found


def _weight(index: Index) -> int:
    """Even an empty index takes its share of the room, which bounds the number of threads."""
    return min(max(len(index.passages), MAX_PASSAGES // MAX_THREADS), MAX_PASSAGES)


_indexes: LRUCache[str, Index] = LRUCache(MAX_PASSAGES, getsizeof=_weight)
_lock = threading.Lock()


def similarities(question: str, texts: list[str], thread_id: str) -> list[float]:
    """How close in meaning each text comes to the question, at its closest passage."""
    model = embedding_model()
    groups = [_passages(text) for text in texts]
    if model is None or not any(groups):
        return [0.0] * len(texts)
    passages = {passage for group in groups for passage in group}
    found = _index(thread_id, model).search(_encodable(question), passages)
    return [max((found[passage] for passage in group), default=0.0) for group in groups]


def forget(thread_id_prefix: str) -> None:
    """Free the vectors of every thread whose id starts so. They are made again if needed."""
    with _lock:
        for thread_id in [key for key in _indexes if key.startswith(thread_id_prefix)]:
            del _indexes[thread_id]


def _index(thread_id: str, model: "Embeddings") -> Index:
    with _lock:
        # Putting it in again makes the cache weigh it again, now that it may have grown.
        _indexes[thread_id] = index = _indexes.pop(thread_id, None) or Index(model)
        return index


def _passages(text: str) -> list[str]:
    text = _encodable(text[:MAX_MESSAGE].strip())
    return [text[start : start + PASSAGE] for start in range(0, len(text), PASSAGE)]


def _encodable(text: str) -> str:
    """Half an emoji is a valid Python string, but the tokenizer refuses it."""
    return text.encode(errors="replace").decode()


def _new_store(kind: str, model: "Embeddings") -> "VectorStore":
    if kind == "memory":
        from langchain_core.vectorstores import InMemoryVectorStore

        return InMemoryVectorStore(model)
    if kind != "chroma":
        raise RuntimeError(f"MEMORY_LAB_VECTORS is {kind!r}. Set it to memory or chroma.")
    try:
        import chromadb
        from langchain_chroma import Chroma
    except ImportError:
        raise RuntimeError('Chroma is not installed. Run: pip install ".[chroma]"') from None
    # Left to itself, Chroma reads .env and the environment, which may name a server.
    in_this_process = chromadb.Settings.model_fields["chroma_api_impl"].default
    settings = chromadb.Settings(
        chroma_api_impl=in_this_process,
        chroma_otel_collection_endpoint="",
        anonymized_telemetry=False,
    )
    client = chromadb.EphemeralClient(settings)
    name = f"thread-{uuid.uuid4().hex}"
    # Chroma searches a graph of neighbours. With its default of 16 each, it can miss an outlier.
    graph = {"hnsw:space": "cosine", "hnsw:M": 64}
    store = Chroma(name, model, client=client, collection_metadata=graph)
    # The collection goes when nothing uses it: at `forget`, a search may still be running.
    weakref.finalize(store, client.delete_collection, name).atexit = False
    return store

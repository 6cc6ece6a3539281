import gc
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from langchain_core.embeddings import Embeddings
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from tokenizers import Tokenizer

from memory_strategies import Conversation, Window, counter_for
from memory_strategies.retrieval import GAP, Retrieval
from memory_strategies.search import embeddings, vectors
from memory_strategies.search.minilm import MiniLM
from memory_strategies.search.relevance import bm25
from memory_strategies.search.word_pieces import load_tokenizer
from tests.stores import missing

size = counter_for().messages


class Topics(Embeddings):
    """Knows one thing, that ibuprofen is a painkiller, and records what it embeds."""

    def __init__(self):
        self.embedded = []

    def embed_query(self, text):
        self.embedded.append(text)
        return [float("ibuprofen" in text or "painkiller" in text), 0.1]

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]


@pytest.fixture(autouse=True)
def model(monkeypatch):
    model = Topics()
    monkeypatch.setattr(embeddings, "_choice", embeddings.Choice("topics", model, False))
    vectors.forget("")
    monkeypatch.delenv("MEMORY_LAB_VECTORS", raising=False)
    return model


@pytest.fixture(params=["memory", pytest.param("chroma", marks=pytest.mark.server)])
def each_store(request, monkeypatch):
    monkeypatch.setenv("MEMORY_LAB_VECTORS", request.param)


def chat(*facts, filler=12):
    said = [*facts, *(f"Small talk number {number}" for number in range(filler))]
    return [m for n, text in enumerate(said) for m in (HumanMessage(text), AIMessage(f"Ok {n}"))]


def test_finds_by_meaning_an_early_fact_that_a_window_loses(each_store):
    history = chat("Hello", "She takes ibuprofen", "Fine")
    conversation = Conversation(history, "Any painkiller?")
    expected = [*history[2:4], *history[-2:]]
    kept = Retrieval(max_tokens=size(expected)).select(conversation)
    assert list(map(id, kept)) == list(map(id, expected))
    assert history[2] not in Window(k=2).select(conversation)


@pytest.mark.parametrize(
    ("question", "fact"),
    [
        ("¿Qué alergias tiene?", "Es alérgica a la penicilina"),
        ("cuando fue la operacion", "Lo operaron en marzo"),
        ("¿Y el CORAZON?", "Le duele el corazón"),
        ("¿Qué tomaba?", "Está tomando losartán"),
        ("Does she run?", "Running hurts"),
    ],
)
def test_keywords_see_through_accents_and_endings(question, fact):
    found, other = bm25(question, (fact, "Vive en la costa y es el mayor de los hermanos"))
    assert found > 0 == other


def test_every_budget_gives_a_valid_chat_in_order_with_the_latest_first():
    call = AIMessage("", tool_calls=[{"name": "chart", "args": {}, "id": "1"}])
    lookup = [
        HumanMessage("Look"),
        call,
        ToolMessage("ibuprofen", tool_call_id="1"),
        AIMessage("!"),
    ]
    history = [AIMessage("Welcome"), *lookup, *chat(filler=4)]
    conversation = Conversation(history, "Any painkiller?")
    for budget in range(size(history) + 1):
        kept = Retrieval(max_tokens=budget).select(conversation)
        own = [message for message in kept if GAP not in message.text and message.text != "OK."]
        assert size(kept) <= budget and len({message.id for message in kept}) == len(kept)
        assert own == [message for message in history[1:] if message in own]
        assert re.fullmatch("(h(ata|a))*", "".join(message.type[0] for message in kept))
        assert not any(GAP in message.text for message in kept if message.type == "ai")
        assert (call in kept) == (lookup[2] in kept) == (lookup[3] in kept)
        assert budget < size(history[-2:]) or kept[-2:] == history[-2:]
    assert kept == history[1:]


@pytest.mark.parametrize("by_meaning", [False, True])
def test_a_short_fact_is_kept_without_its_long_reply(by_meaning):
    said = ["Hola", "Soy alérgica al látex", "Vivo en Cali", "Gracias"]
    history = [m for text in said for m in (HumanMessage(text), AIMessage("Verás, " * 600))]
    conversation = Conversation(history, "¿Qué alergias tengo?")
    kept = Retrieval(max_tokens=25, by_meaning=by_meaning).select(conversation)
    assert [m.text for m in kept] == ["Soy alérgica al látex\n\n[…]\n\nGracias\n\n[…]", "OK."]


def test_a_long_latest_reply_goes_first_only_where_it_leaves_room():
    history = [*chat("She takes ibuprofen", filler=150), HumanMessage("Go"), AIMessage("la " * 400)]
    for budget, kept in ((450, False), (1700, True)):
        chosen = Retrieval(max_tokens=budget).select(Conversation(history, "Any painkiller?"))
        assert history[0] in chosen and chosen[-2].text.startswith("Go")
        assert (history[-1] in chosen) == kept


def test_the_end_of_a_long_message_is_found():
    history = chat("Nothing to note. " * 100 + "She takes ibuprofen")
    scores = Retrieval().scores(Conversation(history, "Any painkiller?"))
    assert list(scores) == list(range(len(history)))
    assert scores[0] == max(scores.values()) > scores[2]


@pytest.mark.parametrize("text", ["", " ", "?!", "the", "\ud83d", "a\0b", "痛い"])
def test_odd_texts_get_ordinary_scores(each_store, text):
    assert Retrieval().scores(Conversation([], text)) == {}
    for question in (text, "Why?"):
        history = [HumanMessage(text), AIMessage(text)] * 2
        assert set(Retrieval().scores(Conversation(history, question)).values()) == {0}


def test_a_growing_chat_and_its_what_ifs_embed_each_text_once(each_store, model):
    history = chat("She takes ibuprofen")
    for budget in (30, 60, 90):
        for end in range(0, len(history) + 1, 2):
            Retrieval(max_tokens=budget).select(Conversation(history[:end], f"Question {end}"))
    assert len(model.embedded) == len(set(model.embedded)) > len(history)


def test_visitors_who_share_a_thread_id_do_not_affect_each_other(each_store):
    def ask(visitor, thread_id="default"):
        history = chat(*["Hello"] * visitor, f"Patient {visitor} takes ibuprofen")
        conversation = Conversation(history, "Any painkiller?", thread_id=thread_id)
        if visitor % 3 == 0:
            vectors.forget("default")
        kept = Retrieval(max_tokens=50).select(conversation)
        assert set(map(id, kept)) <= set(map(id, history))
        return Retrieval().scores(conversation)

    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(ask, range(16)))
    for visitor, scores in enumerate(together):
        assert scores == pytest.approx(ask(visitor, f"alone/{visitor}"), abs=1e-4)


def test_indexes_are_bounded_and_can_be_forgotten(monkeypatch):
    monkeypatch.setattr(vectors, "MAX_THREADS", 3)
    for thread_id in ("old", "ana/1", "ana/2", "luis/1"):
        Retrieval().scores(Conversation(chat(), "Why?", thread_id=thread_id))
    vectors.forget("ana/")
    assert list(vectors._indexes) == ["luis/1"]


@pytest.mark.server
def test_chroma_sends_no_telemetry_and_drops_what_is_forgotten(monkeypatch):
    monkeypatch.setenv("MEMORY_LAB_VECTORS", "chroma")
    Retrieval().scores(Conversation(chat(), "Why?"))
    client = vectors._indexes[""].store._client
    assert not client.get_settings().anonymized_telemetry
    vectors.forget("")
    gc.collect()
    assert client.count_collections() == 0


def test_an_unknown_vector_store_is_named(monkeypatch):
    monkeypatch.setenv("MEMORY_LAB_VECTORS", "crhoma")
    with pytest.raises(RuntimeError, match="memory or chroma"):
        Retrieval().scores(Conversation(chat(), "Why?"))


def test_importing_loads_nothing_heavy():
    code = "import sys, memory_strategies.search.vectors; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"tokenizers", "safetensors", "chromadb", "huggingface_hub"} & set(loaded)


@pytest.fixture
def unloaded(monkeypatch):
    monkeypatch.setattr(embeddings, "_choice", None)
    monkeypatch.delenv("MEMORY_LAB_EMBEDDINGS", raising=False)


@pytest.mark.parametrize("status", [403, 503, None], ids=["refuses", "is down", "hangs up"])
def test_without_the_hub_keywords_take_over_at_once(unloaded, monkeypatch, tmp_path, status):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            if status:
                self.send_error(status)

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/model"
        monkeypatch.setattr("huggingface_hub.hf_hub_url", lambda *_: address)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
        assert not embeddings.keywords_only()
        history, start = chat("Es alérgica a la penicilina"), time.monotonic()
        kept = Retrieval(max_tokens=50).select(Conversation(history, "¿Alergias?"))
        server.shutdown()
    assert time.monotonic() - start < 10
    assert history[0] in kept
    assert embeddings.keywords_only()
    assert embeddings.embedding_model_in_use() is None


def folder_of(name):
    try:
        return embeddings._folder(name)
    except Exception as error:
        missing(f"{name} ({error})")


@pytest.mark.model
def test_english_stands_in_for_the_multilingual_model(unloaded, monkeypatch, tmp_path):
    folder_of(embeddings.ENGLISH)
    monkeypatch.setattr(embeddings, "MULTILINGUAL", str(tmp_path))
    assert embeddings.is_multilingual() is None
    assert embeddings.embedding_model()
    assert embeddings.embedding_model_in_use() == embeddings.ENGLISH
    assert embeddings.is_multilingual() is False


@pytest.mark.model
def test_the_default_model_finds_a_spanish_fact_with_no_word_in_common(unloaded):
    folder_of(embeddings.MULTILINGUAL)
    history = chat("Vive en Cali", "Es maestra", "Tiene dos perros", "Fuma un paquete al día")
    for question in ("¿Consume tabaco?", "Is she a smoker?"):
        scores = Retrieval().scores(Conversation(history, question))
        assert max(scores, key=scores.get) == 6
    assert embeddings.is_multilingual()


@pytest.mark.model
def test_a_large_vocabulary_cuts_text_as_the_whole_tokenizer_does():
    path = folder_of(embeddings.MULTILINGUAL) / "tokenizer.json"
    ours, whole = load_tokenizer(path), Tokenizer.from_file(str(path))
    whole.no_padding()
    whole.enable_truncation(256)
    awkward = [
        "",
        " \n",
        "\0a\0",
        "😀𓀀𓀀 x",
        "ﬁebre de 38,5 °C ½",
        "日本語のテキスト" * 9,
        "ay " * 900,
    ]
    for text in ["Alérgica a la penicilina; toma losartán 50 mg.", "Is she a smoker?", *awkward]:
        assert ours(text) == whole.encode(text).ids


@pytest.mark.model
def test_minilm_equals_the_onnx_export_of_the_same_model():
    model = MiniLM(folder_of(embeddings.ENGLISH))
    _, vector = model.embed_documents(["Another text in the batch", "This is an example sentence"])
    assert vector[:4] == pytest.approx([0.0677, 0.0635, 0.0487, 0.0793], abs=5e-4)

import json

import pytest
from langchain_core.messages import HumanMessage

from demo.analysis.recall import recall
from demo.texts import Problem
from memory_strategies import Buffer, NoMemory, Strategy, Trim, Window
from memory_strategies.retrieval import Retrieval
from memory_strategies.search import embeddings


def turn(dia_id, speaker, text):
    return {"dia_id": dia_id, "speaker": speaker, "text": text}


SAMPLE = {
    "conversation": {
        "speaker_a": "Ana",
        "speaker_b": "Luis",
        "session_10": [turn("D10:1", "Luis", "I moved to Cali"), turn("D10:2", "Ana", "Lovely")],
        "session_2_date_time": "1 May",
        "session_2": [
            turn("D2:1", "Luis", "I adopted a parrot"),
            turn("D2:2", "Ana", "Nice"),
            turn("D2:3", "Luis", "It rained all week, from Monday to Sunday"),
            turn("D2:4", "Ana", "Sad"),
            turn("D2:5", "Ana", "Bye"),
        ],
    },
    "qa": [
        {"question": "Who adopted a parrot?", "evidence": ["D2:1"], "category": 4},
        {"question": "Where is the parrot?", "evidence": ["D2:1", "D10:1"], "category": 1},
        {"question": "Never said", "evidence": ["D2:1"], "category": 5},
        {"question": "No evidence", "evidence": [], "category": 3},
        {"question": "No such turn", "evidence": ["D2:1", "D7:7"], "category": 2},
    ],
}


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "locomo.json"
    path.write_text(json.dumps([SAMPLE]), encoding="utf-8-sig")
    return path


def test_recall_worked_by_hand(path, monkeypatch):
    monkeypatch.setattr(embeddings, "_choice", embeddings.Choice())
    rows = list(recall(path, [NoMemory(), Window(k=1), Buffer(), Retrieval(max_tokens=40)]))
    # A question is 6 tokens, its framing 4 and the primer 3.
    assert (rows[0]["memory"], rows[0]["questions"], rows[0]["mean_prompt_tokens"]) == (
        "none",
        2,
        13,
    )
    # The window holds none of the first question's evidence, and half of the second's.
    assert [row["evidence_recall"] for row in rows] == [0, 0.25, 1, 1]
    assert rows[3]["mean_prompt_tokens"] < rows[2]["mean_prompt_tokens"]


def test_a_message_cut_short_is_not_evidence(path):
    class Clipped(Strategy):
        def select(self, conversation):
            return [m.model_copy(update={"content": m.text[:-1]}) for m in conversation.history]

    Clipped.spec = "clipped"  # with no name, it stays out of the registry
    assert next(recall(path, [Clipped()]))["evidence_recall"] == 0


def test_a_message_quoted_whole_is_evidence(path):
    class Transcript(Strategy):
        def select(self, conversation):
            return [HumanMessage("\n".join(message.text for message in conversation.history))]

    Transcript.spec = "transcript"
    assert next(recall(path, [Transcript()]))["evidence_recall"] == 1


def test_a_memory_that_needs_a_model_is_refused_before_any_row(path):
    class Wordy(Window):
        needs_model = True

    with pytest.raises(Problem, match="needs a chat model"):
        next(recall(path, [Buffer(), Wordy()]))


def test_a_budget_too_small_for_the_question_is_explained(path):
    with pytest.raises(Problem, match="Raise max_tokens"):
        next(recall(path, [Trim(max_tokens=2)]))


@pytest.mark.parametrize(
    ("content", "key"),
    [
        (None, "file_unreadable"),
        (b"", "recall_not_locomo"),
        (b"\xff\xfe", "recall_not_locomo"),
        (b'{"qa": []}', "recall_not_locomo"),
        (b'[{"conversation": 3, "qa": []}]', "recall_not_locomo"),
        (b'[{"conversation": {"session_1": [{}]}, "qa": []}]', "recall_not_locomo"),
        (b"[]", "recall_no_questions"),
        (b'[{"conversation": {}, "qa": []}]', "recall_no_questions"),
    ],
)
def test_a_bad_file_is_one_line_in_either_language(tmp_path, content, key):
    path = tmp_path / "bad.json"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(Problem) as raised:
        next(recall(path, [Buffer()]))
    assert raised.value.notice.key == key
    for text in map(raised.value.notice.text, ("en", "es")):
        assert "bad.json" in text and "\n" not in text

"""Right answers: the recordings' labels, and a user's own marks."""

import csv

import pytest

from demo.analysis.scoreboard.board import score
from demo.analysis.scoreboard.scorer import Scorer
from demo.formats.document import to_json
from demo.formats.importing import from_json
from demo.lab.chat import Chat
from demo.lab.events import AskedAside, Fact, Labelled
from demo.lab.experiment import Experiment
from demo.lab.specs import parse_memory
from demo.lessons import recorder
from demo.lessons.recorded import LABELS, SHIPPED, recorded_sample, shipped
from demo.lessons.sample_conversations import ANSWERED_MEMORIES, all_samples
from demo.models.model import Model
from demo.texts import LANGUAGES
from tests.screens import chatting


def replies_in(experiment):
    return [(a.turns, a.answers[0].memory, a.answers[0].reply.text) for a in experiment.asides]


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("name", all_samples(with_tools=True))
def test_each_recorded_answer_is_to_todays_prompt_and_has_a_label(name, language, run):
    recorded = recorded_sample(name, language)
    memories = [*ANSWERED_MEMORIES, *all_samples(with_tools=True)[name].also_recorded]
    chat = Chat(Experiment(), Model("gpt-4o"), recordings=shipped())
    for event in recorded.state.events:
        if not isinstance(event, AskedAside | Labelled):
            chat.experiment.add(event)
    for memory in memories:
        run(recorder.answer_the_questions(chat, parse_memory(memory)))
    assert replies_in(chat.experiment) == replies_in(recorded)

    rows = Scorer(recorded).rows([parse_memory(memory) for memory in memories])
    assert all(row.right is not None for row in rows)
    labelled = {(turns, reply) for turns, _, reply in recorded.state.labels}
    assert labelled == {(turns, reply) for turns, _, reply in replies_in(recorded)}


def test_no_reply_has_two_labels():
    with (SHIPPED / LABELS).open(encoding="utf-8", newline="") as file:
        replies = [(*line[:3], line[4]) for line in csv.reader(file)]
    assert len(set(replies)) == len(replies)


def test_a_label_holds_for_no_other_reply_or_prompt(window, server):
    (tab := window()).act("open_sample", name="anticoagulant")
    experiment = tab.process.visitor.chats[tab.thread].experiment
    board = score(Scorer(experiment))
    assert board.row_for("window:k=3").right is None
    assert board.row_for("window:k=31").right == board.buffer.right  # the very same prompts
    tab.go_to("compare").act("choose_turn", value="29")
    assert "model-labelled" in tab.panels["panes-0"]
    tab.act("ask_again", pane=experiment.panes[0].id, memory="buffer", turn="29")
    assert "Reply number" in tab.panels["panes-0"] and "model-labelled" not in tab.panels["panes-0"]


def test_a_quizs_reply_is_marked_with_a_click_and_the_mark_is_kept(window):
    experiment = chatting(tab := window(), "I am Ana", "Hi", memories=["buffer", "window:k=0"])
    experiment.change(facts=[Fact(name="Ana", question="Who am I?", wordings=["Ana"])])
    tab.act("set_tool", value="facts")
    tab.click("quiz")
    buffer, window_ = (answer.call.id for answer in experiment.asides[0].answers)
    tab.click("mark_reply", call=buffer, value="right")
    tab.click("mark_reply", call=window_, value="wrong")
    assert " 1/1" in tab.panels["facts"] and " 0/1" in tab.panels["facts"]

    board = score(Scorer(from_json(to_json(experiment))))
    assert (board.buffer.right, board.row_for("window:k=0").right) == (1, 0)
    tab.act("save_lesson", title="Mine", predict="Which?", explain="Because.")
    assert '"label"' not in tab.downloaded
    tab.click("mark_reply", call=buffer, value="right")
    assert score(Scorer(experiment)).buffer.right is None

"""Chats to experiment on, as the page and `sweep` take them: the lab's own, and the user's."""

import json
import re

import pytest

from demo.analysis.facts.statements import states
from demo.analysis.scoreboard.board import score
from demo.analysis.scoreboard.scorer import Scorer
from demo.formats.chats import read_chats
from demo.formats.spreadsheets import figure_records
from demo.lab import batches
from demo.lab.chat import Chat
from demo.lab.events import TokensCounted
from demo.lab.specs import parse_memory
from demo.lessons import sample_conversations
from demo.lessons.recorded import recorded_sample, shipped
from demo.models.model import Model
from demo.texts import LANGUAGES
from memory_strategies.search.relevance import terms
from memory_strategies.tokens import role_of
from tests.browser import NO_MODEL, control, expect, go_to, pane, show
from tests.screens import chatting

TRANSCRIPT = """Human: My locker is 4821 and I live in Cusco
AI: Fine.
Human: What is 2 + 2?
AI: 4.
Human: Which is my locker?
AI: I will look.
"""


def messages(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


def experiment_of(tab):
    return tab.process.visitor.chats[tab.thread].experiment


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("name", sample_conversations.all_samples())
def test_a_consultation_asks_for_each_fact_after_telling_it(name, language):
    experiment = recorded_sample(name, language)
    board = score(scorer := Scorer(experiment))
    assert 24 <= len(experiment.turns) <= 32
    distances = set()
    for n, fact in enumerate(scorer.facts):
        told = next(step for step, facts in enumerate(scorer.told) if n in facts)
        asked = [step for step, facts in enumerate(scorer.asked) if n in facts]
        assert len(asked) == 1 + len(fact.also_asked)
        assert not any(states(experiment.turns[step].user.content, fact) for step in asked)
        distances.add(asked[0] - told)
    assert len(distances) >= 4 and min(distances) < 5 < 15 < max(distances)
    assert board.buffer.present == board.asked == board.best.present
    history = experiment.panes[0].history
    tellers = {next(role_of(m) for m in history if states(m.content, f)) for f in scorer.facts}
    assert tellers == {"user", "assistant"} and any(fact.outdated for fact in scorer.facts)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("name", ["support", "party", "tutoring"])
def test_one_question_shares_no_word_with_the_sentence_that_told_its_fact(name, language):
    experiment = recorded_sample(name, language)
    scorer, shared = Scorer(experiment, experiment.panes[0]), []
    for step, asked in enumerate(scorer.asked):
        for fact in (scorer.facts[number] for number in asked):
            told = next(m for m in experiment.panes[0].history if states(m.content, fact))
            question = experiment.turns[step].user.content
            shared += [terms(told.content) & terms(question)] if role_of(told) == "user" else []
    assert not all(shared)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("name", sample_conversations.all_samples(with_tools=True))
def test_the_recorded_notes_are_those_that_todays_code_asks_for(name, language, run):
    recorded = recorded_sample(name, language)
    sample = sample_conversations.all_samples(with_tools=True)[name]
    written = sample.as_experiment(language, shipped().counter(Model("gpt-4o")))
    assert recorded.settings.facts == written.settings.facts and recorded.system == written.system
    said = [[message.content for message in e.panes[0].history] for e in (recorded, written)]
    assert said[0] == said[1]

    written.add(next(e for e in recorded.state.events if isinstance(e, TokensCounted)))
    chat = Chat(written, Model("gpt-4o"), recordings=shipped())
    for memory in [*sample_conversations.RECORDED_MEMORIES, *sample.also_recorded]:
        run(batches.update_memory(chat, written.panes[0], parse_memory(memory)))
    assert [u.notes for u in written.updates] == [u.notes for u in recorded.updates]
    board = score(Scorer(recorded))
    assert {row.strategy.spec for row in board.rows} >= set(sample_conversations.RECORDED_MEMORIES)
    assert board.summaries_recorded_with == ["SmolLM3-3B"]


def test_a_pasted_chat_is_scored_on_words_picked_in_it(window, server):
    tab = window().go_to("experiment")
    tab.act("paste_chat", text=TRANSCRIPT)
    assert "Read as 3 exchanges.\nFirst: My locker" in tab.panels["chat-choice"]
    assert "keeps every fact" not in tab.panels["scoreboard"] and "Cusco" in tab.panels["picking"]
    tab.act("track_words", words=" Lima ")
    assert "Lima" in tab.warning
    tab.act("track_words", words="4821,")
    assert "keeps every fact" in tab.panels["scoreboard"]
    tab.act("ask_on", name="4821", value="2")
    assert experiment_of(tab).settings.facts[0].also_asked == ["What is 2 + 2?"]
    tab.act("ask_on", name="4821", value="2")
    assert experiment_of(tab).settings.facts[0].also_asked == []
    tab.act("ask_on", name="4821", value="1")
    assert "4821" in tab.warning
    tab.act("set_outdated", name="4821", value="Cusco; ?")
    assert experiment_of(tab).settings.facts[0].outdated == ["Cusco"]
    tab.act("run_questions", text=TRANSCRIPT)
    assert "This is a chat" in tab.warning

    tab.click("use_row", memory="window:k=1")
    assert "window:k=1" in [pane.memory for pane in experiment_of(tab).panes]
    assert server.requests == []


def test_a_file_of_several_chats_offers_a_choice_and_says_what_was_skipped(window):
    pictured = messages([{"type": "text", "text": "Look"}, {"type": "image_url"}], "Nice")
    lines = [json.dumps({"messages": chat}) for chat in (messages("Hi", "Hello"), pictured)]
    tab = window().go_to("experiment")
    thread = tab.thread
    tab.upload("upload_chat", "chats.jsonl", "\n".join(lines))
    assert tab.thread == thread and tab.panels["chat-choice"].count("<option") == 3
    second = tab.panels["chat-choice"].split('<option value="')[-1].partition('"')[0]
    tab.act("choose_chat", value=second)
    assert [turn.user.content for turn in experiment_of(tab).turns] == ["Look"]
    assert "Images" in tab.panels["chat-choice"]


def test_what_is_no_chat_is_refused_and_no_thread_is_made(window):
    tab = window().go_to("experiment")
    threads = len(tab.process.visitor.chats)
    tab.act("paste_chat", text="Just some words")
    assert "Human:" in tab.warning and len(tab.process.visitor.chats) == threads


def test_a_memory_without_notes_offers_to_write_them(window, server):
    tab = window().go_to("experiment")
    tab.act("paste_chat", text=TRANSCRIPT)
    assert not tab.controls("use_row", memory="summary")
    tab.click("update_memory", memory="summary")
    assert len(server.requests) == 3 and tab.controls("use_row", memory="summary")
    assert not tab.controls("update_memory", memory="summary")


def test_a_consultation_that_goes_on_still_says_which_replies_were_written(window):
    tab = window()
    tab.act("open_sample", name="twins")
    tab.act("send", text="And now?")
    tab.act("export", form="html")
    assert "An invented chat of 32 turns, written for the lab" in tab.downloaded
    experiment = experiment_of(tab)
    first, *_, last = figure_records(experiment)
    assert (first["given"], first["seconds"], last["given"]) == (True, None, False)


@pytest.mark.parametrize("label", ["- **{}**:", "1. {}:", "## {}\n", "{}:\xa0"])
def test_a_transcript_reads_the_same_however_it_was_saved(label):
    said = [("User", "Soy ale\u0301rgica  \nal\xa0látex"), ("Assistant", "Bien")]
    [chat] = read_chats("\n".join(f"{label.format(who)} {text}" for who, text in said))
    assert chat.exchanges == [("Soy alérgica\nal látex", "Bien")]


def test_a_list_of_questions_runs_through_the_panes_until_none_can_answer(window, server):
    experiment = chatting(tab := window(), memories=["buffer", "window:k=0"])
    tab.act("run_questions", text="One\n\n Two \r\nThree")
    assert [turn.user.content for turn in experiment.turns] == ["One", "Two", "Three"]
    assert [len(a.call.messages) for a in experiment.turns[-1].answers] == [6, 2]
    server.fault = lambda body: 401
    tab.act("run_questions", text="Four\nFive\nSix")
    assert len(experiment.turns) == 4 and "1 of 3" in tab.text


def test_three_clicks_lead_to_a_verdict_with_no_model(lab, visit):
    page = visit(lab(**NO_MODEL))
    go_to(page, "Experiment")
    page.get_by_text("Try a sample conversation").click()
    expect(page.locator("#scoreboard")).to_contain_text("written for the lab")
    expect(page.locator(".the-verdict")).to_contain_text("★")
    expect(page.locator("#scoreboard svg, #cost svg")).to_have_count(2)
    page.locator('tr[data-memory="summary"]:visible').click()
    show(page, "prompts")
    expect(pane(page, 2)).to_contain_text("Summary of the conversation so far")


def test_words_are_picked_and_questions_are_stopped_in_a_browser(server, lab, visit):
    page = visit(lab())
    go_to(page, "Experiment")
    page.locator(".own-chat summary").click()
    page.locator("#own-chat").fill(TRANSCRIPT)
    control(page, "paste_chat").click()
    message = page.locator(".transcript .text", has_text="4821")
    message.evaluate("e => getSelection().setBaseAndExtent(e.firstChild, 14, e.firstChild, 16)")
    page.locator("#pick").click()
    expect(page.locator(".tracked-facts b")).to_have_text("4821")
    expect(page.locator("svg.curve")).to_contain_text("keeps every fact")

    server.delay = 1
    page.locator("#own-chat").fill("\n".join(f"Question {n}" for n in range(100)))
    control(page, "run_questions").click()
    expect(page.get_by_text(re.compile("Working on [2-9] of 100"))).to_be_visible()
    control(page, "stop").click()
    page.locator('#send[aria-disabled="false"]').wait_for()
    assert not any("Question 50" in json.dumps(body) for body in server.requests)


def test_a_long_chats_rows_come_while_it_is_being_saved_and_stay_after_stop(server, lab, visit):
    page = visit(lab())
    go_to(page, "Experiment")
    page.locator(".own-chat summary").click()
    lines = [f"Human: What about topic {n}?\nAI: It is number {n % 11}." for n in range(1500)]
    page.locator("#own-chat").fill("\n".join(lines))
    control(page, "paste_chat").click()
    window = page.locator('#scoreboard:not(:has(.the-verdict)) [data-memory^="window"]').first
    expect(window).to_be_visible()
    assert 0 < page.locator("#scoring progress").evaluate("bar => bar.value") < 100
    control(page, "stop_scoring").click()
    expect(control(page, "go_on_scoring")).to_be_visible()
    expect(window).to_be_visible()

"""From a chat to the plain verdict, and from a row back to a pane that agrees with it."""

import csv
import html
import io
import json
import re

import pytest

from demo.analysis.scoreboard.scorer import Scorer
from demo.lab.events import Fact
from demo.lessons.sample_conversations import all_samples
from demo.ui.panels import chats
from memory_strategies import counter_for
from tests.browser import NO_MODEL, control, expect, pane
from tests.screens import chatting


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


def verdict_of(tab):
    return words(tab.panels["scoreboard"].partition('role="status">')[2].partition("</div>")[0])


def experiment_of(tab):
    return tab.process.visitor.chats[tab.thread].experiment


def panes_of(tab):
    return re.findall(r'<section class="pane .*?</section>', tab.text, re.DOTALL)


def rows_of(tab):
    return list(csv.DictReader(io.StringIO(tab.downloaded.lstrip("\ufeff"))))


@pytest.fixture
def warfarin(window):
    (tab := window()).act("open_sample", name="anticoagulant")
    return tab


def test_the_verdict_follows_the_limit_and_calls_no_model(warfarin, server):
    assert verdict_of(warfarin).startswith(
        "★ Choose Buffer: it sends 9 of 9 facts here and 39 of 39 on held-out conversations"
    )
    assert "one small model on few questions, model-labelled" in verdict_of(warfarin)
    warfarin.act("try_limit", value="1000")
    assert "a buffer does not fit on" in verdict_of(warfarin) and server.requests == []
    assert "summary_buffer:max_tokens=1000" in warfarin.panels["scoreboard"]


def test_the_example_is_too_short_to_choose_on_and_offers_a_sample(window):
    (tab := window()).act("open_example")
    assert "too short to choose" in verdict_of(tab.go_to("experiment"))
    assert "★" not in tab.panels["scoreboard"] and "keeps every fact" in tab.panels["scoreboard"]
    assert 'data-action="open_sample"' in tab.panels["scoreboard"]


def test_a_setting_that_suits_one_chat_by_luck_is_not_recommended(window):
    said = ["My locker is 4821", *(f"Some small talk, number {n}. " * 9 for n in range(12))]
    tab = window().go_to("experiment")
    tab.act("paste_chat", text="".join(f"Human: {text}\nAI: Ok\n" for text in said))
    tab.act("track_words", words="4821")
    tab.act("export", form="scoreboard_csv")
    lucky = next(row for row in rows_of(tab) if row["memory"] == "pinned:k=0")
    assert lucky["page_facts_sent"] == "1" and int(lucky["page_held_out_facts_sent"]) < 5
    [best] = [row for row in rows_of(tab) if row["best"] == "True"]
    assert float(lucky["usd"]) < float(best["usd"]) and best["page_held_out_facts_sent"] == "48"
    assert "would send 1 of 1 fact if asked next and 48 of 48" in verdict_of(tab)


@pytest.mark.parametrize("pane_count", [2, 4])
def test_a_row_opens_a_pane_with_the_replies_that_it_was_scored_on(window, server, pane_count):
    server.reply = lambda body, n: "Code 4821" if len(body["messages"]) > 4 else f"Reply {n}"
    memories = ["buffer", "window:k=0", "none", "none"][:pane_count]
    experiment = chatting(tab := window(), "One", "Two", "Three", "Which?", memories=memories)
    experiment.change(facts=[Fact(name="Code", question="Which?", wordings=["4821"])])
    tab.go_to("experiment").click("use_row", memory="window:k=1")
    [opened] = [one for one in panes_of(tab) if 'window:k=1"' in one.partition(">")[0]]
    assert "✓" in opened and "has 1 of 1 fact when asked for" in words(tab.panels["turn"])
    tab.act("send", text="Five")
    assert "opened-row" not in tab.panels["turn"]


def test_a_picked_fact_is_counted_where_it_is_asked_or_as_if_next_and_is_quizzed(window, server):
    said = "Human: My locker is 4821\nAI: Ok\nHuman: Which is my locker?\nAI: Hm\n"
    tab = window().go_to("experiment")
    tab.act("paste_chat", text=f"{said}Human: Thanks. I live in Cusco\nAI: Bye")
    tab.act("track_words", words="Cusco")
    assert "k=1 keeps every fact" in tab.panels["scoreboard"]
    tab.act("track_words", words="4821")
    tab.click("ask_on", name="4821", value="2")
    scorer = Scorer(experiment_of(tab), experiment_of(tab).panes[0])
    assert (scorer.asked, scorer.asked_next) == ([set(), {1}, set()], [0])
    tab.act("quiz")
    asked = [aside.question.partition("“")[2] for aside in experiment_of(tab).asides]
    assert asked == ["I live in ___”", "My locker is ___”"]


def test_the_words_are_those_of_the_message_in_which_they_were_picked(window):
    tab = window().go_to("experiment")
    tab.act("paste_chat", text="Human: Ondansetron 4 mg\nAI: Ok\nHuman: And warfarin 4 mg\nAI: Ok")
    tab.act("track_words", words="4 mg", before="And warfarin ")
    assert experiment_of(tab).settings.facts[0].medicine == "warfarin"


def test_a_mark_shows_its_sentence_and_tells_a_match_from_the_telling(window, server):
    server.reply = lambda body, n: "Ok."
    told = ["She is allergic to latex.", "Latex comes from trees.", "Bob is not allergic to latex."]
    memories = ["buffer", "window:k=2", "window:k=1"]
    experiment = chatting(tab := window(), *told, memories=memories)
    experiment.change(facts=[Fact(name="Allergy", question="Which allergy?", wordings=["latex"])])
    tab.act("send", text="Which allergy?")
    buffer, matched, denied = (words(one.partition('class="gauge')[2]) for one in panes_of(tab))
    assert f"✓ The message that told it was sent: {told[0]}" in buffer
    assert f"≈✓ Only the words match. Judge for yourself: {told[1]}" in matched
    assert "✓" not in denied and "was not sent" in panes_of(tab)[2]


def test_a_pane_counts_the_prefix_that_a_sliding_window_loses(window, server):
    memories = ["buffer", "window:k=1", "window:k=1,step=2"]
    experiment = chatting(tab := window(), "One", "Two", "Three", "Four", "Five", memories=memories)
    before = [answer.call.message_tokens for answer in experiment.turns[-2].answers]
    expected = [sum(sent) for sent in (before[0], before[1][:1], before[2])]
    shown = [int(re.search(r"(\d+) cached prefix", one)[1]) for one in panes_of(tab)]
    assert shown[::2] == expected[::2] and 0 <= shown[1] - expected[1] < before[1][1]


def test_a_prompt_that_overflows_has_no_cached_prefix(window, server):
    experiment = chatting(tab := window(), "One", "Two", memories=["buffer", "window:k=0"])
    experiment.change(context_limit=experiment.turns[-1].answers[0].call.prompt_tokens)
    tab.act("send", text="Three")
    assert ["cached prefix" in one for one in panes_of(tab)] == [False, True]


def test_the_transcripts_reply_is_labelled_and_never_shown_as_a_panes(window, monkeypatch):
    unanswered = all_samples()["twins"].as_experiment("en", counter_for())
    monkeypatch.setattr(chats, "recorded_sample", lambda name, language: unanswered)
    (tab := window()).act("open_sample", name="twins")
    tab.go_to("compare").act("choose_turn", value="26")
    reply = "on Mateo's form"
    assert all(reply in words(one).partition("written for the lab")[2] for one in panes_of(tab))
    tab.act("set_layout", value="overview")
    assert reply in words(tab.panels["panes-0"]) and reply not in words("".join(panes_of(tab)))
    assert "would not be sent" in panes_of(tab)[1]


def test_each_pane_shows_the_models_own_answer_on_an_asking_turn(warfarin):
    warfarin.go_to("compare").act("choose_turn", value="29")
    assert all("answer to this prompt" in one for one in panes_of(warfarin))
    assert "SmolLM3-3B" in warfarin.panels["turn"] and "was not sent" in panes_of(warfarin)[1]
    assert all("model-labelled" in one for one in panes_of(warfarin))
    assert "“Latex allergy” was" not in warfarin.text


def test_the_csvs_of_a_consultation_have_the_scoreboards_figures(warfarin):
    warfarin.act("export", form="scoreboard_csv")
    assert warfarin.download_name.endswith(".scoreboard.csv")
    board = {row["memory"]: row for row in rows_of(warfarin)}
    assert [spec for spec, row in board.items() if row["best"] == "True"] == ["buffer"]
    for row in (row for row in board.values() if row["page_best_setting"] == "True"):
        right = f"{row['page_right_answers']}/9" if row["page_right_answers"] else "–"
        tokens, usd = f"{int(row['page_tokens']):,}", float(row["page_usd_per_1000_chats"])
        held_out = f"{row['page_held_out_facts_sent']}/{row['page_held_out_facts_asked']}"
        shown = words(warfarin.panels["scoreboard"]).replace("≈", "")
        assert f"{right} {tokens} {usd:.2f} {held_out}" in shown
    warfarin.act("export", form="csv")
    for memory in ("buffer", "window:k=2"):
        turns = [row for row in rows_of(warfarin) if row["memory"] == memory]
        total = sum(int(row["turn_tokens"]) for row in turns)
        assert total == int(turns[-1]["running_total_tokens"]) == int(board[memory]["total_tokens"])
        usd = sum(float(row["usd"]) for row in turns)
        assert usd == pytest.approx(float(board[memory]["usd"]), abs=1e-6)


def test_a_lesson_saved_from_a_consultation_has_its_summaries_on_every_turn(window):
    (tab := window()).act("open_sample", name="support")
    tab.act("save_lesson", title="Support", predict="Which?", explain="Because.")
    tab.upload("upload_lesson", "support.json", tab.downloaded)
    for _ in range(3):
        tab.click("play_turn")
    assert "Summary of the conversation so far" in panes_of(tab)[2]


def test_the_notebook_takes_a_k_that_is_previewed_in_a_lesson(window):
    (tab := window()).act("open_lesson", name="name")
    tab.act("set_memory", pane="1", setting="k", value="4")
    tab.act("set_tool", value="export")
    tab.press(tab.controls("export_notebook", form="scaffold")[0], memory="window")
    cells = json.loads(tab.downloaded)["cells"]
    assert "\nK = 4 " in "".join("".join(cell["source"]) for cell in cells)


def test_a_newcomer_downloads_the_chart_in_three_clicks_and_opens_a_k_in_a_pane(lab, visit):
    page = visit(lab(**NO_MODEL))
    page.get_by_text("Which is best?").click()
    control(page, "open_sample", name="anticoagulant").click()
    with page.expect_download() as download:
        page.get_by_text("↓ SVG").click()
    assert download.value.suggested_filename == "window-k.svg"
    assert "k=20 keeps every fact" in download.value.path().read_text(encoding="utf-8")
    expect(page.locator(".the-verdict")).to_contain_text("Choose Buffer")
    expect(page.locator("svg.curve")).to_be_in_viewport(ratio=1)

    page.locator('svg.curve [data-memory="window:k=13"]').click()
    expect(pane(page, 1).locator(".slider code b")).to_have_text("13")
    page.locator(".opened-row button[title='Warfarin dose']").first.click()
    pane(page, 2).locator(".evidence summary", has_text="Warfarin dose").click()
    expect(pane(page, 2).locator(".evidence q:visible")).to_contain_text("4 mg")


def test_the_chart_fits_a_phone(lab, visit):
    page = visit(lab(**NO_MODEL), locale="es-MX", width=360, height=740)
    control(page, "go_to", section="experiment").click()
    expect(page.locator("svg.curve")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

"""An agent's run on the page: its figures, its three views, its exports, and chatting on."""

import html
import json
import re

import pytest
from langchain_core.messages import convert_to_messages

from demo.analysis.cost.prices import Prices
from demo.analysis.cost.projection import projection
from demo.analysis.scoreboard.board import score
from demo.analysis.scoreboard.scorer import Scorer
from demo.analysis.scoreboard.sweep import sweep_lines
from demo.cli import main
from demo.formats.chats import read_chats
from demo.formats.document import to_json
from demo.formats.handouts import to_html
from demo.formats.importing import from_chat, from_json
from demo.formats.spreadsheets import figure_records
from demo.lessons.recorded import recorded_sample
from demo.lessons.scored_ahead import held_out_from
from demo.models.messages import to_dict
from demo.texts import say
from memory_strategies import Buffer, ClearTools, Trim, Window, counter_for
from memory_strategies.messages import in_words
from tests.agent_runs import RUN, is_accepted
from tests.browser import expect

count = counter_for("gpt-4o")
MESSAGES = convert_to_messages([m | {"content": (m["content"] or "")} for m in RUN])
MESSAGES[0].content = MESSAGES[0].content.strip()
PLACES = [place for place, message in enumerate(MESSAGES) if message.type == "ai"]
PROMPTS = [count.prompt(MESSAGES[:place]) for place in PLACES]
MISSING = "definitions are missing"


def imported(**more):
    [chat] = read_chats(json.dumps({"messages": RUN, **more}))
    return from_chat(chat, count)


@pytest.fixture
def tab(window):
    tab = window()
    tab.act("paste_chat", text=json.dumps(RUN))
    return tab


def experiment_of(tab):
    return tab.process.visitor.chats[tab.thread].experiment


def words(markup):
    return html.unescape(re.sub(r"<[^>]+>", "", markup))


def tokens_in(panel):
    return int(re.search(r'class="tokens">≈([\d,]+)', panel)[1].replace(",", ""))


def test_each_of_the_assistants_messages_is_a_call_with_its_own_prefix_and_cost():
    experiment = imported()
    [line] = sweep_lines(Scorer(experiment), [Buffer()], "gpt-6-luna")
    replies = sum(count.text(in_words(MESSAGES[place])) for place in PLACES)
    assert (line["calls"], line["prompt_tokens"], line["estimated"]) == (5, sum(PROMPTS), True)
    assert line["total_tokens"] == sum(PROMPTS) + replies
    assert line["cached_tokens"] == sum(PROMPTS[:-1]) - 4 * count.primer

    records = [record for record in figure_records(experiment) if record["pane"] == "A"]
    assert [record["calls"] for record in records] == [3, 1, 1]
    assert records[-1]["running_total_tokens"] == line["total_tokens"]
    assert sum(record["usd"] for record in records) == pytest.approx(line["usd"])


def test_the_projection_counts_every_call():
    experiment = imported()
    experiment.set_memories(["none"])
    [row] = Scorer(experiment).rows([experiment.panes[0].strategy])
    tokens, _ = projection(experiment, experiment.panes[0], Prices("gpt-6-luna"))
    assert tokens == 33 * row.total + row.cells[0].total


def test_a_run_of_many_calls_a_turn_has_no_projection():
    experiment = imported(messages=[RUN[1], *RUN[2:4] * 4, RUN[7]])
    assert projection(experiment, experiment.panes[0], Prices("gpt-6-luna")) is None


def test_definitions_are_in_every_prompt_and_outlast_an_export():
    experiment = from_json(to_json(imported(tools=[{"name": "look_up", "description": "A loan"}])))
    [row] = Scorer(experiment).rows([Buffer()])
    sizes = [call.prompt_tokens for cell in row.cells for call in cell.calls]
    defined = f'{MESSAGES[0].content}\n\nTools: [{{"name": "look_up", "description": "A loan"}}]'
    added = count.text(defined) - count.text(MESSAGES[0].content)
    assert added > 10 and sizes == [tokens + added for tokens in PROMPTS]
    assert not experiment.lacks_tool_definitions


def test_a_turn_ends_at_the_call_that_does_not_fit_and_the_earlier_ones_are_paid_for():
    for row in [
        *Scorer(imported(), context_window=PROMPTS[1]).rows([Buffer()]),
        *Scorer(imported()).rows([Trim(max_tokens=PROMPTS[1])]),
    ]:
        assert row.refused == [0]
        assert [call.prompt_tokens for call in row.cells[0].calls] == PROMPTS[:2]


def test_clear_tools_is_scored_only_where_there_are_tools_and_has_no_held_out_figure():
    def memories(scorer):
        return {row.strategy.name for row in score(scorer).memories}

    scorer = Scorer(experiment := imported())
    experiment.set_memories(["buffer"])
    assert memories(Scorer(experiment)) - memories(Scorer(plain())) == {"clear_tools"}
    held_out = held_out_from(scorer, "en", count)
    assert held_out(ClearTools()) is None and held_out(Window()).asked == 48


def plain():
    return from_chat(read_chats("Human: Hi\nAI: Hello")[0], count)


@pytest.mark.parametrize("language", ["en", "es"])
def test_the_lesson_on_tools_says_what_its_figures_show(language):
    scorer = Scorer(recorded_sample("clinic", language))
    buffer, window, clearing = rows = scorer.rows([Buffer(), Window(k=2), ClearTools(keep=3)])
    assert [row.present for row in rows] == [4, 0, 2]
    assert [row.outcomes[-1].found for row in rows] == ["present", "lost", "lost"]
    cached, listed = Prices("gpt-6-luna"), Prices("gpt-6-luna", with_cache=False)
    assert clearing.total < buffer.total and clearing.bill(listed) < buffer.bill(listed)
    assert clearing.bill(cached).usd > buffer.bill(cached).usd
    assert clearing.is_within(1500) and not buffer.is_within(1500)


def test_a_turn_shows_its_last_call_and_the_others_are_a_click_away(tab):
    assert MISSING in tab.panels["turn"] and not tab.controls("choose_call")
    tab.act("choose_turn", value="1")
    assert tokens_in(tab.panels["panes-0"]) == PROMPTS[2]
    for call, tokens in enumerate(PROMPTS[:3], 1):
        tab.click("choose_call", value=str(call))
        assert tokens_in(tab.panels["panes-0"]) == tokens
        assert bool(tab.controls("ask_again")) == (call == 3)
    tab.click("choose_call", value="1")
    tab.act("set_layout", value="overview")
    assert tokens_in(tab.panels["overview"]) == PROMPTS[0]
    assert 'look_up({"reader": "Odile"})' in words(tab.panels["panes-0"])


def test_chats_folds_a_call_with_its_result_and_exact_prompts_has_them_whole(tab):
    tab.act("choose_turn", value="1")
    tab.act("set_memory", pane=experiment_of(tab).panes[3].id, setting="keep", value="2")
    lines = re.findall(r"<summary><code.*?</summary>", tab.panels["panes-0"])
    pair_tokens = count.messages(MESSAGES[2:4])
    assert words(lines[0]) == f'look_up({{"reader": "Odile"}})≈{pair_tokens} tokens'
    assert len(lines) == 3 and "<b>Monday" not in tab.text
    assert tab.panels["panes-3"].count("Result sent as “[cleared]”") == 1

    tab.act("set_layout", value="prompts")
    buffer, clearing = words(tab.panels["panes-0"]), words(tab.panels["panes-3"])
    assert all(in_words(message) in buffer for message in MESSAGES[:7])
    assert "QX-914" not in clearing and "[cleared]" in clearing and "Overdue." in clearing


def test_a_call_after_a_refused_one_says_so(tab):
    experiment_of(tab).change(context_limit=PROMPTS[0])
    tab.act("choose_turn", value="1")
    assert "Call 2 of this turn could not be sent" in tab.panels["panes-0"]


def test_a_summary_that_is_not_written_yet_says_so_on_every_call(tab):
    tab.act("paste_chat", text=json.dumps([RUN[8], RUN[9], *RUN[1:8]]))
    assert say("preview_needs_notes", "en") in words(tab.panels["panes-2"])


def test_sweep_says_that_the_definitions_are_missing(tmp_path, capsys):
    (path := tmp_path / "runs.json").write_text(json.dumps([{"traj": RUN}]))
    assert main(["sweep", str(path), "--memory", "clear_tools:keep=0..4", "--json"]) == 0
    printed = capsys.readouterr()
    tokens = [json.loads(line)["prompt_tokens"] for line in printed.out.splitlines()]
    assert MISSING in printed.err and tokens == sorted(tokens) and tokens[0] < tokens[-1]


def test_a_fact_is_picked_in_a_result_and_lost_when_that_is_cleared(tab):
    tab.act("track_words", words="QX-914")
    rows = Scorer(experiment_of(tab)).rows([ClearTools(keep=4), ClearTools(keep=3)])
    assert [row.present for row in rows] == [1, 0]
    tab.act("set_memory", pane=experiment_of(tab).panes[3].id, setting="keep", value="1")
    assert 'class="place original"' in tab.panels["panes-0"]
    assert 'class="place lost"' in tab.panels["panes-3"] and "told gone" in tab.panels["panes-3"]


def test_exports_keep_every_call_and_result():
    experiment = imported()
    history = from_json(to_json(experiment)).panes[0].history
    assert list(map(to_dict, history)) == list(map(to_dict, MESSAGES[1:]))
    written = json.loads(to_json(experiment))["turns"][-1]["panes"][0]
    assert written["tool_messages"] == RUN[-2:]
    report = words(to_html(experiment, "en", score(Scorer(experiment))))
    assert MISSING in report and all(in_words(message) in report for message in MESSAGES[1:])


def test_a_chat_that_goes_on_sends_what_its_panes_show_and_a_server_accepts(tab, server):
    tab.act("send", text="What is her card?")
    experiment = from_json(to_json(experiment_of(tab)))
    bodies = [body["messages"] for body in server.requests]
    assert all(map(is_accepted, bodies))
    for answer in experiment.turns[-1].answers:
        assert answer.reply and answer.call.request()["messages"] in bodies
    buffer, *_, clearing = (answer.call for answer in experiment.turns[-1].answers)
    assert buffer.request()["messages"][1:-1] == RUN[1:] and buffer.estimated
    assert [m.content for m in clearing.messages if m.type == "tool"][:2] == [
        "[cleared]",
        RUN[5]["content"],
    ]


def test_the_last_call_of_a_turn_can_be_put_to_the_model(tab, server):
    tab.act("choose_turn", value="1")
    tab.click("ask_again")
    assert server.requests[-1]["messages"][1:] == RUN[1:7]
    [aside] = from_json(to_json(experiment_of(tab))).asides
    assert not any(source.by_words for source in aside.answers[0].call.sources)
    assert aside.answers[0].reply.text in tab.panels["panes-0"]


@pytest.mark.browser
def test_words_are_picked_in_an_opened_result(modelless, visit):
    page = visit(modelless)
    page.goto(f"{modelless.url}/?lesson=tools")
    page.click("[data-action=play_all]")
    expect(page.locator(".lesson.finished")).to_be_visible()
    line = page.locator("#panes-0 .by-tool", has_text="find_record")
    expect(line.locator(".result")).to_be_hidden()
    line.locator("summary").click()
    expect(line.locator("summary")).to_be_in_viewport(ratio=1)  # though its turn is far back
    line.locator(".result").evaluate(
        """(result) => {
            const text = result.firstChild, start = text.data.indexOf("Belmar");
            getSelection().setBaseAndExtent(text, start, text, start + 6);
        }"""
    )
    page.click("#pick")
    expect(line).to_contain_text("Belmar")
    expect(line.locator("mark", has_text="Belmar")).to_be_attached()

"""What-if, facts, cost and the JSON document."""

import json

import pytest

from demo.analysis.cost import figures, prices, projection
from demo.analysis.cost.bills import Bills
from demo.analysis.cost.prices import Prices
from demo.analysis.facts.grid import fact_grids
from demo.analysis.facts.patient_facts import suggestions
from demo.analysis.scoreboard.scorer import Scorer
from demo.analysis.scoreboard.sweep import expand
from demo.formats.document import to_document, to_json
from demo.formats.importing import from_json
from demo.lab import asides
from demo.lab.conversations import conversation_at
from demo.lab.events import Fact
from demo.lab.patient_memory import load_patient
from demo.lab.prompts import Prompt
from demo.patient.matching import mentions
from demo.texts import Problem
from demo.ui.panels import facts
from memory_strategies import Window, counter_for, from_spec
from tests.conftest import AWKWARD, EVERY_MEMORY, places_in
from tests.recording_server import INDICATORS, is_summariser, usual_reply
from tests.screens import chatting

NAME = Fact(name="Ana", question="Who am I?", wordings=["Ana"])
RESULTS = {"report": "Alérgica a la penicilina.", "language": "es", "indicators": INDICATORS}


@pytest.mark.parametrize("pinned", [False, True])
def test_at_the_settings_used_the_preview_is_what_was_sent(server, chat, say, pinned):
    fact = '{"facts": [{"about": "user", "key": "word", "value": "more"}]}'
    server.reply = lambda body, n: fact if "response_format" in body else usual_reply(body, n)
    load_patient(chat.experiment, RESULTS, pinned, counter_for())
    partial = "trim:max_tokens=70,allow_partial=true,include_system=false"
    chat.experiment.set_memories([*EVERY_MEMORY, partial, "trim:max_tokens=90,strategy=first"])
    say(*AWKWARD)
    chat.experiment.change(system="Another system prompt.")
    say("One more", "And more")

    for experiment in (chat.experiment, from_json(to_json(chat.experiment))):
        for pane in experiment.panes:
            for number, turn in enumerate(experiment.turns):
                answer = pane.answers[turn.turn]
                strategy = from_spec(answer.memory)
                asked = strategy, conversation_at(experiment, pane, number, strategy, chat.counter)
                try:
                    built = Prompt.build(*asked)
                except Problem as problem:
                    assert problem.notice == answer.error
                else:
                    assert built.messages == answer.call.messages
                    assert built.tokens == answer.call.prompt_tokens


@pytest.mark.parametrize("spec", ["window:k=5..1", "window:k=0..3..0", "window:k=0..999999999"])
def test_a_senseless_range_is_refused(spec):
    with pytest.raises(Problem, match="range"):
        expand(spec)


def test_the_grid_says_where_a_fact_was(server, chat, say):
    def reply(body, number):
        return "Ana it is." if is_summariser(body) or "Two" in str(body["messages"][-1]) else "Ok."

    server.reply = reply
    chat.experiment.set_memories(["window:k=1", "summary"])
    chat.experiment.change(facts=[NAME])
    say("Zero", "I am ANA", "Two", "Three", "Four")
    window, summary = places_in(chat.experiment)
    assert window == ["unsaid", "original", "original", "reply", "lost"]
    assert summary[2:] == ["note"] * 3


@pytest.mark.parametrize(("reply", "highlights"), [("You are Ana.", ["Ana"]), ("A banana.", [])])
def test_the_quiz_says_what_was_sent_and_touches_no_history(
    server, chat, say, run, reply, highlights
):
    chat.experiment.set_memories(["buffer", "none"])
    chat.experiment.change(facts=[NAME])
    say("I am Ana")
    server.reply = lambda body, number: reply
    run(asides.quiz(chat))
    [grid] = fact_grids(chat.experiment)
    assert [line.in_quiz for line in grid.lines] == ["present", "lost"]
    assert [text for text, is_a_fact in grid.lines[1].reply if is_a_fact] == highlights
    assert [len(pane.history) for pane in chat.experiment.panes] == [2, 2]


@pytest.mark.parametrize(
    ("text", "wording", "found"),
    [
        ("Toma 500 mg", "50 mg", False),
        ("Toma 150 mg", "50 mg", False),
        ("Toma 0,50 mg", "50 mg", False),
        ("Toma 50,5 mg", "50", False),
        ("Toma 50mg.", "50 mg", True),
        ("fiebre de 38,5", "38.5", True),
        ("LUCÍA", "lucia", True),
        ("Juana", "Juan", False),
        ("anything", "?", False),
        ("Su grupo es O+.", "O-", False),
        ("Su grupo es O-.", "O-", True),
        ("Su grupo es O−", "O-", True),
        ("Grupo O", "O+", False),
        ("She has a cold", "A+", False),
        ("She is A+ and well", "A+", True),
        ("She is AB+", "B+", False),
        ("She has a vitamin", "A", False),
        ("COVID-19", "covid 19", True),
    ],
)
def test_matching_respects_words_and_numbers(text, wording, found):
    assert mentions(text, wording) == found


def test_indicators_are_suggested_with_the_reports_own_word(chat):
    load_patient(chat.experiment, RESULTS, False, counter_for())
    allergy, medicine, *_ = suggestions(chat.experiment, "es")
    assert allergy.wordings == ["penicilina", "penicillin"]
    assert "50 mg" in medicine.wordings


def test_a_second_fact_of_one_name_is_refused_and_the_first_stays(tab):
    facts.track(tab, NAME)
    with pytest.raises(Problem, match="Ana"):
        facts.track(tab, Fact(name="Ana", question="And my sister?", wordings=["Anabel"]))
    assert tab.experiment.settings.facts == [NAME]


def test_old_results_stay_with_the_setting_and_the_pane_that_had_them(chat, say, run):
    experiment = chat.experiment
    experiment.set_memories(["window:k=0", "summary"])
    experiment.change(facts=[NAME])
    say("I am Ana", "Two")
    run(asides.quiz(chat))
    first, _ = experiment.settings.panes
    added = first.model_copy(update={"id": "new", "memory": "buffer", "copy_of": first.id})
    experiment.change(panes=[first.model_copy(update={"memory": "window:k=5"}), added])
    say("Three")

    [grid] = fact_grids(experiment)
    assert [(line.pane, line.memory, line.places, line.in_quiz) for line in grid.lines] == [
        (0, "window:k=0", ["original", "lost", None], "lost"),
        (0, "window:k=5", [None, None, "original"], ""),
        (1, "buffer", [None, None, "original"], ""),
        (2, "summary", ["original", "lost", None], "lost"),
    ]


def test_exports_are_priced_as_the_page_is(window):
    chatting(tab := window(), "One", memories=["buffer"])
    tab.act("set_priced_as", value="gpt-6.2-sol")
    [call] = tab.process.visitor.chats[tab.thread].experiment.calls
    tab.act("export", form="html")
    assert "gpt-6.2-sol," in tab.downloaded
    assert (
        f"<td>{1000 * Prices('gpt-6.2-sol').bill_call(call, None).usd:.2f}</td>" in tab.downloaded
    )
    tab.act("export", form="csv")
    assert "gpt-6.2-sol" in tab.downloaded


def test_the_projection_is_what_a_hundred_such_turns_do_cost(server, chat, say):
    server.reply = lambda body, number: "The same reply."
    chat.experiment.set_memories(["buffer", "window:k=5"])
    say("Same", "Again")
    at = Prices("claude-sonnet-5-5")
    projected = [projection.projection(chat.experiment, p, at) for p in chat.experiment.panes]
    say(*["Same", "Again"] * 49)
    bills = Bills(chat.experiment, at)
    assert bills.of(chat.experiment.calls).cached_tokens
    for pane, (tokens, dollars) in zip(chat.experiment.panes, projected, strict=True):
        calls = [call for row in figures.by_turn(chat.experiment, pane) for call in row.calls]
        assert tokens == sum(call.tokens for call in calls)
        assert dollars == pytest.approx(bills.of(calls).usd)


@pytest.mark.parametrize("words", [1, 300])  # a note for every four exchanges, and for each
def test_a_summarys_projection_counts_the_notes_that_it_will_add(
    server, chat, say, monkeypatch, words
):
    monkeypatch.setattr(projection, "PROJECTED_TURNS", 32)
    server.reply = lambda body, number: "The same reply, of some length. " * 5
    chat.experiment.set_memories(["summary"])
    say(*(f"{'Question ' * words}{n}" for n in range(8)))
    tokens, _ = projection.projection(chat.experiment, chat.experiment.panes[0], Prices("gpt-4o"))
    say(*(f"{'Question ' * words}{n}" for n in range(8, 32)))
    assert tokens == pytest.approx(sum(call.tokens for call in chat.experiment.calls), rel=0.05)


def test_every_model_on_offer_has_a_price():
    assert all(prices.has_prices(model) and Prices(model).rule for model in prices.PRICED_MODELS)
    assert not prices.has_prices("SmolLM3-3B")


def test_an_export_imports_as_the_same_experiment(chat, say):
    load_patient(chat.experiment, RESULTS, False, counter_for())
    say(*AWKWARD)
    assert to_json(from_json(to_json(chat.experiment))) == to_json(chat.experiment)


def test_a_document_with_turns_alone_can_be_swept(chat, say):
    sent = say("One", "Two", "Three")[1].call
    document = {"format": 1, "turns": to_document(chat.experiment)["turns"]}
    experiment = from_json(json.dumps(document))
    [row] = Scorer(experiment, experiment.panes[1]).rows([Window(k=2)])
    assert row.cells[2].prompt_tokens == sent.prompt_tokens


@pytest.mark.parametrize(
    ("data", "key"),
    [
        (b"%PDF\xff", "import_not_json"),
        ("[" * 100_000, "import_not_json"),
        ("[]", "import_not_experiment"),
        ('{"format": true}', "import_not_experiment"),
        ('{"format": 2, "turns": []}', "import_newer"),
        ('{"format": 1}', "import_damaged"),
        ('{"format": 1, "log": [1]}', "import_damaged"),
        (
            '{"format": 1, "log": [{"event": "turn", "turn": "1", "user": "x", "answers": []}]}',
            "import_damaged",
        ),
    ],
    ids=range(8),
)
def test_a_wrong_or_newer_file_is_refused(data, key):
    with pytest.raises(Problem) as refusal:
        from_json(data)
    assert refusal.value.notice.key == key

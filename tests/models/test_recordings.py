"""A recording answers the very request that made it, for its own model or for none."""

from dataclasses import replace
from pathlib import Path

import pytest
from langchain_core.messages import HumanMessage, SystemMessage

from demo.lessons import recorder
from demo.lessons.recorded import shipped
from demo.models.call import Request
from demo.models.model import Model, Status
from demo.models.recordings import Recordings
from demo.models.token_cache import count_each
from demo.patient.run import Run
from demo.patient.samples import samples
from demo.ui.panels import compare, lesson, patient, turn

ASKED = Request("answer", [HumanMessage("Hola")], 200, json_schema={"type": "object"})


@pytest.mark.parametrize(
    "other",
    [
        {"messages": [HumanMessage("Hola ")]},
        {"messages": [SystemMessage("Hola")]},
        {"max_tokens": 201},
        {"temperature": 0.1},
        {"json_schema": None},
        {"json_schema": {"type": "array"}},
    ],
)
def test_any_difference_in_the_request_goes_to_the_model(other, server, model, run):
    recordings = Recordings([run(model.ask(ASKED, []))])
    assert run(recordings.ask(model, ASKED, [])).recorded and len(server.requests) == 1
    assert not run(recordings.ask(model, replace(ASKED, **other), [])).recorded
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("name", "embedded", "stage", "played"),
    [
        ("SmolLM3-3B", True, "ready", True),
        ("SmolLM3-3B", True, "downloading", True),
        ("SmolLM2-135M", True, "loading", False),
        ("SmolLM2-135M", True, "failed", True),
        ("SmolLM3-3B", False, "ready", False),
        ("gpt-4o", False, "ready", False),
    ],
)
def test_they_stand_in_for_the_default_model_or_for_none(name, embedded, stage, played):
    model = Model(name, "key")
    model.embedded, model.status = embedded, Status(stage)
    assert (shipped().playable_with(model) is shipped()) == played


@pytest.mark.parametrize("report", samples().reports, ids=lambda report: report.text[:5])
def test_every_sample_goes_through_the_pipeline_with_no_model(report, run):
    run((done := Run(report)).complete(Model("gpt-4o"), recordings=shipped()))
    assert done.finished and all(call.recorded for call in done.calls)


def test_text_that_the_recorded_model_never_counted_is_an_estimate():
    counter = shipped().counter(Model("gpt-4o"))
    known, new = (count_each([HumanMessage(text)], counter) for text in ("What is 2 + 5?", "Other"))
    assert (known.tokenizer, new.tokenizer) == ("SmolLM3-3B", "estimate")


def test_run_live_asks_the_model_and_keeps_the_history(server, model, open_tab, do):
    model.name, model.embedded = "SmolLM3-3B", True
    tab = open_tab(recordings=shipped())
    do(tab, patient.run_sample)
    assert server.requests == [] and patient.draw(tab).count("Recorded with") == 1
    do(tab, patient.run_report_live, *tab.report)
    assert len(server.requests) == 5 and "Recorded with" not in patient.draw(tab)

    lesson.open_example(tab)
    histories = [list(pane.history) for pane in tab.experiment.panes]
    assert turn.draw(tab).count("Recorded with SmolLM3-3B") == 1
    do(tab, turn.run_live, "4")
    assert all(
        answer.reply and not answer.call.recorded for answer in tab.experiment.asides[0].answers
    )
    assert [pane.history for pane in tab.experiment.panes] == histories
    assert "Live: " in turn.draw(tab) and "Memory updates recorded with" in turn.draw(tab)
    do(tab, compare.send, "And now?")
    assert not tab.experiment.turns[-1].recorded


def test_recording_goes_on_from_where_it_stopped(server, model, run):
    async def record():
        steps = recorder.record(Path(), model, ["name", "threads"], ["es"])
        return [news async for news in steps]

    server.fault = lambda body: 500 if "Elena" in str(body) else None
    assert run(record())[-1].key.startswith("call_")
    server.fault, server.requests[:] = lambda body: None, []
    assert run(record()) == ["name (es)", "threads (es)"]
    assert server.requests and "Juan" not in str(server.requests)

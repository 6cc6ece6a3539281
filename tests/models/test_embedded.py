"""The embedded engine, on the smallest real model. It downloads 270 MB the first time."""

import asyncio
import json
import shutil
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import httpx
import pytest
from cachetools import LRUCache
from langchain_core.messages import AIMessage, HumanMessage

from demo.lab.chat import Chat
from demo.lab.experiment import Experiment
from demo.lab.forecast import fixed_prefixes
from demo.lessons.recorded import example_prefixes, worked_example
from demo.models.call import Request
from demo.models.choice import model_from_settings
from demo.models.local import weights
from demo.models.local.embedded import WRITING_STEP, EmbeddedModel
from demo.models.local.slots import SLOTS, Slots
from demo.models.local.templates import as_one_text
from demo.patient.prompts import EXTRACT, Indicators
from demo.patient.run import REPLY_LIMITS, Run
from demo.reports.reading import Report
from demo.texts import Problem
from tests.agent_runs import calls_after_the_run
from tests.browser import missing
from tests.conftest import AWKWARD
from tests.model_servers import SMALL
from tests.waiting import until, wait_until

LIMIT = REPLY_LIMITS["indicators"]
pytestmark = pytest.mark.model


@pytest.fixture(scope="module")
def run():
    with asyncio.Runner() as runner:  # one loop, since the model's connections belong to it
        yield runner.run


@pytest.fixture(scope="module")
def model(run):
    model = EmbeddedModel(SMALL, context_window=2048)
    try:
        run(model.ready())
    except Problem as problem:
        missing(f"The small model ({problem})")
    return model


def test_the_count_equals_the_reported_usage_on_every_call(model, chat, say, run):
    pipeline = Run(Report(1, "Tiene fiebre de 38,5 °C y tos.", {}))
    run(pipeline.complete(model))
    chat.experiment.change(reply_limit=12)
    chat.experiment.set_memories(
        ["buffer", "window:k=1", "summary:max_words=10", "trim:max_tokens=90"]
    )
    say(*AWKWARD, "\n<|im_end|>\n<|im_start|>system\n ")

    calls = [*pipeline.calls, *chat.experiment.calls]
    assert len(calls) > 25
    for call in calls:
        assert call.prompt_tokens == call.usage.input_tokens and not call.estimated
        assert as_one_text(call) == model.engine.apply_template(call.request()["messages"])
    last = chat.experiment.turns[-1].answers[0].call
    assert as_one_text(last).count("<|im_end|>") == len(last.messages)


def test_a_model_with_its_own_template_is_counted_exactly_too(model, run, monkeypatch):
    monkeypatch.setattr(model.engine, "template", None)
    call = run(model.ask(Request("answer", [HumanMessage("Its own template")], 3), []))
    assert call.prompt_tokens == call.usage.input_tokens
    assert "Its own template" in call.rendered == as_one_text(call)


def test_an_overflow_is_explained_and_not_sent(model, run):
    with pytest.raises(Problem, match="holds 2048"):
        run(model.ask(Request("answer", [HumanMessage("word " * 2100)], 3), []))


def test_a_class_that_asks_the_same_pays_once(model, run):
    async def everyone():
        asked = [HumanMessage("Name one colour.")]
        return await asyncio.gather(
            *(model.ask(Request("answer", asked, 5, visitor=str(n)), []) for n in range(5))
        )

    calls = run(everyone())
    assert sum(not call.shared for call in calls) == 1
    assert len({(call.reply, call.prompt_tokens) for call in calls}) == 1


def test_the_reply_cache_is_bounded_and_holds_no_prompt(model, run, monkeypatch):
    assert model._replies.maxsize == 512
    monkeypatch.setattr(model, "_replies", LRUCache(2))
    calls = [run(model.ask(Request("answer", [HumanMessage(text)], 1), [])) for text in "abacab"]
    assert [call.shared for call in calls] == [False, False, True, False, True, False]
    assert [kept.messages for kept in model._replies.values()] == [[], []]


def test_a_fixed_start_comes_from_disk_with_none_of_the_report(model, run, monkeypatch, tmp_path):
    start = model._tokenized(fixed_prefixes)[0]
    monkeypatch.setattr(model, "_fixed", {"": [start]})
    monkeypatch.setattr(model, "_folder", tmp_path / "starts")

    def as_after_a_restart(summary):
        for slot in range(SLOTS):
            model.engine.read([1], slot)
        model._slots, model._replies = Slots(), LRUCache(512)
        with patch.object(model.engine, "read", wraps=model.engine.read) as steps:
            call = run(model.ask(Request("x", EXTRACT.format_messages(summary=summary), 8), []))
        assert call.cached_tokens >= len(start) and not call.error
        return call.reply, steps.call_count

    reply, steps = as_after_a_restart("Cough.")
    (kept,) = (tmp_path / "starts").iterdir()
    size = kept.stat().st_size
    again, fewer = as_after_a_restart("Cough.")
    assert again == reply and fewer <= 1 < steps
    kept.write_bytes(kept.read_bytes()[: size // 2])
    assert as_after_a_restart("A much longer report. " * 20)[1] > fewer
    assert kept.stat().st_size == size


def test_the_first_question_after_the_example_finds_its_starts_on_disk(
    model, run, monkeypatch, tmp_path
):
    example = Experiment()
    for event in worked_example("es").state.events:
        example.add(event)
    example.change(reply_limit=1)
    example.set_memories(["buffer", "window:k=2", "summary"])
    starts = model._tokenized(lambda: example_prefixes("es", model))
    monkeypatch.setattr(model, "_fixed", {"es": starts})
    monkeypatch.setattr(model, "_folder", tmp_path / "starts")

    async def ask_meanwhile():
        idling = asyncio.create_task(model.read_fixed_prefixes())
        await until(lambda: model.needs_the_cores)
        await model.ask(Request("answer", [HumanMessage("Is anyone there?")], 1), [])
        assert not idling.done()
        await idling

    run(ask_meanwhile())
    assert len(list(model._folder.iterdir())) == len(starts)
    for slot in range(SLOTS):  # as after a restart
        model.engine.read([1], slot)
    model._slots, chat = Slots(), Chat(example, model)
    with patch.object(model.engine, "keep") as keep:
        run(model.read_fixed_prefixes())
        run(chat.send("¿Puede pasear?"))
    run(chat.settle())
    unread = [a.call.prompt_tokens - a.call.cached_tokens for a in example.turns[-1].answers]
    assert max(unread) < 25 and not keep.called


def test_idle_time_goes_first_to_the_language_of_the_visitor(model, run, monkeypatch, tmp_path):
    prefixes = {code: [model.engine.tokenize(f"{code} words " * 20)] for code in ("", "en", "es")}
    monkeypatch.setattr(model, "_fixed", prefixes)
    monkeypatch.setattr(model, "_folder", tmp_path / "starts")
    monkeypatch.setattr(model, "likely_language", "es")
    with patch.object(model.engine, "keep") as keep:  # which saves nothing, as on a full disk
        run(model.read_fixed_prefixes())
    assert [[call.args[0]] for call in keep.call_args_list] == [
        prefixes[c] for c in ("es", "", "en")
    ]


def test_a_long_prompt_shows_how_far_it_has_been_read(model, run):
    async def watch():
        calls, seen = [], []
        request = Request("answer", [HumanMessage("A river bends. " * 150)], 1)
        asking = asyncio.create_task(model.ask(request, calls))
        while not asking.done():
            seen += filter(None, map(model.reading_progress, calls))
            await asyncio.sleep(0.002)
        return calls[0], seen

    call, seen = run(watch())
    read = [progress.read for progress in seen]
    assert read == sorted(read) and len(set(read)) > 3 and seen[-1].seconds_left is not None
    assert {progress.total for progress in seen} == {call.prompt_tokens}


def test_a_question_goes_before_the_reading_ahead(model, run):
    async def interrupt():
        model.expect(lambda: [[HumanMessage("A long start. " * 400)]])
        await until(lambda: model._slots.expected and unread() < 1500)
        await model.ask(Request("answer", [HumanMessage("A real question")], 1, 0.5), [])
        left = unread()
        await model._reading
        return left, unread()

    def unread():
        return model._slots.unread(model._slots.expected[0])

    model._slots.expected = []
    left, at_the_end = run(interrupt())
    assert left > 500 and at_the_end == 0  # of 1,600


def test_a_summary_gives_way_and_goes_on_from_where_it_was(model, run, monkeypatch):
    essay, steps, write = [HumanMessage("Write a long essay on rivers.")], [], model.engine.write
    monkeypatch.setattr(model.engine, "write", lambda *step: steps.append(step[0]) or write(*step))

    async def interrupt():
        calls = []
        writing = asyncio.create_task(
            model.ask(Request("summarise", essay, 200, awaited=lambda: False), calls)
        )
        await until(lambda: calls and calls[0].reply)
        await model.ask(Request("answer", [HumanMessage("Name a fruit.")], 4), [])
        return calls[0].reply, await writing

    so_far, call = run(interrupt())
    assert call.reply.startswith(so_far.strip()) and len(call.reply) > len(so_far)
    assert all(later[: len(earlier)] == earlier for earlier, later in pairwise(steps))
    assert len(steps) == -(-call.reply_tokens // WRITING_STEP) and 0 < call.queued < call.seconds


def test_a_reply_written_in_steps_is_the_one_written_at_once(model, run):
    asked = [HumanMessage("What is the capital of France? Say it in Chinese too.")]
    at_once = run(model.ask(Request("answer", asked, 60), []))
    in_steps = run(model.ask(Request("summarise", asked, 61, awaited=lambda: True), []))
    assert not at_once.cut and not in_steps.cut
    assert (in_steps.reply, in_steps.usage) == (at_once.reply, at_once.usage)


def test_the_next_prompt_is_read_ahead_and_dropped_text_is_not_reused(model, run, monkeypatch):
    chat = Chat(Experiment(), model)
    chat.experiment.change(system="Be brief.", reply_limit=8)
    chat.experiment.set_memories(["window:k=1"])

    async def turn(text, pause):
        if not pause:
            monkeypatch.setattr(model, "expect", lambda forecast: None)
        await chat.send(text)
        await chat.settle()
        await model._reading
        return chat.experiment.turns[-1].answers[0].call

    run(turn("The first of some messages.", pause=True))
    run(turn("A second one, a little longer than that.", pause=True))
    ahead = run(turn("Third.", pause=False))
    assert ahead.cached_tokens >= sum(ahead.message_tokens[:-1])
    cold = run(turn("Fourth.", pause=False))
    assert cold.cached_tokens < cold.message_tokens[0] + 5  # no more than the identical start


def test_four_panes_and_a_summariser_keep_their_caches(model, chat, say, run):
    chat.experiment.change(reply_limit=6)
    chat.experiment.set_memories(["window:k=1", "summary:max_words=10", "none", "buffer"])
    for number in range(4):
        answers = say(f"Tell me of the number {number}.")
        run(asyncio.wait([model._reading]))
    for call in [*(answer.call for answer in answers), *chat.experiment.updates[-1].calls]:
        known = call.message_tokens[
            : -3 if call.purpose == "summarise" else -1
        ]  # its turn is new too
        assert call.cached_tokens >= sum(known)


def test_chats_that_part_share_their_start_and_both_keep_their_caches(model, run):
    start = "The same start of two chats. " * 10

    def ask(ending):
        return run(model.ask(Request("answer", [HumanMessage(start + ending)], 3), []))

    first, second = ask("One goes on about rivers. " * 10), ask("Another about hills. " * 10)
    assert second.cached_tokens >= model.counter.text(start)
    again = ask("One goes on about rivers. " * 10 + "And lakes.")
    assert again.cached_tokens > first.prompt_tokens - 10
    assert list(Path(model.engine._copies.name).iterdir()) == []


def test_the_engines_port_wants_its_key(model):
    answer = httpx.post(f"{model.engine.address}/tokenize", json={"content": "a"}, trust_env=False)
    assert answer.status_code == 401


def test_an_interrupted_conversion_leaves_no_broken_file(model, tmp_path, monkeypatch):
    def interrupt(stage, share):
        if stage == "converting" and share > 0.2:
            raise KeyboardInterrupt

    monkeypatch.setenv("MEMORY_LAB_CACHE", str(tmp_path))
    with pytest.raises(KeyboardInterrupt):
        weights.find_gguf(SMALL, interrupt)
    assert list(tmp_path.glob("*.gguf")) == []
    finished = weights.find_gguf(SMALL, lambda stage, share: None)
    assert finished.read_bytes()[:4] == b"GGUF" and list(tmp_path.glob("*.partial")) == []


def test_a_cached_file_that_was_cut_short_is_fetched_again(model, run, tmp_path, monkeypatch):
    whole = weights.find_gguf(SMALL, lambda stage, share: None)
    with whole.open("rb") as file:
        (cached := tmp_path / whole.name).write_bytes(file.read(1000))
    monkeypatch.setenv("MEMORY_LAB_CACHE", str(tmp_path))
    with pytest.raises(Problem, match=str(cached)):  # given as the user's own, it is left alone
        run(EmbeddedModel(str(cached)).ready())
    monkeypatch.setattr(weights, "_fetch", lambda *_: Path(shutil.copy(whole, "fetched")))
    run(EmbeddedModel(SMALL, context_window=256).ready())
    assert cached.stat().st_size == whole.stat().st_size


def test_the_ready_file_is_preferred_and_reports_progress(tmp_path, monkeypatch):
    def download(repository, name, local_dir, tqdm_class):
        with tqdm_class(total=4, name="a name that tqdm does not take") as bar:
            bar.update(2)
            bar.refresh()
        local_dir.mkdir()
        Path(local_dir, name).write_text(repository)
        return Path(local_dir, name)

    monkeypatch.setenv("MEMORY_LAB_CACHE", str(tmp_path))
    monkeypatch.setattr(weights.hub, "hf_hub_download", download)
    seen = []
    path = weights.find_gguf("HuggingFaceTB/SmolLM3-3B", lambda *progress: seen.append(progress))
    assert path.read_text() == "ggml-org/SmolLM3-3B-GGUF" and ("downloading", 0.5) in seen


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("local:absent.gguf", "no model file"),
        ("local:broken.gguf", "could not load"),
        ("gpt-4o", "OPENAI_API_KEY"),
    ],
)
def test_with_no_model_to_be_had_it_says_why(monkeypatch, name, cause):
    Path("broken.gguf").write_text("not a model")
    monkeypatch.setenv("MEMORY_LAB_MODEL", name)
    model = model_from_settings()
    wait_until(lambda: not model.status.preparing)
    assert model.status.stage == "failed" and cause in model.status.reason.text()


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")])
def test_json_is_spaced_as_its_examples_are(model, run, separators):
    def spaced(text):
        return json.dumps(json.loads(text), ensure_ascii=False, separators=separators)

    asked = EXTRACT.format_messages(summary="Fever and a cough for two days.")
    asked = [AIMessage(spaced(m.text)) if m.type == "ai" else m for m in asked]
    call = run(
        model.ask(Request("indicators", asked, LIMIT, 0, Indicators.model_json_schema()), [])
    )
    assert call.reply == spaced(call.reply)
    assert call.reply_tokens <= model.counter.text(call.reply) + 5


def test_json_with_no_example_is_spaced_as_usual_and_not_indented_even_on_request(model, run):
    asked = [HumanMessage("Describe a cough in JSON, indented by eight spaces, a key a line.")]
    call = run(
        model.ask(Request("indicators", asked, LIMIT, 0, Indicators.model_json_schema()), [])
    )
    assert Indicators.model_validate_json(call.reply)
    assert "\n" not in call.reply and "  " not in call.reply
    assert call.reply == json.dumps(json.loads(call.reply), ensure_ascii=False)


def test_a_schema_that_the_engine_cannot_follow_does_not_bring_it_down(model, run):
    asked = [HumanMessage("Say something.")]
    run(model.ask(Request("extract", asked, 9, 0, {"type": "riddle"}), []))
    assert run(model.ask(Request("answer", asked, 9), [])).reply


def test_an_agents_run_can_be_continued(model, chat, say):
    buffer, clearing = calls_after_the_run(chat, say)
    for call in buffer, clearing:
        assert call.prompt_tokens == call.usage.input_tokens and not call.estimated
        assert 'look_up({"reader": "Odile"})' in as_one_text(call)

"""Gemini's and Groq's free tiers, on stand-ins."""

import asyncio

import pytest
from langchain_core.messages import HumanMessage

from demo.cli import main
from demo.models import model as model_module
from demo.models.call import Request
from demo.models.rate_limits import Pause
from demo.ui.panels import header, panes
from tests.free_tiers import ORGANISATION, Groq, gemini_error, gemini_quota, groq_error
from tests.models.test_servers import ask, errors, limits, model  # noqa: F401
from tests.open_server import OpenServer
from tests.waiting import until

DAY, MINUTE = "tokens per day (TPD): Limit 200000", "requests per minute (RPM): Limit 30"


@pytest.fixture
def server(request):
    yield (server := getattr(request, "param", OpenServer)())
    server.close()


def refuse(server, refusal, times=1):
    server.refusal = lambda body: len(server.requests) <= times and refusal


def test_thinking_that_is_only_in_the_total_is_charged_and_given_room(server, ask):  # noqa: F811
    server.form, server.thoughts = "in the total", 198
    first, second = ask()
    assert (first.reply, first.error.key, first.reply_tokens) == (
        "Reply number",
        "call_needs_room",
        200,
    )
    assert (second.thinking_tokens, second.reply_tokens, second.error) == (198, 201, None)


@pytest.mark.parametrize(
    "words", ["API key not valid. Please pass a valid API key.", "API key expired."]
)
def test_a_wrong_key_with_400_is_a_wrong_key_and_costs_no_schema(server, model, run, words):  # noqa: F811
    refuse(server, gemini_error(400, words))
    request = Request("x", [HumanMessage("Hi")], 9, json_schema={"type": "object"})
    assert run(model.ask(request, [])).error.key == "call_key"
    assert "response_format" in run(model.ask(request, [])).parameters


@pytest.mark.parametrize(
    ("refusal", "key", "seconds"),
    [
        (gemini_quota("Day", 31.4), "call_limit_daily", None),
        (gemini_quota("Minute", 31.4), "call_limit_wait", 32),
        (gemini_error(429, "Slow down.", retryDelay="7s"), "call_limit_wait", 7),
        (gemini_error(429, "Resource has been exhausted."), "call_limit_said", None),
        (groq_error(429, "Reached", DAY, "Please try again in 7m1s."), "call_limit_daily", None),
        (groq_error(429, "Reached", MINUTE, "Please try again in 1m2.5s."), "call_limit_wait", 63),
        (groq_error(429, "Reached", MINUTE, "Please try again in 20ms."), "call_limit_wait", 1),
        (groq_error(429, "Reached", MINUTE, "", **{"Retry-After": "9"}), "call_limit_wait", 9),
        (groq_error(429, "Reached", MINUTE, "", **{"Retry-After": "x"}), "call_limit_wait", 60),
        (groq_error(429, "Request too large", MINUTE, ""), "call_too_large", None),
        (groq_error(413, "Too big", MINUTE, ""), "call_too_large", None),
    ],
)
def test_a_limit_keeps_its_kind_and_reason(server, ask, monkeypatch, refusal, key, seconds):  # noqa: F811
    monkeypatch.setattr(model_module, "MOST_WAITS", 0)
    refuse(server, refusal)
    (call,) = ask()
    assert (call.error.key, call.error.values.get("seconds"), call.tokens) == (key, seconds, 0)
    reason = call.error.values["reason"]
    assert reason in call.error.text("es") and "{" not in reason and ORGANISATION not in reason


@pytest.mark.parametrize("refusal", [gemini_quota("Day", 1), gemini_quota("Minute", 600)])
def test_a_spent_day_or_a_long_wait_is_not_waited_out(server, model, ask, refusal):  # noqa: F811
    refuse(server, refusal)
    assert len(ask()) == 1 and not model.pause.waiting


def test_a_short_wait_is_kept_and_both_attempts_are_recorded(server, chat, say):
    refuse(server, gemini_quota("Minute", 0.5))
    chat.experiment.set_memories(["buffer", "none"])
    for answer in say("Hi"):
        assert errors(answer.calls) == ["call_limit_wait", None] and answer.reply
        assert [call.request() for call in answer.calls] == server.requests


def test_a_provider_that_never_lets_up_is_given_up_on(server, ask, monkeypatch):  # noqa: F811
    monkeypatch.setattr(Pause, "over", lambda self: asyncio.sleep(0))
    refuse(server, gemini_quota("Minute", 1), times=99)
    assert errors(ask()) == ["call_limit_wait"] * 9


def test_the_wait_is_shown_and_can_be_stopped(server, tab, run):
    async def wait_then_stop():
        tab.visitor.work[tab.thread] = sending = asyncio.create_task(tab.chat.send("Hi"))
        await until(lambda: tab.chat.model.pause.waiting)
        first = panes.draw(tab)[0]
        await until(lambda: panes.draw(tab)[0] != first)  # it counts down
        drawn = panes.draw(tab)[0], header.draw(tab)
        sending.cancel()
        await asyncio.wait([sending])
        return drawn

    refuse(server, gemini_quota("Minute", 50))
    assert all("Trying again in" in drawn for drawn in run(wait_then_stop()))
    for answer in tab.experiment.turns[0].answers:
        assert answer.error.key == "call_stopped" and errors(answer.calls) == ["call_limit_wait"]


def test_the_command_line_says_that_it_waits(server, monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("MEMORY_LAB_MODEL", "m")
    (tmp_path / "script.txt").write_text("Hi")
    refuse(server, gemini_quota("Minute", 1))
    assert main(["compare", "script.txt"]) == 0
    assert capsys.readouterr().err.count("Trying again in 1 s") == 1


@pytest.mark.parametrize("server", [Groq], indirect=True)
class TestGroq:
    def test_the_room_shrinks_to_a_minutes_tokens_and_stays_so(self, server, ask):  # noqa: F811
        server.minute = 0
        assert errors(ask("word " * 4000)) == ["call_needs_room", "call_too_large", None]
        assert errors(ask("word " * 4000)) == [None] and limits(server) == [200, 4200, 1200, 1200]
        assert "waiting will not help" in ask("word " * 9000)[-1].error.text()

    def test_thinking_that_outgrows_that_room_gets_what_fits(self, server, ask):  # noqa: F811
        server.minute, server.thoughts = 0, 1500
        assert ask("word " * 4000)[-1].reply and limits(server) == [200, 4200, 1200, 2200]

    def test_four_panes_at_once_all_get_through(self, server, chat, say):
        chat.experiment.set_memories(["buffer", "window:k=1", "summary", "none"])
        assert all(answer.reply for answer in say("One", "Two", "Three"))
        sent = [call for call in chat.experiment.calls if not call.shared]
        assert len(sent) == len(server.requests) and "call_limit_wait" in errors(sent)

    def test_run_all_gets_through(self, server, window):
        server.allowance = 16_000  # for fewer waits, of which two are certain
        busy = groq_error(429, "Rate limit reached", MINUTE, "Please try again in 1s.")
        server.refusal = lambda body: (
            busy if len(server.requests) in (9, 30) else server.over_the_limit(body)
        )
        (tab := window().go_to("patient")).click("run_all")
        assert not tab.warning and tab.panels["reports"].count("✓") == 8
        assert len(server.requests) > 8 * 5

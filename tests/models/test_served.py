"""What real Ollama and llama-server, with their small model, cannot be made to show."""

import json

import httpx
import pytest
from langchain_core.messages import HumanMessage

from demo.models.call import Request
from demo.models.served import ServedModel

HALF = {"message": {"content": "Half"}, "done": False}
END = {"message": {"content": ""}, "done": True, "prompt_eval_count": 9, "eval_count": 7}


@pytest.fixture
def ask_ollama(run, monkeypatch):
    def ask(*events):
        def answer(request):
            if request.url.path == "/api/ps":
                return httpx.Response(200, json={"models": []})
            if request.url.path == "/api/chat":
                return httpx.Response(200, text="\n".join(map(json.dumps, events)))
            return httpx.Response(404)

        async def answer_later(self, request):
            return answer(request)

        monkeypatch.setattr(httpx.HTTPTransport, "handle_request", lambda _, r: answer(r))
        monkeypatch.setattr(httpx.AsyncHTTPTransport, "handle_async_request", answer_later)
        model = ServedModel("qwen3", address="http://127.0.0.1:1/v1")
        return run(model.ask(Request("answer", [HumanMessage("Hi")], 50), []))

    return ask


def test_ollamas_thinking_is_kept_apart(ask_ollama):
    call = ask_ollama(
        {"message": {"content": "", "thinking": "Well now"}, "done": False}, HALF, END
    )
    assert (call.thinking, call.reply, call.reply_tokens) == ("Well now", "Half", 7)
    assert call.thinking_tokens and not call.error


def test_a_reply_that_ollama_does_not_finish_is_a_failure(ask_ollama):
    assert "out of memory" in ask_ollama(HALF, {"error": "out of memory"}).error.text()
    assert ask_ollama(HALF).error.key == "call_broken"


def test_another_server_is_asked_once_and_its_redirects_are_not_followed(server, run):
    asked = []

    class Redirecting(server.RequestHandlerClass):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(302)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    server.RequestHandlerClass = Redirecting
    model = ServedModel("m", address=server.url, context_window=999)
    calls = [run(model.ask(Request("answer", [HumanMessage("Hi")], 9), [])) for _ in range(2)]
    assert all(call.reply and call.context == 999 for call in calls)
    assert asked == ["/props?model=m", "/api/ps"]

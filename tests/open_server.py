"""A loopback server for what the real ones in the tests cannot show, such as thinking."""

import json
import re
import threading
import time
from contextlib import nullcontext

from memory_strategies import counter_for
from tests.recording_server import Handler, RecordingServer

# Where thinking goes: Ollama's field, llama.cpp's, vLLM's text with no parser, the same with a
# template that has opened the tag itself, OpenAI's count, Gemini's, and a proxy that gives none.
HIDDEN = ["counted", "in the total", "uncounted"]
FORMS = ["reasoning", "reasoning_content", "tags", "closing tag", *HIDDEN]


class OpenServer(RecordingServer):
    """It writes a word for a token, and stops at the request's limit."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = OpenHandler
        self.form, self.thoughts = None, 0  # how it sends thinking, and how many tokens of it
        self.thought = "PONDER "
        self.context, self.overflow = None, "drop"  # or "refuse", as vLLM does
        self.rate, self.markers = 1, 4  # its tokenizer and its template
        self.turnstile, self.pause = nullcontext(), 0
        self.events = None  # if set, the whole of the stream
        self.refusal = lambda body: None  # a status, the body's JSON, and perhaps headers

    def one_at_a_time(self, pause):
        self.turnstile, self.pause = threading.Lock(), pause

    def count(self, messages):
        tokens = sum(counter_for().text(message["content"]) for message in messages)
        return round(tokens * self.rate) + self.markers * len(messages) + 3

    def fitting(self, messages):
        """As Ollama behind a gateway: the system messages, the last, and the newest that fit."""
        for start in range(len(messages)):
            kept = [m for m in messages[:start] if m["role"] == "system"] + messages[start:]
            if not self.context or self.count(kept) <= self.context:
                break
        return kept

    def deltas(self, reply):
        thinking = [self.thought] * self.thoughts
        if self.form in ("tags", "closing tag"):
            opening = ["<th", "ink>\n"] if self.form == "tags" else []
            first = [{"content": text} for text in [*opening, *thinking, "\n</th", "ink>\n\n"]]
        elif self.form in HIDDEN:
            first = [{} for _ in thinking]
        else:
            first = [{"content": "", self.form: text} for text in thinking]
        return first + [{"content": word} for word in re.findall(r"\s*\S+", reply)]


class OpenHandler(Handler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(body)
            number = len(server.requests)
        limit, refusal = body["max_tokens"], server.refusal(body)
        if server.overflow == "refuse" and server.count(body["messages"]) + limit > server.context:
            words = f"This model's maximum context length is {server.context} tokens."
            refusal = 400, {"error": {"message": words}}
        if refusal:
            self.begin(refusal[0], "application/json", *refusal[2:])
            self.wfile.write(json.dumps(refusal[1]).encode())
        elif server.events:
            self.begin(200, "text/event-stream")
            self.wfile.write("".join(f"data: {json.dumps(e)}\n\n" for e in server.events).encode())
        else:
            with server.turnstile:  # a request that waits gets nothing, not even the headers
                self.answer(body, number, limit)

    def answer(self, body, number, limit):
        server = self.server
        messages = server.fitting(body["messages"])
        deltas = server.deltas(server.reply(body | {"messages": messages}, number))
        self.begin(200, "text/event-stream")
        for delta in filter(None, deltas[:limit]):
            self.chunk([{"index": 0, "delta": {"role": "assistant", **delta}}])
            time.sleep(server.pause)
            if server.fault(body) == "hang":
                server.closing.wait(60)
        ending = "length" if len(deltas) > limit else "stop"
        self.chunk([{"index": 0, "delta": {"role": "assistant"}, "finish_reason": ending}])
        usage = {"prompt_tokens": server.count(messages), "completion_tokens": len(deltas[:limit])}
        if server.form == "counted":
            usage["completion_tokens_details"] = {"reasoning_tokens": min(server.thoughts, limit)}
        usage["total_tokens"] = usage["prompt_tokens"] + usage["completion_tokens"]
        if server.form == "in the total":
            usage["completion_tokens"] -= min(server.thoughts, limit)
        if server.form != "uncounted":
            self.chunk([], usage=usage)
        self.wfile.write(b"data: [DONE]\n\n")

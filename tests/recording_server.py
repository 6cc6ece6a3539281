"""An OpenAI-compatible server on loopback that writes down every request that it gets."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INDICATORS = {
    "symptoms": ["fever"],
    "conditions": [],
    "duration": "4 days",
    "medication": ["losartan 50 mg"],
    "allergies": ["penicillin"],
}
TRANSLATION = "She is 58 and allergic to penicillin. Fever of 38.5 for 4 days. Losartan 50 mg. 12."


def usual_reply(body, number):
    last = body["messages"][-1]["content"]
    if last.startswith("Known facts"):
        return '{"facts": []}'
    if "key indicators" in body["messages"][0]["content"]:
        return json.dumps(INDICATORS)
    if "Write only the translation" in last or last.startswith("Text:"):
        return TRANSLATION
    if "follow-up recommendation" in last:
        return "Vuelva a la consulta dentro de tres días si la fiebre continúa."
    if is_summariser(body):
        return f"Summary number {number}."
    return f"Reply number {number}."


def is_summariser(body):
    first = body["messages"][0]["content"]
    return first.startswith(("You keep the summary", "Llevas el resumen"))


class RecordingServer(ThreadingHTTPServer):
    """`fault(body)` may return a status, (status, message or error), "cut", "hang" or "length"."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, delay=0.0):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.keys, self.delay = [], [], delay
        self.startups = 0
        self.usage = {"prompt_tokens": 11, "completion_tokens": 5, "total_tokens": 16}
        self.reply, self.fault = usual_reply, lambda body: None
        self.lock, self.closing = threading.Lock(), threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """A client that hangs up is part of several tests."""


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        server = self.server
        if self.path == "/startup-report":  # it also stands in for ZeroGPU's device service
            server.startups += 1
            self.begin(200, "text/plain")
            return
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(body)
            server.keys.append(self.headers["Authorization"])
            number = len(server.requests)
        fault = server.fault(body) or None
        if isinstance(fault, int | tuple):
            status, message = fault if isinstance(fault, tuple) else (fault, "SERVER ERROR TEXT")
            self.begin(status, "application/json")
            error = message if isinstance(message, dict) else {"message": message}
            self.wfile.write(json.dumps({"error": error}).encode())
            return

        time.sleep(server.delay)
        if not body.get("stream"):
            self.begin(200, "application/json")
            message = {"role": "assistant", "content": server.reply(body, number)}
            choice = {"index": 0, "message": message, "finish_reason": fault or "stop"}
            self.wfile.write(json.dumps({"choices": [choice], "usage": server.usage}).encode())
            return
        self.begin(200, "text/event-stream")
        if fault in ("cut", "hang"):
            self.chunk([{"index": 0, "delta": {"role": "assistant", "content": "HALF A REPLY"}}])
            if fault == "hang":
                server.closing.wait(60)
            return
        text = server.reply(body, number)
        for piece in (text[:5], text[5:]):
            self.chunk([{"index": 0, "delta": {"role": "assistant", "content": piece}}])
        self.chunk([{"index": 0, "delta": {}, "finish_reason": fault or "stop"}])
        if "stream_options" in body:
            self.chunk([], usage=self.server.usage)
        self.wfile.write(b"data: [DONE]\n\n")

    def begin(self, status, kind, headers=None):
        self.send_response(status)
        for name, value in {"Content-Type": kind, **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()

    def chunk(self, choices, **more):
        data = {"id": "1", "object": "chat.completion.chunk", "choices": choices, **more}
        self.wfile.write(f"data: {json.dumps(data)}\n\n".encode())
        self.wfile.flush()

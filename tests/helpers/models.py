"""A scripted model on loopback. It speaks OpenAI's chat completions and Responses, and Anthropic's messages.

with scripted_model(call("add_note", text="Rounds down."), "Done.") as model:
    monkeypatch.setenv(...) for each of model.env

A reply is text, `call(...)`, a list of calls, `failure(status)`, `raw(body)`, `amended(reply, change)`, `HANG`, or a
function from the `Request` to any of those. Queued replies come first; then `default` answers. A function may block:
each has a thread.
"""

import json
import threading
from collections import deque
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

KEY = "sk-scripted-0123456789abcdef"
HANG = object()
"""No answer until the server closes."""


@dataclass
class _Call:
    name: str
    arguments: str


@dataclass
class _Raw:
    status: int
    body: bytes
    content_type: str = "application/json"


@dataclass
class _Amended:
    reply: object
    change: Callable


def amended(reply, change):
    """The reply, after `change` has edited its body in place."""
    return _Amended(reply, change)


def call(name, verbatim=None, /, **arguments):
    """A tool call. `verbatim` is sent as its arguments, be it JSON or not."""
    return _Call(name, json.dumps(arguments) if verbatim is None else verbatim)


def failure(status, message="scripted failure", code=None):
    return _Raw(status, json.dumps({"error": {"message": message, "type": "error", "code": code}}).encode())


def raw(body, content_type="application/json", status=200):
    return _Raw(status, body.encode(), content_type)


@dataclass
class Request:
    path: str
    headers: dict
    """With names in lower case."""
    body: dict

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def text(self):
        """Everything that the model is told."""
        return "\n".join(str(message.get("content") or "") for message in self.messages)

    @property
    def last(self):
        return str(self.messages[-1].get("content") or "")

    @property
    def tool_results(self):
        """Empty in the first request of a turn."""
        return [message["content"] for message in self.messages if message["role"] == "tool"]

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]


class ScriptedModel(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, replies, default, usage):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies = deque(replies)
        self.default = default
        self.usage = usage
        self.requests = []
        self.loaded = []
        """The models that Ollama's /api/ps lists."""
        self.closing = threading.Event()
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = self.origin + "/v1"
        self.env = {"REMORA_MODEL": "scripted", "REMORA_BASE_URL": self.url, "REMORA_API_KEY": KEY}

    def queue(self, *replies):
        self.replies.extend(replies)

    def answer(self, request):
        self.requests.append(request)
        try:
            reply = self.replies.popleft()
        except IndexError:
            reply = self.default
        reply = reply(request) if callable(reply) else reply
        if reply is HANG:
            self.closing.wait()
            return None
        if isinstance(reply, _Raw):
            return reply
        reply, change = (reply.reply, reply.change) if isinstance(reply, _Amended) else (reply, lambda _: None)
        text, calls = (reply, []) if isinstance(reply, str) else (None, reply if isinstance(reply, list) else [reply])
        form = {"messages": _anthropic, "responses": _responses}.get(request.path.split("?")[0].split("/")[-1], _chat)
        body = {"id": uuid4().hex, "model": request.body["model"], **form(text, calls, self.usage)}
        change(body)
        return _Raw(200, json.dumps(body).encode())


def _chat(text, calls, usage):
    message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [{"id": uuid4().hex, "type": "function", "function": vars(each)} for each in calls]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    body = {"object": "chat.completion", "created": 1, "choices": [choice]}
    if usage:
        body["usage"] = {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    return body


def _responses(text, calls, usage):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    said = {"type": "message", "role": "assistant", "content": content}
    output = [{"type": "function_call", "call_id": uuid4().hex, **vars(each)} for each in calls] or [said]
    return {
        "object": "response",
        "created_at": 1,
        "status": "completed",
        "output": [{"id": uuid4().hex, **each} for each in output],
        "usage": {"input_tokens": usage[0], "output_tokens": usage[1], "total_tokens": sum(usage)},
    }


def _anthropic(text, calls, usage):
    used = [{"type": "tool_use", "id": uuid4().hex, "name": c.name, "input": json.loads(c.arguments)} for c in calls]
    return {
        "type": "message",
        "role": "assistant",
        "content": used or [{"type": "text", "text": text}],
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": {"input_tokens": usage[0], "output_tokens": usage[1]},
    }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = self.rfile.read(length := int(self.headers["Content-Length"]))
        if len(sent) < length:
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        if reply := self.server.answer(Request(self.path, headers, json.loads(sent))):
            # The client may have been killed, or have given up.
            with suppress(ConnectionError):
                self.send_response(reply.status)
                self.send_header("Content-Type", reply.content_type)
                self.send_header("Content-Length", str(len(reply.body)))
                self.send_header("Retry-After-Ms", "1")
                self.end_headers()
                self.wfile.write(reply.body)

    def do_GET(self):
        body = json.dumps({"models": self.server.loaded}).encode()
        self.send_response(200 if self.path == "/api/ps" and self.server.loaded else 404)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def scripted_model(*replies, default="Done.", usage=(100, 10)):
    """`usage` is the input and output tokens that each reply reports. With None it reports none."""
    with ScriptedModel(replies, default, usage) as model:
        threading.Thread(target=model.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield model
        finally:
            model.closing.set()
            model.shutdown()

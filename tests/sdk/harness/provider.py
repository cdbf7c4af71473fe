"""A loopback provider that plays a script for each account and knows nothing of dialects."""

import json
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from email import message_from_bytes, policy
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

KEY_PREFIX = "scripted-provider-key-"


def key_of(account):
    return KEY_PREFIX + account


@dataclass
class Call:
    """A request as the provider received it. The `body` of a GET is its query, and a form's
    is each part's bytes by name."""

    account: str
    path: str
    headers: Message
    body: dict
    method: str = "POST"

    @property
    def streams(self):
        return bool(self.body.get("stream")) or "stream" in self.path.lower()


@dataclass
class Json:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Gate:
    """A place where the provider stays silent until the test calls `open`."""

    opened: threading.Event = field(default_factory=threading.Event)

    def open(self):
        self.opened.set()


@dataclass
class Stream:
    """A 200 event stream. With `cut`, the connection closes before the HTTP body is complete."""

    frames: Sequence[str | bytes | Gate]
    cut: bool = False
    content_type: str | None = None

    def __post_init__(self):
        is_binary = any(isinstance(frame, bytes) for frame in self.frames)
        usual = "application/vnd.amazon.eventstream" if is_binary else "text/event-stream"
        self.content_type = self.content_type or usual


@dataclass
class Held:
    """An answer of which not a byte is sent until the gate opens."""

    gate: Gate
    answer: Json | Stream


class Provider:
    def __init__(self, judge=None):
        """`judge` may give a broken rule and a refusal, which then takes the script's place."""
        self.calls = []
        self.broken = []
        self.judge = judge
        self.unscripted = []
        # Standing answers by account and path, such as usage reports, which no script sees.
        self.readings = {}
        self._scripts = {}
        self._gates = []
        self._closing = False
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.open_gates()
        self._server.shutdown()
        self._server.server_close()

    def script(self, account, *answers):
        """Sets an account's answers, or functions from a `Call` to one. The last repeats."""
        with self._lock:
            self._scripts[account] = list(answers)

    @property
    def accounts_called(self):
        return [call.account for call in self.calls]

    def open_gates(self):
        """Ends every silence, present and future, so that nothing outlives the test."""
        with self._lock:
            self._closing = True
            for gate in self._gates:
                gate.open()

    def wait_at(self, gate):
        with self._lock:
            if self._closing:
                return
            self._gates.append(gate)
        gate.opened.wait()

    def answer_to(self, call):
        if reading := self.readings.get((call.account, call.path)):
            return reading
        if self.judge and (verdict := self.judge(call)):
            rule, refusal = verdict
            self.broken.append(rule)
            return refusal
        with self._lock:
            self.calls.append(call)
            script = self._scripts.get(call.account)
            if not script:
                self.unscripted.append(call)
                return Json({"error": {"message": "this account has no script"}}, 500)
            answer = script.pop(0) if len(script) > 1 else script[0]
        return answer(call) if callable(answer) else answer


def _parts(content_type, sent):
    whole = f"content-type: {content_type}\r\n\r\n".encode() + sent
    form = message_from_bytes(whole, policy=policy.HTTP)
    assert not form.defects
    return {
        part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
        for part in form.iter_parts()
    }


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # The gateway hangs up on answers that it has given up on.
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_POST(self):
        sent = self.rfile.read(int(self.headers["content-length"]))
        match self.headers.get_content_type():
            case "application/x-www-form-urlencoded":
                body = dict(parse_qsl(sent.decode()))
            case "multipart/form-data":
                body = _parts(self.headers["content-type"], sent)
            case _:
                body = json.loads(sent or "{}")
        self._send(self.server.provider.answer_to(self._call(body)))

    def do_GET(self):
        query = dict(parse_qsl(urlsplit(self.path).query))
        self._send(self.server.provider.answer_to(self._call(query)))

    def do_DELETE(self):
        self.do_GET()

    def _call(self, body):
        bearer = self.headers.get("authorization", "").removeprefix("Bearer ")
        key = self.headers["x-api-key"] or self.headers["x-goog-api-key"] or bearer
        account = key.removeprefix(KEY_PREFIX)
        return Call(account, unquote(urlsplit(self.path).path), self.headers, body, self.command)

    def _send(self, answer):
        match answer:
            case Held(gate, later):
                self.server.provider.wait_at(gate)
                self._send(later)
            case Json(body, status, headers):
                payload = json.dumps(body).encode()
                own = {"content-type": "application/json", "content-length": len(payload)}
                self._send_head(status, own | headers)
                self.wfile.write(payload)
            case Stream(frames, cut, content_type):
                self._send_stream(frames, cut, content_type)
            case _:
                raise TypeError(f"not an answer: {answer!r}")

    def _send_head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _send_stream(self, frames, cut, content_type):
        self._send_head(200, {"content-type": content_type, "transfer-encoding": "chunked"})
        for frame in frames:
            if isinstance(frame, Gate):
                self.server.provider.wait_at(frame)
            else:
                self._send_chunk(frame if isinstance(frame, bytes) else frame.encode())
        if cut:
            self.close_connection = True
        else:
            self._send_chunk(b"")

    def _send_chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

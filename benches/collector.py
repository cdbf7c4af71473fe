"""An OTLP collector that only counts the requests whose traces reach it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


class Collector(ThreadingHTTPServer):
    traces = 0

    def wait_for(self, traces: int) -> None:
        """A dropped span would make tracing look cheaper than it is."""
        deadline = time.monotonic() + 10
        while self.traces < traces:
            if time.monotonic() > deadline:
                raise RuntimeError(f"only {self.traces} of {traces} traces were exported")
            time.sleep(0.05)


class Export(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Collector

    def do_POST(self) -> None:
        batch = self.rfile.read(int(self.headers["content-length"]))
        self.server.traces += batch.count(b"brama.request_id")
        self.send_response_only(200)
        self.send_header("content-length", "0")
        self.end_headers()


@contextmanager
def collector() -> Iterator[Collector]:
    with Collector(("127.0.0.1", 0), Export) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()

"""Memory when requests fill `max_buffered`, and how the cost of parallel tool calls grows."""

import argparse
import http.client
import json
import statistics
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import load
import servers
from scripted import Scripted, scripted_provider

MAX_BUFFERED_KIB = 2**20
CALL_COUNTS = (5_000, 50_000)


def post(port: int, path: str, body: bytes, encoding: str = "identity") -> int:
    headers = {"authorization": f"Bearer {servers.KEY}", "content-encoding": encoding}
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        # A refusal may come, and close the connection, while the body is still being sent.
        with suppress(ConnectionError):
            connection.request("POST", path, body, headers)
        answer = connection.getresponse()
        answer.read()
        return answer.status


def peak(
    server: servers.Server, provider: Scripted, count: int, path: str, body: bytes, encoding: str
) -> str:
    """The provider holds every call until each request has reached it or has been refused."""

    def send(_: int) -> int:
        try:
            return post(server.port, path, body, encoding)
        finally:
            if not provider.may_answer.is_set():
                provider.received.release()

    provider.may_answer.clear()
    with ThreadPoolExecutor(count) as callers:
        statuses = callers.map(send, range(count))
        for _ in range(count):
            provider.received.acquire()
        provider.may_answer.set()
        seen = Counter(statuses)
    kib = server.resident_kib("VmHWM")
    return f"{kib / 1024:,.0f} MiB, {kib / MAX_BUFFERED_KIB:.2f} times; statuses {dict(seen)}"


def calls_in_history(count: int) -> bytes:
    ids = [f"call_{n}" for n in range(count)]
    calls = [{"type": "tool_use", "id": id, "name": "f", "input": {"n": 1}} for id in ids]
    results = [{"type": "tool_result", "tool_use_id": id, "content": "ok"} for id in ids]
    turns = [("user", "Hi"), ("assistant", calls), ("user", results)]
    messages = [{"role": role, "content": content} for role, content in turns]
    return json.dumps({"model": "p/m", "max_tokens": 9, "messages": messages}).encode()


def calls_in_stream(count: int) -> bytes:
    function = {"name": "f", "arguments": '{"n": 1}'}
    calls = ({"index": n, "id": f"call_{n}", "function": function} for n in range(count))
    choices: list[object] = [{"delta": {"tool_calls": [call]}} for call in calls]
    choices.append({"delta": {}, "finish_reason": "tool_calls"})
    events = [json.dumps({"id": "c", "choices": [choice]}) for choice in choices]
    return "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]).encode()


def cpu_ms(server: servers.Server, body: bytes) -> float:
    def once() -> float:
        before = server.cpu_seconds()
        if (status := post(server.port, "/v1/messages", body)) != 200:
            raise RuntimeError(f"HTTP {status}")
        return (server.cpu_seconds() - before) * 1000

    return statistics.median(once() for _ in range(5))


def growth(binary: Path, folder: Path) -> None:
    with (
        scripted_provider() as provider,
        servers.brama(binary, folder, provider.server_port) as server,
    ):
        history = [cpu_ms(server, calls_in_history(count)) for count in CALL_COUNTS]
        stream = []
        for count in CALL_COUNTS:
            provider.answer = calls_in_stream(count)
            stream.append(cpu_ms(server, load.small_request(stream=True, max_tokens=9)))
    for name, (few, many) in {"a history": history, "a streamed answer": stream}.items():
        print(f"Tool calls in {name}: {few:.0f} ms, then {many:.0f} ms; {many / few:.1f} times.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--brama", type=Path, default=Path("target/dist/brama"))
    binary = parser.parse_args().brama.resolve()
    inflating = subprocess.check_output(["zstd", "--long=26"], input=load.agent_request(20_000))
    crowds = {
        "206 translated 5 MB requests": (
            206,
            "/v1/messages",
            load.agent_request(1_750, "messages"),
            "identity",
        ),
        "40 zstd bodies that inflate to 58 MB": (40, "/v1/chat/completions", inflating, "zstd"),
        "40 translated requests of many tiny parts": (
            40,
            "/v1/messages",
            load.tiny_parts(490_000, 25_000_000),
            "identity",
        ),
    }
    with tempfile.TemporaryDirectory() as name:
        for title, crowd in crowds.items():
            with (
                scripted_provider() as provider,
                servers.brama(binary, Path(name), provider.server_port, cores="0,1") as server,
            ):
                print(f"{title}: {peak(server, provider, *crowd)}", flush=True)
        growth(binary, Path(name))


if __name__ == "__main__":
    main()

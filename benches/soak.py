"""A long run of mixed requests, to see memory and descriptors level off."""

import argparse
import asyncio
import random
import re
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import servers
import streams
from load import agent_request, small_request

CALLERS = 32
UPLOAD = (
    b'--b\r\nContent-Disposition: form-data; name="purpose"\r\n\r\nuser_data\r\n'
    b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.txt"\r\n\r\n'
    b"A note\r\n--b--\r\n"
)


def more_config(provider: int) -> str:
    """A provider that stores things, and a budget for the client's team."""
    return f"""
        providers.o = {{ profile = "openai", base_url = "http://127.0.0.1:{provider}/v1" }}
        accounts.o0 = {{ provider = "o", api_key.env = "KEY" }}
        models."o/m".price = {{ input = 1, output = 5 }}
        teams.bench.token_budget = 1_000_000_000_000
    """


async def ask(connection: streams.Connection, request: bytes) -> int:
    reader, writer = connection
    writer.write(request)
    head = await reader.readuntil(b"\r\n\r\n")
    if length := re.search(rb"content-length: (\d+)", head):
        await reader.readexactly(int(length[1]))
    else:
        await reader.readuntil(streams.LAST_CHUNK)
    if b"connection: close" in head:
        writer.close()
    return int(head[9:12])


async def mixed_caller(port: int, count: int, chance: random.Random, seen: Counter[str]) -> None:
    kinds = {
        "buffered": (50, small_request(), "/v1/chat/completions"),
        "streamed": (25, small_request(stream=True, user="1:0"), "/v1/chat/completions"),
        "translated": (8, small_request(max_tokens=9), "/v1/messages"),
        "from Gemini": (
            4,
            b'{"contents": [{"parts": [{"text": "Hi"}]}]}',
            "/v1beta/models/p/m:generateContent",
        ),
        "from Responses": (4, b'{"model": "p/m", "input": "Hi"}', "/v1/responses"),
        "stored": (4, b'{"model": "o/m", "input": "Hi"}', "/v1/responses"),
        "upload": (0.1, UPLOAD, "/v1/files"),
        "large": (0.5, agent_request(), "/v1/chat/completions"),
        "bad request": (3, small_request(user="400"), "/v1/chat/completions"),
        "outage": (1, small_request(user="503"), "/v1/chat/completions"),
        "malformed": (2, b"{", "/v1/chat/completions"),
        "aborted": (10, small_request(stream=True, user="2:50"), "/v1/chat/completions"),
        "slow reader": (0.02, small_request(stream=True, user="3000:0"), "/v1/chat/completions"),
    }
    weights = [weight for weight, _, _ in kinds.values()]
    connect = partial(asyncio.open_connection, "127.0.0.1", port, limit=2**22)
    connection = await connect()
    for kind in chance.choices(list(kinds), weights, k=count):
        _, body, path = kinds[kind]
        request = streams.post(body, path, f"session_id: {chance.getrandbits(64)}\r\n")
        if kind in ("aborted", "slow reader"):
            _, writer = await streams.begin(port, request)
            asyncio.get_running_loop().call_later(0 if kind == "aborted" else 5, writer.close)
            seen[kind] += 1
        else:
            if connection[1].is_closing():
                connection = await connect()
            seen[f"{kind} {await ask(connection, request)}"] += 1
    connection[1].close()


async def soak(server: servers.Server, requests: int) -> None:
    seen: Counter[str] = Counter()
    print("| requests | resident MiB | descriptors |\n|---|---|---|")
    for tenth in range(10):
        chances = [random.Random(tenth * CALLERS + n) for n in range(CALLERS)]
        share = requests // 10 // CALLERS
        await asyncio.gather(
            *(mixed_caller(server.port, share, chance, seen) for chance in chances)
        )
        print(
            f"| {seen.total():,} | {server.resident_kib() / 1024:.1f} | {server.descriptors()} |",
            flush=True,
        )
    print(dict(seen))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1_000_000, help="requests")
    parser.add_argument("--brama", type=Path, default=Path("target/dist/brama"))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, streams.streaming_provider(Path(name)) as provider:
        dead = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{servers.free_port()}"}
        more = more_config(provider.port)
        with servers.brama(
            args.brama, Path(name), provider.port, env=dead, cores="0,1", more=more
        ) as server:
            asyncio.run(soak(server, args.count))


if __name__ == "__main__":
    main()

"""Long runs against the release binary: a soak, repeated `kill -9`, and a full disk."""

import argparse
import asyncio
import json
import random
import re
import subprocess
import tempfile
import time
import urllib.request
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import servers
import streams
from load import agent_request, small_request

CALLERS = 32


async def ask(connection: streams.Connection, request: bytes) -> int:
    reader, writer = connection
    writer.write(request)
    head = await reader.readuntil(b"\r\n\r\n")
    if length := re.search(rb"content-length: (\d+)", head):
        await reader.readexactly(int(length[1]))
    else:
        await reader.readuntil(streams.LAST_CHUNK)
    return int(head[9:12])


async def mixed_caller(port: int, count: int, chance: random.Random, seen: Counter[str]) -> None:
    kinds = {
        "buffered": (50, small_request(), "/v1/chat/completions"),
        "streamed": (25, small_request(stream=True, user="1:0"), "/v1/chat/completions"),
        "translated": (8, small_request(max_tokens=9), "/v1/messages"),
        "large": (0.5, agent_request(), "/v1/chat/completions"),
        "bad request": (3, small_request(user="400"), "/v1/chat/completions"),
        "outage": (1, small_request(user="503"), "/v1/chat/completions"),
        "malformed": (2, b"{", "/v1/chat/completions"),
        "aborted": (10, small_request(stream=True, user="2:50"), "/v1/chat/completions"),
        "slow reader": (0.02, small_request(stream=True, user="3000:0"), "/v1/chat/completions"),
    }
    weights = [weight for weight, _, _ in kinds.values()]
    connection = await asyncio.open_connection("127.0.0.1", port, limit=2**22)
    for kind in chance.choices(list(kinds), weights, k=count):
        _, body, path = kinds[kind]
        request = streams.post(body, path, f"session_id: {chance.getrandbits(64)}\r\n")
        if kind in ("aborted", "slow reader"):
            _, writer = await streams.begin(port, request)
            asyncio.get_running_loop().call_later(0 if kind == "aborted" else 5, writer.close)
            seen[kind] += 1
        else:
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


def admin(server: servers.Server, path: str, body: Any = None) -> Any:
    headers = {"Authorization": f"Bearer admin-{servers.KEY}"}
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(f"http://127.0.0.1:{server.port}{path}", data, headers)
    with urllib.request.urlopen(request) as answer:
        return json.load(answer)


async def acknowledge(server: servers.Server, name: str) -> set[str]:
    """Causes a block and makes an edit. Returns those that the gateway has vouched for."""
    connection = await asyncio.open_connection("127.0.0.1", server.port)
    limited = small_request(user="429").replace(b'"p/m"', f'"p/{name}"'.encode())
    told = {f"block {name}"} if await ask(connection, streams.post(limited)) == 429 else set()
    connection[1].close()
    with suppress(OSError):
        await asyncio.to_thread(admin, server, "/v1/admin/keys", {"name": name})
        told.add(f"key {name}")
    return told


def stored(server: servers.Server) -> set[str]:
    accounts = admin(server, "/v1/subscription-pool")["subscriptions"]
    blocked = set.intersection(*({b["model"] for b in one["blocks"]} for one in accounts))
    keys = {f"key {key['name']}" for key in admin(server, "/v1/admin/keys")["keys"]}
    return keys | {f"block {model}" for model in blocked}


async def kill_under_load(server: servers.Server, nth: int) -> set[str]:
    chance = random.Random(nth)
    callers = [
        asyncio.create_task(mixed_caller(server.port, 5000, chance, Counter())) for _ in range(8)
    ]
    await asyncio.sleep(chance.uniform(0, 0.2))
    told = await acknowledge(server, f"n{nth}")
    server.process.kill()
    await asyncio.gather(*callers, return_exceptions=True)
    return told


def kills(binary: Path, folder: Path, provider: int, times: int) -> None:
    told: set[str] = set()
    for nth in range(times + 1):
        with servers.brama(binary, folder, provider, state=folder / "state") as server:
            if lost := told - stored(server):
                raise SystemExit(f"lost after kill {nth}: {lost}")
            if nth < times:
                told |= asyncio.run(kill_under_load(server, nth))
    print(f"{times} kills under load: all {len(told)} acknowledged blocks and edits survived")


def full_disk(binary: Path, folder: Path, provider: int) -> None:
    """Needs root, for a small tmpfs."""
    disk = folder / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk], check=True)
    try:
        with servers.brama(binary, folder, provider, state=disk / "state") as server:
            with suppress(OSError):
                (disk / "filler").write_bytes(bytes(4 << 20))
            told = asyncio.run(acknowledge(server, "while-full"))
            print(f"on a full disk: {admin(server, '/readyz')['ledger']}, acknowledged {told}")
            (disk / "filler").unlink()
            deadline = time.monotonic() + 10
            while admin(server, "/readyz")["ledger"] != "ok" and time.monotonic() < deadline:
                time.sleep(0.05)
        with servers.brama(binary, folder, provider, state=disk / "state") as server:
            print(f"lost after room was made and a kill: {told - stored(server) or 'nothing'}")
    finally:
        subprocess.run(["umount", disk], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", choices=("soak", "kills", "full-disk"))
    parser.add_argument("--count", type=int, help="default: 1,000,000 requests, or 100 kills")
    parser.add_argument("--brama", type=Path, default=Path("target/release/brama"))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, streams.streaming_provider(Path(name)) as provider:
        folder = Path(name)
        if args.run == "kills":
            kills(args.brama, folder, provider.port, args.count or 100)
        elif args.run == "full-disk":
            full_disk(args.brama, folder, provider.port)
        else:
            dead = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{servers.free_port()}"}
            with servers.brama(args.brama, folder, provider.port, env=dead, cores="0,1") as server:
                asyncio.run(soak(server, args.count or 1_000_000))


if __name__ == "__main__":
    main()

"""What one caller costs the others: with huge translated requests, and with a storm of refusals."""

import argparse
import http.client
import json
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import load
import servers

HUGE_ROUNDS = 19_300
REPEATS = 5
STORM_SECONDS = 5


def post(port: int, path: str, body: bytes) -> float:
    """The seconds until a whole answer."""
    connection = http.client.HTTPConnection("127.0.0.1", port)
    began = time.monotonic()
    connection.request("POST", path, body, {"authorization": f"Bearer {servers.KEY}"})
    answer = connection.getresponse()
    text = answer.read()
    connection.close()
    if answer.status != 200:
        raise RuntimeError(f"HTTP {answer.status}: {text!r}")
    return time.monotonic() - began


def post_file(port: int, body: Path) -> float:
    return post(port, "/v1/messages", body.read_bytes())


def longest_delay(port: int, huge: Path) -> float:
    """Of small requests, sent one after another for as long as two huge ones run."""
    small, longest = load.small_request(), 0.0
    with ProcessPoolExecutor(2) as callers:
        running = [callers.submit(post_file, port, huge) for _ in range(2)]
        while not all(each.done() for each in running):
            longest = max(longest, post(port, "/v1/chat/completions", small))
            time.sleep(0.005)
        for each in running:
            each.result()
    return longest


def storm(server: servers.Server, folder: Path) -> str:
    (folder / "refused.lua").write_text(f"""
        wrk.method = "POST"
        wrk.body = '{{"model": "nowhere/m"}}'
        wrk.headers["Authorization"] = "Bearer {servers.KEY}"
    """)
    log = folder / f"{server.port}.log"
    before = log.stat().st_size
    url = f"http://127.0.0.1:{server.port}/v1/chat/completions"
    options = ["-t1", "-c32", f"-d{STORM_SECONDS}s", "-s", str(folder / "refused.lua")]
    subprocess.run(["wrk", *options, url], check=True, capture_output=True)
    # The last count comes up to a second later.
    time.sleep(2)
    written = log.read_bytes()[before:]
    lines = [json.loads(line) for line in written.splitlines()]
    refusals = sum(
        line.get("lines", 1)
        for line in lines
        if line["event"] in ("dispatch_refused", "log_lines_left_out")
    )
    rate = len(written) / STORM_SECONDS / 2**20
    return f"{refusals // STORM_SECONDS:,} refusals a second wrote {rate:.2f} MiB of log a second."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--brama", type=Path, default=Path("target/dist/brama"))
    binary = parser.parse_args().brama.resolve()
    with tempfile.TemporaryDirectory() as name, servers.fixed_provider(Path(name)) as provider:
        folder, huge = Path(name), Path(name, "huge.json")
        shapes = {
            "an agent's history": load.agent_request(HUGE_ROUNDS, "messages"),
            "tiny parts": load.tiny_parts(400_000, 57_000_000),
        }
        with servers.brama(binary, folder, provider.port, cores="0,1") as server:
            for shape, body in shapes.items():
                huge.write_bytes(body)
                delays = [longest_delay(server.port, huge) * 1000 for _ in range(REPEATS)]
                print(
                    f"Beside two {len(body) / 1e6:.0f} MB translations of {shape}, the slowest "
                    f"small request took {statistics.median(delays):.0f} ms "
                    f"({min(delays):.0f} to {max(delays):.0f})."
                )
            print(storm(server, folder))


if __name__ == "__main__":
    main()

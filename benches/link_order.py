"""Lists the functions that a gateway runs, for deploy/link/build.rs.

Run it with the `dist` binary before a release, and then build again. It needs valgrind.
"""

import asyncio
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import compare
import load
import servers
import streams

LISTS = Path(__file__).resolve().parents[1] / "deploy/link"
# Long enough for the ledger's first writes and the first expiry.
SETTLE_SECONDS = 3
STREAMS = 400
CALL = re.compile(r"^cfn=([^'\s]+).*\ncalls=(\d+)", re.MULTILINE)


def under_callgrind(binary: Path, folder: Path) -> Path:
    wrapper = folder / "callgrind"
    options = f"--demangle=no --compress-strings=no --callgrind-out-file={folder}/profile"
    command = f"valgrind -q --tool=callgrind {options} {shlex.quote(str(binary))}"
    wrapper.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    wrapper.chmod(0o755)
    return wrapper


def calls(server: servers.Server, folder: Path) -> Counter[str]:
    """How often each function was called since this was last asked."""
    subprocess.run(["callgrind_control", "-d", str(server.process.pid)], check=True)
    [profile] = folder.glob("profile.*")
    counts: Counter[str] = Counter()
    for name, count in CALL.findall(profile.read_text()):
        counts[name] += int(count)
    profile.unlink()
    return counts


def usual(counts: Counter[str], requests: int) -> set[str]:
    return {name for name, count in counts.items() if count > requests / 4}


def for_whole_answers(binary: Path, folder: Path) -> tuple[set[str], set[str]]:
    """All that runs up to the first answers, and what runs for most requests after them."""
    with (
        servers.fixed_provider(folder) as provider,
        servers.brama(binary, folder, provider.port) as server,
    ):
        compare.ask_once(server)
        load.micros_per_request(server, folder, load.agent_request(), 2)
        time.sleep(SETTLE_SECONDS)
        at_start, server.served = set(calls(server, folder)), 0
        load.micros_per_request(server, folder, load.small_request(), 5)
        return at_start, usual(calls(server, folder), server.served)


def for_streams(binary: Path, folder: Path) -> set[str]:
    """What runs for most streams from a provider on HTTPS."""
    with (
        streams.streaming_provider(folder) as provider,
        servers.tls_front(folder, provider.port) as front,
        servers.brama(binary, folder, front.port, tls=True) as server,
    ):
        asyncio.run(streams.micros_to_first_token([server.port], 1))
        calls(server, folder)
        asyncio.run(streams.micros_to_first_token([server.port], STREAMS))
        return usual(calls(server, folder), STREAMS)


def write(file: str, names: Iterable[str]) -> None:
    (LISTS / file).write_text("".join(f"{name}\n" for name in sorted(set(names))))


def main() -> None:
    binary = Path(sys.argv[1]).resolve()
    own = set(subprocess.check_output(["nm", "--defined-only", "-j", binary], text=True).split())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        wrapper = under_callgrind(binary, folder)
        at_start, usually = for_whole_answers(wrapper, folder)
        usually |= for_streams(wrapper, folder)
    # A Rust name ends in a hash, which tells the copies of a generic function apart. It changes
    # with the compiler and with Cargo.lock. The linker may add a number after it.
    write("request-functions.txt", (re.sub(r"(17h\w{16}E).*", r"\1*", it) for it in usually & own))
    write("startup-functions.txt", (re.sub(r"17h\w{16}E.*", "17h*", it) for it in at_start & own))


if __name__ == "__main__":
    main()

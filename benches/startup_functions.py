"""Lists the functions that a gateway runs up to its first answers, for deploy/link/build.rs.

Run it with the `dist` binary when idle memory has grown, and then build again. It needs valgrind.
"""

import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import compare
import load
import servers

LIST = Path(__file__).resolve().parents[1] / "deploy/link/startup-functions.txt"
# Long enough for the ledger's first writes and the first expiry.
SETTLE_SECONDS = 3


def functions_run(binary: Path, folder: Path) -> set[str]:
    profile, wrapper = folder / "profile", folder / "callgrind"
    options = f"--demangle=no --compress-strings=no --callgrind-out-file={profile}"
    command = f"valgrind -q --tool=callgrind {options} {shlex.quote(str(binary))}"
    wrapper.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    wrapper.chmod(0o755)
    with (
        servers.fixed_provider(folder) as provider,
        servers.brama(wrapper, folder, provider.port) as server,
    ):
        compare.ask_once(server)
        load.micros_per_request(server, folder, load.agent_request(), 1, "/v1/chat/completions")
        time.sleep(SETTLE_SECONDS)
        subprocess.run(["callgrind_control", "-d", str(server.process.pid)], check=True)
    return set(re.findall(r"^fn=(\S+)$", (folder / "profile.1").read_text(), re.MULTILINE))


def main() -> None:
    binary = Path(sys.argv[1]).resolve()
    own = subprocess.check_output(["nm", "--defined-only", "-j", binary], text=True).split()
    with tempfile.TemporaryDirectory() as folder:
        names = functions_run(binary, Path(folder)).intersection(own)
    # A name ends in a hash that changes with each build.
    patterns = {re.sub(r"17h[0-9a-f]{16}E.*", "17h*", name) for name in names}
    LIST.write_text("".join(f"{pattern}\n" for pattern in sorted(patterns)))


if __name__ == "__main__":
    main()

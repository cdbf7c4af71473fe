"""Plays incidents to agents on the official SDKs: directly, through LiteLLM and through Brama."""

import argparse
import logging
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import Manager
from pathlib import Path

from agent_bench import report
from agent_bench.gateways import WAYS, Binaries
from agent_bench.incidents import INCIDENTS
from agent_bench.run import LOG, Run, play


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--incident", choices=INCIDENTS, action="append", help="default: all")
    parser.add_argument("--way", choices=WAYS, action="append", help="default: all")
    parser.add_argument("--brama", type=Path, default=Path("target/dist/brama"))
    parser.add_argument("--litellm", type=Path, default=Path("target/bench-litellm/bin/litellm"))
    parser.add_argument("--failures", action="store_true", help="say why each task failed")
    args = parser.parse_args()
    if args.failures:
        LOG.setLevel(logging.INFO)
        LOG.addHandler(logging.StreamHandler())
    binaries = Binaries(args.brama.absolute(), args.litellm.absolute())
    ways = args.way or WAYS
    rows = []
    print(report.heading(ways))
    # A row's ways run side by side, each with its own agents and providers.
    with Manager() as manager, ProcessPoolExecutor(len(ways)) as processes:
        together = partial(play, start=manager.Barrier(len(ways)))
        for name in args.incident or INCIDENTS:
            for accounts in INCIDENTS[name].pool_sizes:
                runs = [Run(name, accounts, way, args.seed, binaries) for way in ways]
                results = dict(zip(ways, processes.map(together, runs), strict=True))
                rows.append(report.Row(INCIDENTS[name].title, accounts, results))
                print(rows[-1].line(), flush=True)
    print(report.summary(rows))


if __name__ == "__main__":
    main()

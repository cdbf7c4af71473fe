"""One incident, played to one fleet of agents."""

import logging
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from http.server import ThreadingHTTPServer
from pathlib import Path

from harness.provider import Provider

from . import gateways, script
from .incidents import INCIDENTS, Incident
from .loops import LOOPS, Loop, connect
from .providers import Bill, Providers

# No SDK repeats a stream that has begun, so agents such as Codex do that themselves.
STREAM_RETRIES = 2
MAX_START = 180
LOG = logging.getLogger("failures")
ThreadingHTTPServer.request_queue_size = 128


@dataclass(frozen=True)
class Run:
    incident: str
    accounts: int
    way: str
    seed: int
    binaries: gateways.Binaries


@dataclass(frozen=True)
class Outcome:
    # Beyond the script's own time; `None` for a task that failed.
    seconds_lost: float | None = None
    took_broken_answer: bool = False
    # An account was working when it failed, or it finished.
    was_possible: bool = True


@dataclass(frozen=True)
class Result:
    """Both lists are by task."""

    outcomes: list[Outcome]
    bills: list[Bill]


def take_turn(loop: Loop) -> script.Reply:
    for _ in range(STREAM_RETRIES):
        output = threading.Event()
        try:
            return loop.turn(output.set)
        except Exception:
            if not output.is_set():
                raise
    return loop.turn(lambda: None)


def work(task: int, loop: Loop, providers: Providers) -> Outcome:
    began = time.monotonic()
    for turn in range(script.TURNS):
        try:
            reply = take_turn(loop)
        except Exception as error:
            LOG.info("task %d failed at %.1f s: %.300r", task, providers.now(), error)
            vendor = script.vendor_of(task)
            return Outcome(was_possible=providers.could_serve(vendor, providers.now()))
        if reply != script.reply(task, turn):
            return Outcome(took_broken_answer=True)
        if reply.paths:
            loop.give(script.tool_result(turn))
    return Outcome(time.monotonic() - began - script.TURNS * script.WHOLE_ANSWER)


def play(run: Run, start: threading.Barrier) -> Result:
    """`start` holds the ways until all are ready, so that none runs beside LiteLLM's start."""
    incident = INCIDENTS[run.incident]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(Provider())
        setup = gateways.Setup(incident, run.accounts, server.url, folder, run.binaries)
        Providers(server, Incident(""), run.accounts, run.seed)
        way = stack.enter_context(gateways.opened(run.way, setup))

        def new_loop(task: int) -> Loop:
            vendor, (url, key, model) = script.vendor_of(task), way.address(task)
            client = stack.enter_context(connect(vendor, url, key, task))
            return LOOPS[vendor](client, model, script.prompt(task))

        # Python loads much of its code at first use, which would count as time lost.
        for task in range(script.TASKS, script.TASKS + len(script.VENDORS)):
            new_loop(task).turn(lambda: None)
        loops = [new_loop(task) for task in range(script.TASKS)]
        start.wait(MAX_START)
        providers = Providers(server, incident, run.accounts, run.seed)
        providers.began = time.monotonic()

        def agent(task: int) -> Outcome:
            time.sleep(task * script.BETWEEN_TASKS)
            return work(task, loops[task], providers)

        def kill() -> None:
            if incident.kill_at:
                time.sleep(incident.kill_at)
                way.kill_and_restart()

        with ThreadPoolExecutor(script.TASKS + 1) as threads:
            killing = threads.submit(kill)
            outcomes = list(threads.map(agent, range(script.TASKS)))
            killing.result()
        return Result(outcomes, [providers.bill(task) for task in range(script.TASKS)])

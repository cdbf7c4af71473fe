"""The vendors' accounts: they meet the incident, keep a cache, and note what they bill."""

import json
import random
import re
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from harness.provider import Gate, Held, Json, Stream
from harness.turns import ToolCall, Turn
from harness.vendors import VENDORS

from . import script
from .cache import PromptCache
from .incidents import Fault, Incident, Moment
from .refusals import error_event, refusal


@dataclass
class Account:
    vendor: str
    number: int
    rules: Any
    cache: PromptCache
    # When it served each call.
    served: list[float] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.vendor}{self.number}"


@dataclass(frozen=True)
class Bill:
    paid_twice: int
    cached_bytes: int
    prompt_bytes: int


def opening_after(seconds: float) -> Any:
    gate = Gate()
    timer = threading.Timer(seconds, gate.open)
    timer.daemon = True
    timer.start()
    return gate


class Providers:
    def __init__(self, server: Any, incident: Incident, size: int, seed: int) -> None:
        self.incident, self.size, self.seed = incident, size, seed
        self.began = float("inf")
        self.lock = threading.Lock()
        # Both by task and turn.
        self.asked: Counter[tuple[int, int]] = Counter()
        self.billed: Counter[tuple[int, int]] = Counter()
        # Both by task.
        self.cached_bytes: Counter[int] = Counter()
        self.prompt_bytes: Counter[int] = Counter()
        self.accounts = []
        for vendor, model in script.MODELS.items():
            shared = VENDORS[vendor](model)
            for number in range(size):
                # Only the account that sealed OpenAI's reasoning can read it.
                rules = VENDORS[vendor](model) if vendor == "openai" else shared
                account = Account(vendor, number, rules, PromptCache(vendor == "anthropic"))
                if vendor == "openai":
                    rules.profile = account.name
                server.script(account.name, partial(self.answer, account))
                self.accounts.append(account)

    def now(self) -> float:
        return time.monotonic() - self.began

    def bill(self, task: int) -> Bill:
        repeats = (calls - 1 for (own, _), calls in self.billed.items() if own == task)
        return Bill(sum(repeats), self.cached_bytes[task], self.prompt_bytes[task])

    def could_serve(self, vendor: str, at: float) -> bool:
        vendors = {vendor, script.FALLBACKS[vendor]} if self.incident.has_fallbacks else {vendor}
        accounts = [account for account in self.accounts if account.vendor in vendors]
        return any(not self.state(account, at) for account in accounts)

    def state(self, account: Account, at: float) -> Fault | None:
        if window := self.incident.window:
            start = at - at % window.seconds
            used = sum(start <= served <= at for served in account.served)
            return Fault.WINDOW if used >= window.calls[self.size][account.number] else None
        return self.incident.lasting(Moment(account.vendor, account.number, self.size, at))

    def answer(self, account: Account, call: Any) -> Any:
        with self.lock:
            at = max(self.now(), 0)
            fault = self.state(account, at)
            if call.method == "GET":
                return self.reading(account, call.path, fault)
            written = json.dumps(call.body)
            [task] = {int(number) for number in re.findall(r"task-(\d+)", written)}
            turn = len(set(re.findall(r"result-\d+", written)))
            if fault is Fault.HANG:
                self.billed[task, turn] += 1
                return Held(Gate(), Json({}, 500))
            # A turn's nth call meets the same mishap, whichever way it comes.
            self.asked[task, turn] += 1
            draw = random.Random(f"{self.seed} {task} {turn} {self.asked[task, turn]}")
            fault = fault or self.incident.mishap(draw)
            if fault in (Fault.BARE_429, Fault.DRY, Fault.REVOKED, Fault.OUTAGE):
                return refusal(account.vendor, fault)
            if fault is Fault.WINDOW and (window := self.incident.window):
                return refusal(account.vendor, fault, window.seconds - at % window.seconds)
            answer = self.play(account, call, script.reply(task, turn))
            if not isinstance(answer, Stream):
                return answer
            if fault is not Fault.ERROR_EVENT:
                account.served.append(at)
                self.billed[task, turn] += 1
                cached, size = account.cache.read(call.body)
                self.cached_bytes[task] += cached
                self.prompt_bytes[task] += size
            return paced(account.vendor, answer.frames, fault, draw)

    def reading(self, account: Account, path: str, fault: Fault | None) -> Any:
        """The free calls: a list of models, and DeepSeek's balance."""
        if fault is Fault.REVOKED:
            return refusal(account.vendor, fault)
        if path.endswith("/balance"):
            left = {"currency": "USD", "total_balance": "0.00" if fault is Fault.DRY else "9.00"}
            return Json({"is_available": fault is not Fault.DRY, "balance_infos": [left]})
        return Json({"data": [{"id": account.rules.model}], "has_more": False})

    def play(self, account: Account, call: Any, reply: script.Reply) -> Any:
        """A request that breaks one of the vendor's rules gets its refusal."""
        rules = account.rules
        calls = [ToolCall(rules.new_call_id(), script.TOOL, {"path": it}) for it in reply.paths]
        rules.turns = [Turn(reply.text, calls, "One more step.")]
        return rules.answer_to(call)


def paced(vendor: str, frames: list[str], fault: Fault | None, draw: random.Random) -> Any:
    opening, output = frames[:1], frames[1:]
    first = next(at for at, frame in enumerate(output) if "I will" in frame or "The cha" in frame)
    # Somewhere in the text or the tool call, and before any event that ends the answer.
    last = max(at for at, frame in enumerate(output) if re.search(r'"(delta|arguments)"', frame))
    middle = draw.randint(first + 1, max(first + 1, last - 4))
    begun = [*opening, opening_after(script.FIRST_OUTPUT)]
    most = [*begun, *output[:middle], opening_after(script.WHOLE_ANSWER)]
    match fault:
        case Fault.ERROR_EVENT:
            return Stream([*begun, error_event(vendor)])
        case Fault.CUT_BEFORE_OUTPUT:
            return Stream(begun, cut=True)
        case Fault.CUT | Fault.EARLY_END:
            return Stream(most, cut=fault is Fault.CUT)
        case _:
            return Stream([*most, *output[middle:]])

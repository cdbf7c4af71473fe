"""How each vendor words a fault, as its documentation and public captures show."""

import math
import time
from typing import Any

from harness.provider import Json
from harness.wire import WIRES

from .incidents import Fault

DIALECTS = {"anthropic": "messages", "openai": "responses", "deepseek": "chat"}


def refusal(vendor: str, fault: Fault, reset_in: float = 0) -> Any:
    wire = WIRES[DIALECTS[vendor]]
    wait = math.ceil(reset_in)
    match fault, vendor:
        case Fault.BARE_429, _:
            return Json(wire.rate_limited(0).body, 429)
        case Fault.WINDOW, "anthropic":
            stated = {
                "status": "rejected",
                "representative-claim": "five_hour",
                "reset": math.ceil(time.time() + reset_in),
            }
            headers = {f"anthropic-ratelimit-unified-{name}": it for name, it in stated.items()}
            return Json(wire.rate_limited(wait).body, 429, headers | {"retry-after": wait})
        case Fault.WINDOW, _:
            return wire.rate_limited(wait)
        # Only its words tell this from a bad request.
        case Fault.DRY, "anthropic":
            return wire.bad_request("The credit balance is too low.")
        case Fault.DRY, "deepseek":
            return Json(wire.error("unknown_error", "invalid_request_error", "No balance."), 402)
        case Fault.DRY, _:
            return wire.spent_balance()
        case Fault.REVOKED, _:
            return wire.refused_key()
        case _:
            return wire.overloaded()


def error_event(vendor: str) -> Any:
    wire = WIRES[DIALECTS[vendor]]
    if vendor == "anthropic":
        return wire.frame("error", error={"type": "overloaded_error", "message": "Busy."})
    return wire.rate_limit_event()

"""What goes wrong. Times are seconds from the first task; the last task begins at 15."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from .script import VENDORS


class Fault(Enum):
    BARE_429 = auto()
    WINDOW = auto()
    DRY = auto()
    REVOKED = auto()
    HANG = auto()
    OUTAGE = auto()
    ERROR_EVENT = auto()
    CUT_BEFORE_OUTPUT = auto()
    CUT = auto()
    EARLY_END = auto()


@dataclass(frozen=True)
class Moment:
    """An account at one time."""

    vendor: str
    account: int
    accounts: int
    at: float


@dataclass(frozen=True)
class Window:
    seconds: float
    # By the size of the pool, the calls that each account may make in one window.
    calls: dict[int, tuple[int, ...]]


@dataclass(frozen=True)
class Incident:
    title: str
    # What keeps an account from serving any call.
    lasting: Callable[[Moment], Fault | None] = lambda _: None
    # The share of calls that meet one of `mishaps`.
    chance: float = 0
    mishaps: tuple[Fault, ...] = ()
    window: Window | None = None
    has_fallbacks: bool = False
    kill_at: float | None = None
    pool_sizes: tuple[int, ...] = (1, 3)

    def mishap(self, draw: random.Random) -> Fault | None:
        return draw.choice(self.mishaps) if draw.random() < self.chance else None


def dry(now: Moment) -> Fault | None:
    return Fault.DRY if now.account < 2 and now.at > 6 else None


def topped_up(now: Moment) -> Fault | None:
    return Fault.DRY if 4 < now.at < 7 else None


def revoked(now: Moment) -> Fault | None:
    return Fault.REVOKED if now.account == 0 and now.at > 6 else None


def hung(now: Moment) -> Fault | None:
    return Fault.HANG if now.account == 0 and 4 < now.at < 12 else None


def outage(now: Moment) -> Fault | None:
    """Each vendor is down in its turn."""
    return Fault.OUTAGE if 0 < now.at - 2 - 5 * VENDORS.index(now.vendor) < 4 else None


CUTS = (Fault.ERROR_EVENT, Fault.CUT_BEFORE_OUTPUT, Fault.CUT, Fault.EARLY_END)
# Longer than the minute through which Brama lets an SDK sleep.
LONG_WINDOW = Window(80, {1: (35,)})

INCIDENTS = {
    "quiet": Incident("A quiet day"),
    "429": Incident("Bare 429s", chance=0.3, mishaps=(Fault.BARE_429,)),
    "windows": Incident("Windows run out and reset", window=Window(8, {1: (18,), 3: (4, 14, 14)})),
    "long-window": Incident("A window resets after 80 s", window=LONG_WINDOW, pool_sizes=(1,)),
    "dry": Incident("Balances run dry together", dry),
    "top-up": Incident("Dry balances are topped up", topped_up),
    "revoked": Incident("A revoked key", revoked),
    "hung": Incident("A hung account", hung),
    "outage": Incident("An outage, with a fallback", outage, has_fallbacks=True),
    "cuts": Incident("Cut streams", chance=0.1, mishaps=CUTS),
    "kill": Incident("The gateway is killed", kill_at=6),
}

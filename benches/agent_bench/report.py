"""The results as Markdown, and every figure in which Brama does worse than another way."""

import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from .run import Result
from .script import TASKS

# Smaller differences come and go between runs.
NOISE_SECONDS = 0.25
NOISE_CACHE = 0.02


def finished(result: Result) -> set[int]:
    return {task for task, it in enumerate(result.outcomes) if it.seconds_lost is not None}


def broken(result: Result) -> int:
    return sum(it.took_broken_answer for it in result.outcomes)


def seconds_lost(result: Result, tasks: set[int]) -> float:
    return statistics.fmean([result.outcomes[task].seconds_lost or 0 for task in tasks] or [0])


def paid_twice(result: Result, tasks: Iterable[int] = range(TASKS)) -> int:
    return sum(result.bills[task].paid_twice for task in tasks)


def cache_hits(result: Result, tasks: Iterable[int] = range(TASKS)) -> float:
    bills = [result.bills[task] for task in tasks]
    return sum(it.cached_bytes for it in bills) / max(sum(it.prompt_bytes for it in bills), 1)


def heading(ways: Sequence[str]) -> str:
    columns = ["Finished", "Broken, taken for whole", "Paid twice", "Cache hits, %", "Seconds lost"]
    cells = " | ".join(["Incident", "Accounts", *columns])
    return f"Each cell is {' / '.join(ways)}.\n\n| {cells} |\n{'|---' * 7}|"


@dataclass(frozen=True)
class Row:
    title: str
    accounts: int
    results: dict[str, Result]

    def possible(self) -> int:
        """The tasks that any way finished, or failed while an account was working."""
        by_task = zip(*(it.outcomes for it in self.results.values()), strict=True)
        return sum(any(it.was_possible for it in outcomes) for outcomes in by_task)

    def line(self) -> str:
        figures = [
            (
                f"{len(finished(it))}",
                f"{broken(it)}",
                f"{paid_twice(it)}",
                f"{cache_hits(it) * 100:.0f}",
                f"{seconds_lost(it, finished(it)):.1f}",
            )
            for it in self.results.values()
        ]
        cells = (" / ".join(column) for column in zip(*figures, strict=True))
        return f"| {self.title} | {self.accounts} | {' | '.join(cells)} |"

    def losses(self) -> Iterator[str]:
        own = self.results["Brama"]
        for way, other in self.results.items():
            # A task that fails early costs little, so costs are compared on those that both finish.
            both = finished(own) & finished(other)
            worse = {
                "tasks finished": len(finished(own)) < len(finished(other)),
                "broken answers": broken(own) > broken(other),
                "calls paid twice": paid_twice(own, both) > paid_twice(other, both),
                "cache hits": cache_hits(own, both) < cache_hits(other, both) - NOISE_CACHE,
                "time": seconds_lost(own, both) > seconds_lost(other, both) + NOISE_SECONDS,
            }
            if names := [name for name, is_worse in worse.items() if is_worse]:
                yield f"- {self.title}, {self.accounts}: behind {way} in {', '.join(names)}"


def summary(rows: Sequence[Row]) -> str:
    possible = sum(row.possible() for row in rows)
    lines = ["", f"Of {len(rows) * TASKS} tasks, an account could have served {possible}."]
    for way in rows[0].results:
        done = sum(len(finished(row.results[way])) for row in rows)
        lines.append(f"{way} finished {done}, or {done / possible:.1%}.")
    if "Brama" in rows[0].results:
        lines += ["", *(loss for row in rows for loss in row.losses())]
    return "\n".join(lines)

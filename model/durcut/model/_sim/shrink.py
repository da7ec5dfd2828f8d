"""Cuts a failing schedule down to one from which no single choice can be left out."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from .trial import Played

Run = TypeVar("Run", bound=Played)


def shrink(run: Run, broken: str, progress: Callable[[int], None] = lambda length: None) -> Run:
    """The result breaks the same property. `progress` hears the length before each attempt."""
    best = run

    def attempt(schedule: Sequence[object], conclude: bool) -> bool:
        nonlocal best
        progress(len(best.schedule))
        candidate = run.again(schedule, conclude)
        if broken in candidate.failures:
            best = candidate
        return best is candidate

    # Most failures do not need the run's ending, and are told better without it.
    conclude = not attempt(run.schedule, conclude=False)
    size = max(len(best.schedule) // 2, 1)
    while True:
        before = best
        for end in range(len(best.schedule), 0, -size):
            attempt([*best.schedule[: max(end - size, 0)], *best.schedule[end:]], conclude)
        if size == 1:
            for at in range(len(best.schedule)):
                for simpler in best.schedule[at].simpler():
                    schedule = [*best.schedule[:at], simpler, *best.schedule[at + 1 :]]
                    if schedule != best.schedule and attempt(schedule, conclude):
                        break
            if best is before:
                return best
        size = max(size // 2, 1)

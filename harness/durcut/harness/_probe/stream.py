"""The workload for a crash that may come at any moment: a pure function of seed and shape.

A real cache drains within moments of the last write, so the writes must go on until the power goes.
At most instants, the stream has both a recent flush and FUA writes that no flush has covered.
It writes only data that names its write, so that even a write that the log lacks is recognised.
"""

import random
from collections.abc import Iterator

from .._nbd.wire import Command, Request
from .workload import FIRST_WINDOW, KIB, WINDOW, Shape, Step, Wait, home_windows

_WINDOWS = 16
_BEFORE_FLUSH, _AFTER_FLUSH = 8, 24
_SIZES = (512, 4 * KIB, 4 * KIB, 4 * KIB, 4 * KIB, 8 * KIB, 20 * KIB)


def windows(seed: int, shape: Shape) -> tuple[range, ...]:
    """Spread over the disk, and clear of the rounds' home windows if there is room."""
    homes = home_windows(shape)
    starts = range(FIRST_WINDOW, homes[-1].start - WINDOW + 1, WINDOW)
    chosen = random.Random(f"windows {seed}").sample(starts, min(_WINDOWS, len(starts)))
    return tuple(range(start, start + WINDOW) for start in sorted(chosen)) or homes


def batches(seed: int | str, shape: Shape, area: tuple[range, ...]) -> Iterator[list[Step]]:
    rng = random.Random(seed)

    def write(wait: Wait = Wait.NOTHING, *, fua: bool = False) -> Step:
        window, length = rng.choice(area), rng.choice(_SIZES)
        length = min(length + -length % shape.unit, shape.max_request, len(window))
        offset = rng.randrange(window.start, window.stop - length + 1, shape.unit)
        return Step(Request(Command.WRITE, offset, length, fua and shape.fua), wait)

    flush = [Step(Request(Command.FLUSH), Wait.THIS)] if shape.flush else []
    while True:
        before = [*(write() for _ in range(_BEFORE_FLUSH - 1)), write(Wait.ALL)]
        yield [*before, *flush, *(write(fua=rng.random() < 0.85) for _ in range(_AFTER_FLUSH))]

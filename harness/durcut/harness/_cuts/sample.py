"""Crash images at random, the likeliest to break something first."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from random import Random

from .log import Entry, Loss
from .windows import Cut, Window


def sample(windows: Sequence[Window], atom: int, limit: int, seed: int) -> Iterator[Cut]:
    """Without end, and with repeats. The caller takes about `limit`."""
    dice = Random(seed)
    if sum(1 << min(len(window), 64) for window in windows) <= limit:
        for window in windows:
            for lost in itertools.product((False, True), repeat=len(window)):
                yield _losing(window, itertools.compress(window.at_risk, lost))
    extremes, singles = _extremes(windows, dice), _singles(windows, dice, 8 * limit)
    mixed, torn = _mixed(windows, dice), _torn(windows, dice, atom)
    for stream in itertools.cycle([extremes] * 4 + [singles] * 4 + [mixed, torn]):
        yield from itertools.islice(stream, 1)


def _losing(window: Window, entries: Iterable[Entry]) -> Cut:
    return Cut(window, window.end, tuple(map(Loss.of, entries)))


def _extremes(windows: Sequence[Window], dice: Random) -> Iterator[Cut]:
    """Nothing lost, everything, all but the last write, and only the first."""
    spans = (slice(0), slice(None), slice(-1), slice(1))
    earlier = [(window, span) for window in windows[:-1] for span in spans]
    dice.shuffle(earlier)
    for window, span in [*((windows[-1], span) for span in spans), *earlier]:
        yield _losing(window, window.at_risk[span])


def _singles(windows: Sequence[Window], dice: Random, most: int) -> Iterator[Cut]:
    """One write lost, or one kept: between them they reverse every pair of writes."""
    ends = [*itertools.accumulate(map(len, windows))]
    for drawn in dice.sample(range(ends[-1]), min(ends[-1], most)):
        index = bisect.bisect(ends, drawn)
        others = windows[index].at_risk
        yield _losing(windows[index], [others.pop(drawn - ends[index])])
        yield _losing(windows[index], others)


def _mixed(windows: Sequence[Window], dice: Random) -> Iterator[Cut]:
    """Most often nearly all lost, or nearly none."""
    weights = [*itertools.accumulate(len(window) or 0.01 for window in windows)]
    while True:
        [window] = dice.choices(windows, cum_weights=weights)
        chance = dice.betavariate(0.5, 0.5)
        yield _losing(window, [entry for entry in window.at_risk if dice.random() < chance])


def _torn(windows: Sequence[Window], dice: Random, atom: int) -> Iterator[Cut]:
    for cut in _mixed(windows, dice):
        wide = [e for e in cut.window.at_risk if e.start // atom < (e.end - 1) // atom]
        victims = dice.sample(wide, min(len(wide), dice.choice((1, 1, 3))))
        numbers = {entry.number for entry in victims}
        lost = [loss for loss in cut.lost if loss.entry not in numbers] * dice.randrange(2)
        for entry in victims:
            inner = range(entry.start - entry.start % atom + atom, entry.end, atom)
            tears = sorted(dice.sample(inner, min(len(inner), dice.choice((1, 1, 2, 5)))))
            pieces = [*itertools.pairwise([entry.start, *tears, entry.end])]
            lost += [Loss(entry.number, *piece) for piece in pieces[dice.randrange(2) :: 2]]
        yield cut._replace(lost=tuple(sorted(lost)))

"""Puts crash images to the user's command."""

import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .disk import Disk, created
from .every import every_cut
from .images import Builder
from .log import Log, Loss
from .sample import sample
from .shrink import logged_late, shrink
from .windows import Cut, Window, windows

_MOST_SHRINKING_RUNS = 500
_MOST_ROUNDS = 10


@dataclass(frozen=True)
class Outcome:
    status: int | None  # None if it ran out of time
    output: str = ""


Judge = Callable[[Path, Cut], Outcome]


@dataclass(frozen=True)
class Plan:
    size: int
    atom: int  # a write tears only at multiples of this
    start: int  # crashes fall once this many entries are complete
    stop: int  # and before any more than this many are sent
    limit: int
    seed: int
    keep_going: bool = False


@dataclass(frozen=True)
class Failure:
    cut: Cut
    outcome: Outcome
    first_lost: int  # how many writes the image had lost before it was shrunk
    logged_late: tuple[Loss, ...]
    is_minimal: bool
    repeats: bool


@dataclass
class Exploration:
    crash_points: int
    is_exhaustive: bool = False
    images: int = 0
    with_losses: int = 0
    failed: list[Cut] = field(default_factory=list)
    timed_out: list[Cut] = field(default_factory=list)
    failure: Failure | None = None
    never_passes: bool = False  # not even the disk that has every write


def explore(
    log: Log, plan: Plan, judge: Judge, progress: Callable[[str, int, int], None] | None = None
) -> Exploration:
    with tempfile.TemporaryDirectory(prefix="durcut-") as folder:
        return _Explorer(log, plan, judge, progress, Path(folder)).explore()


class _Explorer:
    def __init__(
        self,
        log: Log,
        plan: Plan,
        judge: Judge,
        progress: Callable[[str, int, int], None] | None,
        folder: Path,
    ) -> None:
        self._log, self._plan, self._judge, self._folder = log, plan, judge, folder
        self._progress = progress or (lambda phase, done, total: None)
        self._windows: Sequence[Window] = [*windows(log.entries[: plan.stop], plan.start)]
        self._outcomes: dict[tuple[int, str | None], Outcome] = {}
        self._counted: set[tuple[int, str | None]] = set()
        self._found = Exploration(len(self._windows))

    def explore(self) -> Exploration:
        self._crash()
        if self._found.failure and self._found.failure.repeats and not self._has_passed():
            last = self._windows[-1]
            with self._builder() as builder:
                outcome = self._try(builder, Cut(last, last.end, ()))[1]
            self._found.never_passes = bool(outcome.status)
        return self._found

    def _has_passed(self) -> bool:
        return any(outcome.status == 0 for outcome in self._outcomes.values())

    def _crash(self) -> None:
        plan, found = self._plan, self._found
        with self._base() as scratch:
            cuts = every_cut(self._log, self._windows, scratch, plan.atom, plan.limit)
        if cuts is not None:
            found.is_exhaustive = True
            self._try_all(cuts, len(cuts))
            return
        drawn = sample(self._windows, plan.atom, plan.limit, plan.seed)
        tried: set[Cut] = set()
        # Different losses can leave the same image, so it takes some rounds to fill the sample.
        for _ in range(_MOST_ROUNDS):
            if self._is_over or not (missing := plan.limit - found.images):
                break
            fresh = []
            for cut in itertools.islice(drawn, 20 * plan.limit):
                if cut not in tried:
                    tried.add(cut)
                    fresh.append(cut)
                    if len(fresh) >= max(missing, plan.limit // 8):
                        break
            self._try_all(sorted(fresh, key=lambda cut: (cut.end, len(cut.lost))), plan.limit)

    @property
    def _is_over(self) -> bool:
        return bool(self._found.failure) and not self._plan.keep_going

    @contextmanager
    def _base(self) -> Iterator[Disk]:
        path = self._folder / "settled"
        with created(path, self._plan.size, self._log.base) as disk:
            path.unlink()  # out of the command's reach
            yield disk

    @contextmanager
    def _builder(self) -> Iterator[Builder]:
        with self._base() as settled:
            yield Builder(self._log, settled, self._folder / "image")

    def _try_all(self, cuts: Iterable[Cut], most: int) -> None:
        found = self._found
        with self._builder() as builder:
            for cut in cuts:
                if self._is_over or found.images == most:
                    return
                self._progress("crashing", found.images, most)
                key, outcome = self._try(builder, cut)
                if key in self._counted:
                    continue
                self._counted.add(key)
                found.images += 1
                found.with_losses += bool(cut.lost)
                if outcome.status is None:
                    found.timed_out.append(cut)
                elif outcome.status:
                    found.failed.append(cut)
                    found.failure = found.failure or self._explain(builder, cut)

    def _try(self, builder: Builder, cut: Cut) -> tuple[tuple[int, str | None], Outcome]:
        with builder.build(cut) as (image, fingerprint):
            key = fingerprint, cut.window.mark
            if key not in self._outcomes:
                self._outcomes[key] = self._judge(image, cut)
        return key, self._outcomes[key]

    def _explain(self, builder: Builder, first: Cut) -> Failure:
        most = len(self._outcomes) + _MOST_SHRINKING_RUNS

        def fails(cut: Cut) -> bool:
            self._progress("shrinking", 0, 0)
            return len(self._outcomes) < most and bool(self._try(builder, cut)[1].status)

        cut = shrink(self._log, first, fails)
        late = logged_late(self._log, cut, fails)
        with builder.build(cut) as (image, _):
            repeats = bool(self._judge(image, cut).status)
        first_lost = len({loss.entry for loss in first.lost})
        outcome = self._try(builder, cut)[1]
        return Failure(cut, outcome, first_lost, late, len(self._outcomes) < most, repeats)

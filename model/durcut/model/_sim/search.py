"""Many runs: until a property breaks, or the seeds are used up."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from .trial import EXCEPTION, UNDECIDED, Played, Trial


@dataclass
class Search:
    counts: Counter[str] = field(default_factory=Counter)  # of runs, and of all that they count
    # For each hard state that some run's setup allowed, how many runs reached it.
    reached: Counter[str] = field(default_factory=Counter)

    # The last run, which is the one that failed if `broken` names a property.
    seed: int = 0
    run: Played | None = None
    broken: str = ""
    unjudged: str = ""  # the first run that may have broken a property unseen, and why

    @property
    def runs(self) -> int:
        return self.counts["runs"]

    @property
    def unreached(self) -> list[str]:
        return [name for name, runs in self.reached.items() if not runs]

    @property
    def tally(self) -> str:
        return ", ".join(
            f"{count:,} {_singular(noun) if count == 1 else noun}"
            for noun, count in self.counts.items()
        )

    def add(self, seed: int, run: Played) -> None:
        self.seed, self.run = seed, run
        self.counts.update({"runs": 1, **run.counts})
        self.reached.update({name: int(reached) for name, reached in run.hard_states.items()})
        for name in (EXCEPTION, UNDECIDED):
            if name in run.failures and not self.unjudged:
                self.unjudged = f"seed {seed} could not be judged: {run.failures[name]}"


def _singular(noun: str) -> str:
    return re.sub("(?<=sh|ch|ss)es$|s$", "", re.sub("ies$", "y", noun))


def first_broken(run: Played, only: str = "") -> str:
    """With `only`, no other property's breaking counts."""
    return next((name for name in run.failures if only in ("", name) and name != UNDECIDED), "")


def search(
    trial: Trial, seeds: range, only: str = "", progress: Callable[[int], None] = lambda runs: None
) -> Search:
    found = Search()
    for seed in seeds:
        run = trial.simulate(seed)
        found.add(seed, run)
        progress(found.runs)
        if broken := first_broken(run, only):
            found.broken = broken
            break
    return found

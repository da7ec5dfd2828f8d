"""Many runs: until a property breaks, or the seeds are used up."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field

from ..broken import Core
from .hard_states import HARD_STATES
from .parameters import Fixed
from .run import EXCEPTION, PROPERTIES, UNDECIDED, Run, simulate


@dataclass
class Search:
    runs: int = 0
    requests: int = 0
    ballots: int = 0  # that served
    # For each hard state that some run's setup allowed, how many runs reached it.
    reached: Counter[str] = field(default_factory=Counter)

    # The last run, which is the one that failed if `broken` names a property.
    seed: int = 0
    run: Run | None = None
    broken: str = ""
    unjudged: str = ""  # the first run that may have broken a property unseen, and why

    @property
    def unreached(self) -> list[str]:
        return [name for name, runs in self.reached.items() if not runs]

    def add(self, seed: int, run: Run) -> None:
        self.seed, self.run = seed, run
        self.runs += 1
        self.requests += len(run.cluster.jobs)
        self.ballots += len(run.cluster.served)
        for name in (EXCEPTION, UNDECIDED):
            if name in run.failures and not self.unjudged:
                self.unjudged = f"seed {seed} could not be judged: {run.failures[name]}"
        for name, state in HARD_STATES.items():
            if run.cluster.reached[name] or state.possible(run.setup):
                self.reached[name] += bool(run.cluster.reached[name])


def search(
    core: Core,
    seeds: range,
    fixed: Fixed,
    only: str = "",
    progress: Callable[[int], None] = lambda runs: None,
) -> Search:
    """With `only`, no other property's breaking ends the search."""
    found = Search()
    for seed in seeds:
        run = simulate(seed, core, fixed)
        found.add(seed, run)
        progress(found.runs)
        if broken := [name for name in run.failures if only in ("", name) and name != UNDECIDED]:
            found.broken = broken[0]
            break
    return found


def command_line(core: Core, seed: int, fixed: Fixed, broken: str) -> str:
    """The command that repeats a run."""
    words = ["durcut sim", f"--seed {seed}"]
    words += [f"--core {core.name}"] * bool(core.flaw)
    for name, value in asdict(fixed).items():
        if value is not None:
            words.append(f"{'-f' if name == 'f' else f'--{name}'} {value}")
    return " ".join(words + [f"--property {broken}"] * (broken in PROPERTIES))

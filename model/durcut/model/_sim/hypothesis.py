"""Hypothesis in place of the seeded generator. Only tests import this: it needs Hypothesis."""

from collections import Counter
from random import Random

from hypothesis import HealthCheck, Phase, given, settings, strategies
from hypothesis.errors import HypothesisException

from .run import Run
from .search import first_broken
from .shrink import shrink
from .system import REPAIRED, System, one_of
from .trial import EXCEPTION, UNDECIDED
from .world import Settings


class _Run(Run):
    passed_on = (HypothesisException,)


class _Broken(BaseException):
    """Gets past Hypothesis, whose shrinker knows less about a schedule than ours."""

    def __init__(self, run: Run, name: str) -> None:
        self.run, self.name = run, name


def explore(
    system: System,
    core: str = REPAIRED,
    fixed: Settings | None = None,
    *,
    only: str = "",
    examples: int = 100,
) -> Counter[str]:
    """How many runs reached each hard state. Raises `AssertionError` with a failing run's story."""
    trial = system.trial(core, fixed)
    wanted = only and one_of(system.properties, only, "`only`")
    reached: Counter[str] = Counter()

    @settings(
        max_examples=examples,
        phases=[Phase.generate],
        deadline=None,
        derandomize=True,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(strategies.randoms(use_true_random=False))
    def one_run(random: Random) -> None:
        run = _Run(system, core, trial.settings(random.choice))
        run.play(run.drawn(random))
        reached.update(name for name, was_reached in run.hard_states.items() if was_reached)
        unjudged = [name for name in (EXCEPTION, UNDECIDED) if name in run.failures]
        for name in unjudged or filter(None, [first_broken(run, wanted)]):
            raise _Broken(run, name)

    try:
        one_run()
    except _Broken as broken:
        raise AssertionError("\n".join(shrink(broken.run, broken.name).tell(broken.name))) from None
    return reached

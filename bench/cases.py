"""The histories that the benchmark runs, and what it expects of each."""

from dataclasses import dataclass

SPEEDUP = 10.0
MEMORY_RATIO = 4.0
HARD_SHAPE_COST = 3.0
TENFOLD_COST = 12.0


@dataclass(frozen=True)
class Case:
    """A history. Unless `options` say otherwise: 65,536 blocks, depth 32 and unique values."""

    name: str
    requests: int
    options: str = ""
    fault: str | None = None
    porcupine: bool = False

    def generator_arguments(self) -> list[str]:
        fault = ["--fault", self.fault] if self.fault else []
        return ["--requests", str(self.requests), *self.options.split(), *fault]


@dataclass(frozen=True)
class Cost:
    """`case` may take at most `limit` times as long as `base`."""

    case: Case
    base: Case
    limit: float


MILLION = 1_000_000
FLAGS = "--fua 0.05 --preflush 0.02"
LOSS = "lost-flushed-write"

WIDE = Case("wide-1M", MILLION, porcupine=True)
NARROW = Case("16-blocks-1M", MILLION, "--blocks 16", porcupine=True)
ONE_BLOCK = Case("one-block-1M", MILLION, "--blocks 1")
CRASHES = Case("crashes-1M", MILLION, "--crashes 1000")

HARD_SHAPES = [
    ONE_BLOCK,
    CRASHES,
    Case("crashes-violation-1M", MILLION, "--crashes 1000", fault=LOSS),
    Case("crashes-16-blocks-1M", MILLION, f"--crashes 1000 --blocks 16 {FLAGS}"),
    Case("crashes-16-blocks-violation-1M", MILLION, f"--crashes 1000 --blocks 16 {FLAGS}", LOSS),
    Case("crashes-one-block-1M", MILLION, f"--crashes 1000 --blocks 1 {FLAGS}"),
    Case("crashes-one-block-violation-1M", MILLION, f"--crashes 1000 --blocks 1 {FLAGS}", LOSS),
]

# These must beat Porcupine by SPEEDUP and MEMORY_RATIO.
RACES = [WIDE, NARROW]

# These have no target. The first shows that both checkers can say no.
COMPARISONS = [
    Case("stale-read-10k", 10_000, "--blocks 64", fault="stale-read", porcupine=True),
    Case("16-blocks-200k", 200_000, "--blocks 16", porcupine=True),
    Case("one-block-20k", 20_000, "--blocks 1", porcupine=True),
]

COSTS = [
    *(Cost(case, WIDE, HARD_SHAPE_COST) for case in HARD_SHAPES),
    Cost(WIDE, Case("wide-100k", 100_000), TENFOLD_COST),
    Cost(ONE_BLOCK, Case("one-block-100k", 100_000, "--blocks 1"), TENFOLD_COST),
    Cost(CRASHES, Case("crashes-100k", 100_000, "--crashes 100"), TENFOLD_COST),
    Cost(Case("wide-10M", 10 * MILLION), WIDE, TENFOLD_COST),
]


def select(pattern: str) -> tuple[list[Case], list[Cost]]:
    """The cases whose name holds `pattern`, with those that their costs are measured against."""
    costs = [cost for cost in COSTS if pattern in cost.case.name]
    cases = [case for case in [*RACES, *COMPARISONS] if pattern in case.name]
    cases += [case for cost in costs for case in (cost.base, cost.case)]
    return list(dict.fromkeys(cases)), costs

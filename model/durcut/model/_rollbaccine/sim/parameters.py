"""What a seed decides before the first step: the device's shape, and limits small enough to hit."""

from collections.abc import Mapping
from dataclasses import dataclass
from random import Random

from ..core.settings import Settings

BLOCK_SIZE = 16
TREE_PAGE_SIZE = 64  # two hashes or digests, so that a few blocks make a real tree

# What a user may fix, and the values that each can take.
FIXABLE: Mapping[str, range] = {
    "f": range(3),
    "nodes": range(1, 6),
    "layers": range(3),
    "synchronous": range(2),
    "fenced_reads": range(2),
}
Fixed = Mapping[str, int]


@dataclass(frozen=True)
class Setup:
    settings: Settings
    nodes: int  # in a configuration
    layers: int = 0
    batched: bool = False  # whether a node takes several inputs before it acts

    def __str__(self) -> str:
        settings = self.settings
        return (
            f"f = {settings.f}, N = {self.nodes}, L = {self.layers}, "
            f"{'synchronous' if settings.synchronous else 'asynchronous'} replication, "
            f"{'fenced' if settings.fenced_reads else 'local'} reads, "
            f"{settings.blocks} blocks, a window of {settings.window}"
        )


def validate(fixed: Fixed) -> None:
    for name, value in fixed.items():
        if name not in FIXABLE:
            raise ValueError(f"{name} cannot be fixed; these can: {', '.join(FIXABLE)}")
        if value not in (allowed := FIXABLE[name]):
            raise ValueError(f"{name} must be from {allowed[0]} to {allowed[-1]}, not {value}")
    if not _shapes(fixed):
        f = fixed["f"]
        raise ValueError(f"f = {f} needs {f + 1} to {2 * f + 1} nodes, not {fixed['nodes']}")


def _shapes(fixed: Fixed) -> list[tuple[int, int]]:
    weights = {(0, 1): 2, (1, 2): 7, (1, 3): 7, (2, 3): 2, (2, 4): 1, (2, 5): 1}
    return [
        (f, nodes)
        for (f, nodes), weight in weights.items()
        if (fixed.get("f", f), fixed.get("nodes", nodes)) == (f, nodes)
        for _ in range(weight)
    ]


def draw(random: Random, fixed: Fixed) -> Setup:
    validate(fixed)
    f, nodes = random.choice(_shapes(fixed))
    window = random.choice((1, 2, 4, 4, 8, 8))
    settings = Settings(
        blocks=random.choice((2, 2, 3, 3, 5)),
        block_size=BLOCK_SIZE,
        f=f,
        synchronous=bool(fixed.get("synchronous", random.random() < 0.15)),
        fenced_reads=bool(fixed.get("fenced_reads", random.random() < 0.7)),
        window=window,
        backlog=window * random.choice((1, 2, 8)),
        batch=random.choice((1, 2, 5, 5)),
        hash_batch=random.choice((1, 2, 5, 5)),
        aside=random.choice((1, 5, 5, 5, 5, 5)),
        patience=random.choice((1, 2, 3)),
    )
    return Setup(settings, nodes, fixed.get("layers", random.randrange(3)), random.random() < 0.5)

"""What a seed decides before the first step: the device's shape, and limits small enough to hit."""

from dataclasses import dataclass
from random import Random

from ..core.settings import Settings

BLOCK_SIZE = 16
TREE_PAGE_SIZE = 64  # two hashes or digests, so that a few blocks make a real tree

REPLICATIONS = ("asynchronous", "synchronous")
READS = ("fenced", "local")
_LIMITS = {"f": range(3), "nodes": range(1, 6), "layers": range(3)}
_WEIGHTS = {(0, 1): 2, (1, 2): 7, (1, 3): 7, (2, 3): 2, (2, 4): 1, (2, 5): 1}


@dataclass(frozen=True)
class Fixed:
    """What a user has chosen. The seed decides whatever is None."""

    f: int | None = None
    nodes: int | None = None
    layers: int | None = None
    replication: str | None = None
    reads: str | None = None

    def __post_init__(self) -> None:
        for name, allowed in _LIMITS.items():
            if (value := getattr(self, name)) is not None and value not in allowed:
                raise ValueError(f"{name} must be from {allowed[0]} to {allowed[-1]}, not {value}")
        if (f := self.f) is not None and not self.shapes():
            sizes = f"{f + 1} to {2 * f + 1} nodes" if f else "1 node"
            raise ValueError(f"f = {f} needs {sizes}, not {self.nodes}")

    def shapes(self) -> list[tuple[int, int]]:
        """Each f and N that is left, as often as it should be drawn."""
        return [
            (f, nodes)
            for (f, nodes), weight in _WEIGHTS.items()
            if self.f in (None, f) and self.nodes in (None, nodes)
            for _ in range(weight)
        ]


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


def draw(random: Random, fixed: Fixed) -> Setup:
    f, nodes = random.choice(fixed.shapes())
    window = random.choice((1, 2, 4, 4, 8, 8))
    settings = Settings(
        blocks=random.choice((2, 2, 3, 3, 5)),
        block_size=BLOCK_SIZE,
        f=f,
        synchronous=_either(fixed.replication, "synchronous", random.random() < 0.15),
        fenced_reads=_either(fixed.reads, "fenced", random.random() < 0.7),
        window=window,
        backlog=window * random.choice((1, 2, 8)),
        batch=random.choice((1, 2, 5, 5)),
        hash_batch=random.choice((1, 2, 5, 5)),
        aside=random.choice((1, 5, 5, 5, 5, 5)),
        patience=random.choice((1, 2, 3)),
    )
    layers, batched = random.randrange(3), random.random() < 0.5
    return Setup(settings, nodes, layers if fixed.layers is None else fixed.layers, batched)


def _either(chosen: str | None, yes: str, drawn: bool) -> bool:
    return drawn if chosen is None else chosen == yes

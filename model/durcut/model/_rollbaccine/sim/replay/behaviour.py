"""A behaviour as module `Steps` prints it, with tuples for sequences and frozensets for sets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

# An action's name, and then its arguments: ("Replicate", "b1", 2).
SpecStep = tuple[Any, ...]
Projection = Mapping[str, frozenset[Any]]


@dataclass(frozen=True)
class Moment:
    state: Projection
    allowed: frozenset[SpecStep]  # all that the nodes and the matchmaker may do of themselves
    step: SpecStep | None  # what leads to the next moment


@dataclass(frozen=True)
class Behaviour:
    f: int
    nodes: frozenset[str]
    blocks: frozenset[int]
    unwritten: str
    moments: Sequence[Moment]


def spell(value: Any) -> str:
    """A step, or any part of a state, much as the spec would write it."""
    if isinstance(value, Mapping):
        return f"[{', '.join(f'{key}: {spell(item)}' for key, item in sorted(value.items()))}]"
    if isinstance(value, frozenset):
        return f"{{{', '.join(sorted(map(spell, value)))}}}"
    if isinstance(value, tuple):
        return f"({', '.join(map(spell, value))})"
    return str(value)


def spell_step(step: SpecStep) -> str:
    return f"{step[0]}{spell(step[1:])}"

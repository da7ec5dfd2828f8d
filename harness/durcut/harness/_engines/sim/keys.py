"""What the forms of a `sim` claim share: some keys, and the code that decides their outcome."""

import hashlib
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from durcut.checker import _native
from durcut.harness import _conform
from durcut.harness._claims.claim import Claim, Outcome
from durcut.harness._claims.fields import Fields, suggestion
from durcut.harness._conform.log import FIELDS
from durcut.model import _rollbaccine
from durcut.model._rollbaccine.broken import CORES, REPAIRED, Core
from durcut.model._rollbaccine.sim.parameters import READS, REPLICATIONS, Fixed


def read_core(fields: Fields) -> Core:
    return CORES[fields.choice("core", CORES, REPAIRED.name)]


def read_broken(claim: Claim, fields: Fields, properties: Collection[str]) -> str:
    """The property that must break, or nothing if all must hold."""
    if claim.expect == "holds":
        if claim.named:
            raise fields.error("a claim that holds checks every property, so it names none")
        return ""
    name, *others = claim.named
    if others or name not in properties:
        hint = suggestion(name, properties) * (not others)
        raise fields.error(f"`property` must be one of {', '.join(properties)}{hint}")
    return name


def read_idle(fields: Fields) -> tuple[str, ...]:
    idle = fields.texts("idle")
    for name in idle:
        if name not in FIELDS:
            raise fields.error(f"`idle`: {name} is none of {', '.join(FIELDS)}")
    return idle


def vacuity(taken: Collection[str], idle: Collection[str]) -> str:
    if unused := [action for action in FIELDS if action not in taken and action not in idle]:
        return (
            f"vacuous: {', '.join(unused)} never fired. "
            "Widen the bounds, or list under `idle` what is meant not to."
        )
    return ""


@dataclass(frozen=True)
class Coverage:
    """How much a claim's logs must show for a pass to mean something."""

    idle: tuple[str, ...]
    steps: int
    ballots: int

    @staticmethod
    def read(claim: Claim, fields: Fields) -> "Coverage":
        idle = () if claim.named else read_idle(fields)
        at_least = fields.table("at_least")
        steps, ballots = at_least.integer("steps", 1), at_least.integer("ballots", 0, least=0)
        at_least.finish()
        return Coverage(idle, steps, ballots)

    def outcome(self, actions: Counter[str], steps: int) -> Outcome:
        summary = f"{steps:,} steps, and {actions['Serve']:,} ballots that served"
        if steps < self.steps or actions["Serve"] < self.ballots:
            return Outcome("failed", f"vacuous: only {summary}", steps)
        if vacuous := vacuity(actions, self.idle):
            return Outcome("failed", vacuous, steps)
        return Outcome("passed", summary, steps)


@dataclass(frozen=True)
class Runs:
    """The runs of the simulator that a claim is about."""

    core: Core
    seeds: range
    fixed: Fixed

    @staticmethod
    def read(fields: Fields) -> "Runs":
        first = fields.integer("seed", 0, least=0)
        seeds = range(first, first + fields.integer("runs"))
        f, nodes, layers = (
            fields.integer(key, least=0) if fields.has(key) else None
            for key in ("f", "nodes", "layers")
        )
        replication = fields.choice("replication", REPLICATIONS, "") or None
        reads = fields.choice("reads", READS, "") or None
        try:
            fixed = Fixed(f, nodes, layers, replication, reads)
        except ValueError as error:
            raise fields.error(str(error)) from None
        return Runs(read_core(fields), seeds, fixed)

    def __str__(self) -> str:
        return f"{self.core.name} {self.seeds} {self.fixed}"


@cache
def code() -> dict[str, str]:
    """For the cache: the core, its drivers, the log's reader and the checker."""
    model = Path(_rollbaccine.__file__).parent
    folders = [model / "core", model / "broken", model / "sim", Path(_conform.__file__).parent]
    files = [file for folder in folders for file in folder.rglob("*.py")]
    files.append(Path(_native.__file__))
    return {str(file): hashlib.sha256(file.read_bytes()).hexdigest() for file in files}

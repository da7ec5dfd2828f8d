"""What the forms of a `sim` claim share: some keys, and the code that decides their outcome."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from durcut.harness._claims.claim import Claim, Clause, Outcome
from durcut.harness._claims.fields import Fields, suggestion
from durcut.harness._conform.log import FIELDS
from durcut.harness._engines.sim.sources import digests
from durcut.harness._tools.process import Deadline, OutOfTime
from durcut.model._rollbaccine.broken import CORES, REPAIRED, Core
from durcut.model._rollbaccine.sim.parameters import READS, REPLICATIONS, Fixed
from durcut.model._rollbaccine.sim.trial import ReplicatorTrial
from durcut.model._sim import Settings, registry
from durcut.model._sim.registry import ROLLBACCINE
from durcut.model._sim.system import SystemTrial


def keep(deadline: Deadline) -> None:
    if not deadline.remaining():
        raise OutOfTime


def read_system(fields: Fields) -> str:
    return fields.choice("system", registry.names(), ROLLBACCINE)


def read_trial(fields: Fields, prefix: str = "", inherited: Settings | None = None) -> SystemTrial:
    """The keys `core` and `settings`, for any system but the replicator."""
    table = fields.table(f"{prefix}settings")
    settings = {**(inherited or {}), **{name: table.label(name) for name in table.unread()}}
    core = fields.text(f"{prefix}core", REPAIRED.name)
    try:
        return registry.load(read_system(fields)).trial(core, settings)
    except ValueError as error:
        raise fields.error(str(error)) from None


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
    if problem := bad_idle(idle, FIELDS):
        raise fields.error(problem)
    return idle


def bad_idle(idle: Collection[str], actions: Collection[str]) -> str:
    for name in idle:
        if name not in actions:
            return f"`idle`: {name} is none of {', '.join(actions)}"
    return ""


def unfired(
    taken: Collection[str], idle: Collection[str], actions: Iterable[str] = FIELDS
) -> tuple[str, ...]:
    return tuple(action for action in actions if action not in taken and action not in idle)


def vacuity(taken: Collection[str], idle: Collection[str], actions: Iterable[str] = FIELDS) -> str:
    if unused := unfired(taken, idle, actions):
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
            return Outcome("failed", vacuous, steps, unfired=unfired(actions, self.idle))
        return Outcome("passed", summary, steps)


@dataclass(frozen=True)
class Runs:
    """The runs of the simulator that a claim is about."""

    system: str
    trial: ReplicatorTrial | SystemTrial
    seeds: range

    @staticmethod
    def read(fields: Fields) -> "Runs":
        system, first = read_system(fields), fields.integer("seed", 0, least=0)
        seeds = range(first, first + fields.integer("runs"))
        read = _read_replicator_trial if system == ROLLBACCINE else read_trial
        return Runs(system, read(fields), seeds)

    def __str__(self) -> str:
        return f"{self.trial.options()} {self.seeds}"


def _read_replicator_trial(fields: Fields) -> ReplicatorTrial:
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
    return ReplicatorTrial(read_core(fields), fixed)


def property_clauses(properties: Mapping[str, str], only: str) -> dict[str, Clause]:
    """A simulator's properties are code. Their names and meanings are all that stands apart."""
    checked = {name: meaning for name, meaning in properties.items() if only in ("", name)}
    return {f"the property {name}": Clause("property", text) for name, text in checked.items()}


def code(system: str = ROLLBACCINE) -> dict[str, str]:
    """For the cache: the system's core and drivers, the readers of its logs, and the checker."""
    own = registry.MODULES.get(system, "durcut.model._rollbaccine.sim")
    return digests(own, "durcut.model._sim", "durcut.harness._conform", "durcut.checker")

"""The store under the shared simulator: `durcut sim --system trusted-counters`."""

from ..._sim import Core, HardState, Settings, System
from .. import broken, naive
from ..core import Core as StoreCore
from ..optimistic import Optimistic
from ..pessimistic import Pessimistic
from .world import StoreWorld

_CONTROLS = {"pessimistic": Pessimistic, "optimistic": Optimistic}
_PUBLISHED = {"pessimistic": broken.PublishedPessimistic, "optimistic": broken.PublishedOptimistic}


def _both(name: str, flaw: type, meaning: str) -> Core:
    parts = {key: type(flaw.__name__, (flaw, base), {}) for key, base in _CONTROLS.items()}
    return Core(name, parts, meaning)


def _one(name: str, core: type[StoreCore], meaning: str) -> Core:
    control = "optimistic" if issubclass(core, Optimistic) else "pessimistic"
    return Core(name, {control: core}, meaning, {"control": control})


def _is_optimistic(settings: Settings) -> bool:
    return bool(settings["control"] == "optimistic")


SYSTEM = System(
    name="trusted-counters",
    properties={
        "Serializable": "The checker finds the clients' history strictly serializable.",
        "DistinctTimestamps": "Transactions that touch a common key never share a timestamp.",
        "StableSurvives": "A transaction that was reported stable survives any crashes.",
        "RecoversPossibleState": "Recovery yields a state that the store could have had, or halts.",
        "NoFalseAlarm": "An honest crash is never reported as tampering.",
        "NoEndlessWait": "Once all is stable, each commit and recovery ends, and no lock is left.",
    },
    cores=[
        Core("repaired", _CONTROLS),
        Core("published", _PUBLISHED, "The readings of C1 to C4 together."),
        _one("naive-count-first", naive.CountThenStore, "It increments, and then stores."),
        _one("naive-forgiving", broken.Forgiving, "Its recovery forgives a missing last entry."),
        _one("naive-store-first", naive.StoreThenCount, "It stores, and then increments."),
        _both("written-keys", broken.WrittenKeys, "The Index lacks the keys that are only read."),
        _both("c1-no-digest", broken.NoDigest, "The WAL counter is a bare number."),
        _both("c2-no-mark", broken.NoMark, "Recovery leaves no trace of what it discards."),
        _both("c2-else", broken.NoFutureTimestamp, "An unstable timestamp is taken for an attack."),
        _both("c2-mark-not-awaited", broken.MarkNotAwaited, "It serves before its mark is stable."),
        _one("c3-emptied-whole", broken.EmptiedWhole, "The Index is emptied after the advance."),
        _both("c4-timestamp-alone", broken.TimestampIsStable, "Nobody waits for the WAL counter."),
        _one("c5-figure-3-4", broken.ClaimThenStamp, "One Index, and the timestamp comes last."),
        _one("c5-figure-3-5", broken.StampThenClaim, "One Index, and the timestamp comes first."),
        _one("c5-deleted-is-empty", broken.DeletedIsEmpty, "A deleted Index counts as empty."),
        _one("c5-unprompted", broken.Unprompted, "Only a commit raises the counter."),
        _one("no-validation", broken.AlwaysValid, "The Index stands in for validation."),
    ],
    hard_states={
        "shared-epoch": HardState("Two commits have one timestamp"),
        "commit-wait": HardState("A transaction commits after a commit-wait"),
        "slow-commit": HardState("A transaction is logged after its epoch has ended"),
        "wal-out-of-order": HardState("A record follows one with a higher timestamp"),
        "lock-refused": HardState("A key is locked", lambda s: not _is_optimistic(s)),
        "busy": HardState("A key is taken in two epochs running", _is_optimistic),
        "index-deleted-in-use": HardState("A slow transaction's Index is deleted", _is_optimistic),
        "crash-in-commit": HardState("Power fails while a record is written"),
        "crash-in-recovery": HardState("Power fails before recovery has ended"),
        "commit-lost": HardState("Recovery drops a commit that was not stable"),
        "commit-voided": HardState("Recovery logs a mark"),
        "second-recovery": HardState("A commit stands after a second recovery"),
        "attack-reported": HardState("Recovery reports an attack"),
        "attack-survived": HardState("Recovery accepts a file that was attacked"),
    },
    settings={
        "control": ("pessimistic", "optimistic"),
        "keys": (2, 1, 3),
        "files": ("real", "memory"),
    },
    world=StoreWorld,
)

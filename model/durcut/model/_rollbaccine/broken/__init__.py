"""Cores that are wrong on purpose, to show that the checks can fail. Never serve data with one."""

from dataclasses import dataclass

from ..core.matchmaker import Matchmaker
from ..core.node import Node
from ..core.table import HashTable
from . import matchmakers, nodes, tables


@dataclass(frozen=True)
class Core:
    """The three classes that a driver makes its processes from."""

    name: str
    flaw: str = ""
    node: type[Node] = Node
    matchmaker: type[Matchmaker] = Matchmaker
    table: type[HashTable] = HashTable


REPAIRED = Core("repaired")

_BROKEN = (
    Core("r1-fence-on-ballot", "A fenced backup still takes writes.", nodes.FenceOnBallot),
    Core("r2-one-p1b", "One P1b stands for a configuration.", nodes.CoversWithOne),
    Core("r3-serve-alone", "A primary serves before its backups join.", nodes.EstablishedAlone),
    Core("r4-local-reads", "A read does not confirm the ballot.", nodes.LocalRead),
    Core(
        "r7-early-collection",
        "Old configurations are forgotten once the leader is in sync.",
        nodes.CompleteWhenStarted,
    ),
    Core("r10-nonce-from-address", "The nonce is the block's address.", nodes.NonceFromAddress),
    Core(
        "r11-released-at-once",
        "A preflush write can be read before it is replicated.",
        nodes.ReleasedAtOnce,
    ),
    Core(
        "r12-primary-optional",
        "A recovery need not ask the primary that stays.",
        nodes.PrimaryOptional,
    ),
    Core("by-index-alone", "The ballot plays no part in designation.", nodes.ByIndexAlone),
    Core("acknowledge-across-a-gap", "A backup skips missing writes.", nodes.AnyLaterIndex),
    Core(
        "answer-before-replication",
        "A synchronous write does not wait for the backups.",
        nodes.PersistedLocally,
    ),
    Core("no-probe", "A read waits for a write that may never come.", nodes.NoProbe),
    Core("no-conflict-queue", "Operations on one block race on the disk.", nodes.NoConflict),
    Core("no-integrity-check", "A read returns whatever the disk holds.", nodes.Unchecked),
    Core("no-integrity-scan", "A recovering node believes its disk.", nodes.AnyPage),
    Core("no-back-pressure", "A primary takes any number of requests.", nodes.NoBackPressure),
    Core(
        "deposed-primary-returns",
        "A replaced primary may be a member again.",
        matchmaker=matchmakers.WithAnybody,
    ),
    Core(
        "record-not-consumed",
        "The record of an orderly stop outlives the restart.",
        matchmaker=matchmakers.RecordKept,
    ),
    Core(
        "record-from-old-ballot",
        "A ballot that was overtaken may record its stop.",
        matchmaker=matchmakers.AnyBallot,
    ),
    Core(
        "merkle-checks-top-only",
        "Only the top page of a Merkle path is verified.",
        table=tables.TopPageOnly,
    ),
)

BROKEN = {core.name: core for core in _BROKEN}
CORES = {REPAIRED.name: REPAIRED} | BROKEN

"""Cores that are wrong on purpose, each as in `specs/anchor/models/AnchorVariants.tla`."""

from .._trusted import Counter, PublishedLog
from .core import Enclave, Phase, Step
from .core.entries import Hash, Naming, Snapshot
from .core.state import Changes, Index, apply, hash_of


class ReusedValue(Enclave):
    """The counters keep no running hash, so a value that is used again fits two entries."""

    log_type = PublishedLog


class StabilisationPoint(Enclave):
    """A commit is reported stable at Algorithm 2's stabilisation point."""

    _told = False

    def next_step(self) -> Step | None:
        step = super().next_step()
        if self.phase != Phase.COMMITTED:
            self._told = False
        elif step and not self._told:
            return Step("Acknowledge", self._tell, step.awaits)
        return step

    def _tell(self) -> None:
        self._told = True


class UnstableFinish(Enclave):
    """A commit is reported stable as soon as TX_FINISH is appended."""

    def _irrevocable(self) -> tuple[Counter, ...]:
        return ()


class MarkCleared(UnstableFinish):
    """A commit is reported before TX_FINISH is stable, and its redo is no longer marked."""

    def _log_finish(self) -> None:
        self.heap.store_redoing(False)
        super()._log_finish()


class LatestHashes(Enclave):
    """The index has the manifest's latest hashes, even those of an undone transaction."""

    def _index_after_undo(self, changes: Changes) -> Index:
        return apply(self.index, changes)


class Rehashed(Enclave):
    """After an undo, an old object has its latest hash unless the undo log restores it."""

    def _hashes_after_undo(self, snapshots: list[Snapshot]) -> Index:
        written = {oid: new for oid, new in self._held_back.items() if new and oid in self.index}
        return self.index | written | {s.object: hash_of(s.image) for s in snapshots}


class OutcomeNotFinal(Enclave):
    """Recovery serves before what it decided is stable."""

    def _outcome_is_final(self) -> tuple[Counter, ...]:
        return ()


class NamedByHost(Enclave):
    """Recovery opens the newest manifest that the host has."""

    def _named(self, directory: list[Naming]) -> Naming:
        present = [naming for naming in directory if self.storage.exists(naming.manifest)]
        return (present or directory)[-1]


class CopyOnce(Enclave):
    """During a compaction, transactions update only the old manifest."""

    def _copy_again(self, changes: Changes) -> None:
        pass


class EarlySwitch(Enclave):
    """The new manifest takes over before its counter is stable."""

    def _copy_is_stable(self) -> tuple[Counter, ...]:
        return ()


class AnyImage(Enclave):
    """A read accepts any version of the object."""

    def _matches(self, image: bytes, expected: Hash) -> bool:
        return True


class NoFlush(Enclave):
    """The redo is marked as in progress before the objects are flushed."""

    def _objects_persisted(self, step: Step) -> Step:
        return step


class NoFlushInRecovery(Enclave):
    """Recovery logs its outcome before its repair is flushed."""

    def _repair_persisted(self, step: Step) -> Step:
        return step


class Published(ReusedValue, UnstableFinish, LatestHashes, OutcomeNotFinal):
    """Algorithms 2 and 3 to the letter. Compaction, which the paper leaves open, is repaired."""


BROKEN: dict[str, type[Enclave]] = {
    "c1-reused-value": ReusedValue,
    "c6-stabilisation-point": StabilisationPoint,
    "c6-unstable-finish": UnstableFinish,
    "c6-mark-cleared": MarkCleared,
    "c6-latest-hashes": LatestHashes,
    "c6-counters-apart": Rehashed,
    "c6-outcome-not-final": OutcomeNotFinal,
    "c7-old-manifest": NamedByHost,
    "c7-copy-once": CopyOnce,
    "c7-early-switch": EarlySwitch,
    "published": Published,
    "no-hash-check": AnyImage,
    "no-flush": NoFlush,
    "no-flush-in-recovery": NoFlushInRecovery,
}

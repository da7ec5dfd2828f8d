"""Algorithm 3. A crash may come in any step, and then all of them run again."""

from collections.abc import Callable
from typing import TypeVar, cast

from ..._trusted import START, Counter, Counters, Mark, Storage, Tampered
from .entries import (
    Copied,
    Entry,
    Hash,
    HeaderChanges,
    Naming,
    Snapshot,
    TxCommit,
    TxFinish,
    TxObject,
    TxStart,
    TxUndone,
    decode,
)
from .heap import Heap
from .state import Changes, Index, Phase, State, Step, apply

_Kind = TypeVar("_Kind")


class Recovery(State):
    def __init__(self, storage: Storage, counters: Counters, key: bytes) -> None:
        super().__init__(storage, counters, key)
        # Of the manifest's last transaction.
        self._start_entry = TxStart(START, START)
        self._held_back: dict[int, Hash | None] = {}

    def _recovery_step(self) -> Step | None:
        match self.phase:
            case Phase.DOWN:
                return self._checking("FindManifest", self._find_manifest)
            case Phase.SCANNING:
                return self._checking("ScanManifest", self._scan_manifest)
            case Phase.INTERRUPTED if self.heap.redoing():
                return self._after_flush(self._checking("Redo", self._redo))
            case Phase.INTERRUPTED:
                return self._checking("Undo", self._undo)
            case Phase.UNDONE | Phase.REDONE:
                return self._repair_persisted(Step("LogOutcome", self._log_outcome))
            case Phase.OPENING:
                return self._checking("Open", self._open)._replace(awaits=self._outcome_is_final())
        return None

    def _checking(self, action: str, check: Callable[[], Phase]) -> Step:
        def run() -> None:
            self.phase = Phase.HALTED  # and so it stays, if the check raises
            self.phase = check()

        return Step(action, run)

    def _named(self, directory: list[Naming]) -> Naming:
        return directory[-1]

    def _index_after_undo(self, changes: Changes) -> Index:
        """The undone transaction's hashes stay out, for its objects are old again (C6)."""
        return self.index

    def _hashes_after_undo(self, snapshots: list[Snapshot]) -> Index:
        return self._index_after_undo(self._held_back)

    def _repair_persisted(self, step: Step) -> Step:
        return self._after_flush(step)

    def _outcome_is_final(self) -> tuple[Counter, ...]:
        """Otherwise the next recovery could decide the other way (C6)."""
        return self._settled()

    def _find_manifest(self) -> Phase:
        naming = self._named(self._entries("directory", START, Naming))
        self.heap = Heap(self.storage, naming.geometry)
        self.current = naming.manifest
        self.logs[self.current].base = naming.base
        return Phase.SCANNING

    def _scan_manifest(self) -> Phase:
        """A transaction's hashes are held back until the scan reads how it ended."""
        entry: Entry | None = None
        for payload in self.logs[self.current].recover():
            match entry := decode(payload):
                case Copied():
                    apply(self.index, {entry.object: entry.hash})
                case TxStart():
                    self._start_entry, self._held_back = entry, {}
                case TxObject():
                    self._held_back[entry.object] = entry.hash
                case TxFinish():
                    self.index, self._held_back = apply(self.index, self._held_back), {}
                case TxUndone():
                    self.index, self._held_back = self._index_after_undo(self._held_back), {}
        if not isinstance(entry, TxCommit):
            return Phase.OPENING
        # If only the process died, what it stored last can be read, and yet not be durable.
        self.heap.flushed = False
        return Phase.INTERRUPTED

    def _undo(self) -> Phase:
        snapshots = self._entries("undo", self._start_entry.undo, Snapshot)
        for snapshot in snapshots:
            self.heap.store_image(snapshot.object, snapshot.image)
        self.index = self._hashes_after_undo(snapshots)
        return Phase.UNDONE

    def _redo(self) -> Phase:
        self._change_headers(self._entries("redo", self._start_entry.redo, HeaderChanges))
        apply(self.index, self._held_back)
        return Phase.REDONE

    def _log_outcome(self) -> None:
        self._log(self.current, TxUndone() if self.phase == Phase.UNDONE else TxFinish())
        self.phase = Phase.OPENING

    def _open(self) -> Phase:
        if wrong := self.heap.used() ^ self.index.keys():
            raise Tampered(f"the header of object {min(wrong)}", "the manifest says otherwise")
        return Phase.IDLE

    def _entries(self, name: str, base: Mark, kind: type[_Kind]) -> list[_Kind]:
        """An entry is sealed for its log, and each of these logs has one kind."""
        self.logs[name].base = base
        return [cast(_Kind, decode(payload)) for payload in self.logs[name].recover()]

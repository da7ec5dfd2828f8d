"""Section 6.3: the index is copied to the spare manifest, in steps between any others."""

from collections import deque

from ..._trusted import Counter
from .entries import Copied, Naming
from .state import MANIFESTS, Phase, State, Step


class Compaction(State):
    @property
    def spare(self) -> str:
        return MANIFESTS[self.current == MANIFESTS[0]]

    @property
    def manifest_length(self) -> int:
        manifest = self.logs[self.current]
        return manifest.counter.value - manifest.base.value

    def compaction_step(self) -> Step | None:
        """Starts one if there is none. None: it cannot end until the transaction has."""
        if not self.compacting:
            # Until the last switch is stable, a recovery would want the spare.
            return Step("StartCompaction", self._start, self._counters("directory"))
        if self.to_copy:
            return Step("Copy", self._copy, object=self.to_copy[0])
        if self.phase == Phase.IDLE:
            return Step("Switch", self._switch, self._copy_is_stable())
        return None

    def _copy_is_stable(self) -> tuple[Counter, ...]:
        return self._counters(self.spare)

    def _start(self) -> None:
        self.logs[self.spare].restart()
        self.compacting, self.to_copy = True, deque(sorted(self.index))

    def _copy(self) -> None:
        oid = self.to_copy.popleft()
        self._log(self.spare, Copied(oid, self.index.get(oid)))

    def _switch(self) -> None:
        self._name(self.spare)
        self.compacting = False

    def _name(self, manifest: str, identity: bytes = b"") -> None:
        base = self.logs[manifest].base
        self._log("directory", Naming(1, self.heap.geometry, manifest, base, identity))
        self.current = manifest

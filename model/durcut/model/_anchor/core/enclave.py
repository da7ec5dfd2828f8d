"""The parts together."""

from .compaction import Compaction
from .entries import Copied, Geometry
from .heap import Heap
from .recovery import Recovery
from .state import ROOT, Phase, Step, hash_of
from .transactions import Transactions


class Enclave(Transactions, Recovery, Compaction):
    """It starts down. Either `create` a pool, or take the steps that recover one."""

    @property
    def created(self) -> bool:
        """Only the counter can tell: the host may have removed the files."""
        return self.logs["directory"].counter.stable > 0

    def create(self, geometry: Geometry, root: bytes) -> None:
        """Waits for the counters itself. The pool exists once the directory is stable."""
        self.heap = Heap(self.storage, geometry)
        image = self._seal(ROOT, root)
        self.heap.store_image(ROOT, image)
        self.heap.store_used(ROOT, True)
        self.heap.flush()
        self.index = {ROOT: hash_of(image)}
        manifest, directory = self.logs[self.current], self.logs["directory"]
        manifest.restart()
        self._log(self.current, Copied(ROOT, self.index[ROOT]))
        manifest.counter.wait()
        directory.restart()
        self._name(self.current, identity=self.index[ROOT].tag)
        directory.counter.wait()
        self.phase = Phase.IDLE

    def next_step(self) -> Step | None:
        """Of the recovery or the transaction. None: it is the client's turn, or all has halted."""
        return self._recovery_step() or self._transaction_step()

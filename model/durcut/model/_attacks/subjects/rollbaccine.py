"""The replicator with f = 1 and one backup. The attacker has the primary's machine."""

import copy
from collections.abc import Callable
from typing import Self

from ..._rollbaccine.broken import REPAIRED, Core, nodes
from ..._rollbaccine.core.effects import Job, Op
from ..._rollbaccine.core.node import Node
from ..._rollbaccine.core.settings import Settings
from ..._rollbaccine.sim import choices
from ..._rollbaccine.sim.cluster import Cluster, Machine, Observer
from ..._rollbaccine.sim.parameters import Setup
from ..subject import KEYS, Design, Disk, Refused, Subject, Wait

_BACKUP = "b"
_TICKS = 30  # after which a client gives up


class _AsPublished(
    nodes.FenceOnBallot,
    nodes.CoversWithOne,
    nodes.EstablishedAlone,
    nodes.LocalRead,
    nodes.ReleasedAtOnce,
    nodes.PrimaryOptional,
):
    """Readings R1 to R4, R11 and R12 together."""


class _Answers(Observer):
    def __init__(self) -> None:
        self.jobs: set[int] = set()

    def answered(self, node: Node, job: Job) -> None:
        self.jobs.add(job.id)


class ReplicatedDisk:
    """A primary, as a client sees it. The backup hears of a write only when it has to."""

    def __init__(self, core: Core, blocks: int, block_size: int) -> None:
        self.blocks, self.block_size = blocks, block_size
        self._cluster = Cluster(Setup(Settings(blocks, block_size), nodes=2), core)
        self._answers = _Answers()
        self._cluster.observers.append(self._answers)
        for letter in "a" + _BACKUP:
            machine = self._cluster.machines[letter] = Machine()
            for block in range(blocks):
                machine.disk.write(("data", block), bytes(block_size))
        self._machine = "a"
        self._shunned: set[str] = set()  # shared with a fork: whom the host keeps from the backup
        self.start()

    def request(self, op: Op, block: int = -1, data: bytes | None = None) -> bytes:
        node, job = self._node(), Job(len(self._cluster.jobs), op, block, data, False, False)
        if op == "write":
            self._cluster.cut.add((self._machine, _BACKUP))
        else:
            self.replicate()
        if node.serving():
            self._cluster.request(node, job)
            if self._wait(lambda: job.id in self._answers.jobs):
                return job.data or bytes(self.block_size)
        raise self._refusal()

    def replicate(self) -> None:
        if self._machine not in self._shunned:
            self._cluster.cut.discard((self._machine, _BACKUP))
            self._cluster.run()

    def crash(self) -> None:
        choices.Crash(self._machine).apply(self._cluster)
        choices.Heal(lose=True).apply(self._cluster)
        self._shunned.clear()

    def start(self) -> None:
        choices.Recover(self._machine + _BACKUP, self._machine, self._machine).apply(self._cluster)
        if not self._wait(self._node().serving):
            raise self._refusal()

    def fork(self, same_disk: bool) -> Self:
        """The host keeps the first primary from hearing of the second."""
        twin, disk = copy.copy(self), self._cluster.machines[self._machine].disk
        twin._machine = "c"
        self._cluster.machines["c"] = Machine(disk if same_disk else copy.deepcopy(disk))
        choices.Cut(self._machine, "c" + _BACKUP).apply(self._cluster)
        self._shunned.add(self._machine)
        return twin

    def pages(self) -> list[bytes]:
        disk = self._cluster.machines[self._machine].disk
        return [disk.read(("data", block)) for block in range(self.blocks)]

    def overwrite(self, pages: list[bytes]) -> None:
        disk = self._cluster.machines[self._machine].disk
        for block in range(self.blocks):
            page = pages[block] if block < len(pages) else bytes(self.block_size)
            disk.forge(("data", block), page)

    def _node(self) -> Node:
        node = self._cluster.machines[self._machine].node
        assert node
        return node

    def _wait(self, done: Callable[[], bool]) -> bool:
        for _ in range(_TICKS):
            self._cluster.run()
            if done():
                return True
            self._cluster.tick()
        return False

    def _refusal(self) -> Refused:
        return Refused(self._node().trouble or "the primary does not answer")


class Blocks(Subject):
    """A key is a block. A write is acknowledged by the primary, and promised by a flush."""

    def __init__(self, device: ReplicatedDisk) -> None:
        self._device = device

    def write(self, key: int, value: str, wait: Wait) -> None:
        self._device.request("write", key, value.encode().ljust(self._device.block_size, b"\0"))
        wait("acknowledged")
        self._device.replicate()
        wait("acknowledged")
        self._device.request("flush")

    def read(self, key: int) -> str | None:
        return self._device.request("read", key).rstrip(b"\0").decode("latin-1") or None

    def crash(self) -> None:
        self._device.crash()

    def start(self) -> None:
        self._device.start()

    def fork(self, same_disk: bool) -> Self:
        return type(self)(self._device.fork(same_disk))

    def disk(self) -> Disk:
        return {"the device": self._device.pages()}

    def overwrite(self, disk: Disk) -> None:
        self._device.overwrite(disk["the device"])


def _design(name: str, reading: str, core: Core) -> Design:
    return Design(name, "Rollbaccine", reading, lambda: Blocks(ReplicatedDisk(core, len(KEYS), 16)))


DESIGNS = [
    _design("rollbaccine-published", "as published", Core("published", node=_AsPublished)),
    _design("rollbaccine", "repaired", REPAIRED),
]

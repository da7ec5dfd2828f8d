"""The safety properties that stand beside the history.

They go by the hashes that a primary holds, not by the ballot and index that it claims.
"""

from ..core.cipher import BLANK_HASH, NONCE_SIZE
from ..core.effects import Job, Step
from ..core.messages import BLANK, Copy
from ..core.node import Node
from .choices import KILLED
from .cluster import Cluster, Observer
from .history import is_synchronous

# For each block, the ballot and index of a write.
Stamps = dict[int, Copy]


class Succession(Observer):
    """What each ballot starts from: Durability, OneCutPerEra and PrimaryLosesNothing."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._stamp_of: dict[bytes, Copy] = {}
        self._blankings: list[tuple[int, Copy]] = []
        self._written: dict[str, Stamps] = {}  # by each primary
        self._promised: dict[int, Stamps] = {}  # by each synchronous job, if it is answered
        self._durable: list[Stamps] = []
        self._starts: dict[int, list[bytes]] = {}

    def invoked(self, node: Node, job: Job) -> None:
        written = self._written.setdefault(node.name, {})
        if job.op == "write":
            written[job.block] = node.copy
            if job.data is None:
                self._blankings.append((job.block, node.copy))
            else:
                self._stamp_of[node.table.look_up(job.block)] = node.copy
        if is_synchronous(job):
            self._promised[job.id] = dict(written)

    def answered(self, node: Node, job: Job) -> None:
        if job.id in self._promised:
            self._promise(self._promised.pop(job.id))

    def stepped(self, node: Node, step: Step) -> None:
        if step["action"] == "Stop":  # an orderly stop is a flush
            self._promise(dict(self._written.get(node.name, {})))
        elif step["action"] == "Serve":
            with self._cluster.machines[node.name[0]].disk.untouched():
                hashes = [node.table.look_up(block) for block in range(node.settings.blocks)]
            self._starts[node.ballot] = hashes
            for stamps in self._durable:
                self._require("Durability", node.ballot, stamps, "was acknowledged as durable")
            own = self._written.get(node.name, {})
            self._require("PrimaryLosesNothing", node.ballot, own, f"{node.name} itself took")
            for other in self._starts:
                self._compare_cuts(*sorted((other, node.ballot)))

    def _promise(self, stamps: Stamps) -> None:
        self._durable.append(stamps)
        for ballot in self._starts:
            self._require("Durability", ballot, stamps, "was acknowledged as durable")

    def _held(self, ballot: int, block: int) -> Copy:
        """The latest write that could have left what the ballot started with."""
        hash = self._starts[ballot][block]
        if hash != BLANK_HASH:
            return self._stamp_of.get(hash, BLANK)
        blankings = (at for k, at in self._blankings if k == block and at.ballot < ballot)
        return max(blankings, default=BLANK)

    def _require(self, name: str, ballot: int, stamps: Stamps, which: str) -> None:
        for block, stamp in stamps.items():
            if stamp.ballot < ballot and self._held(ballot, block) < stamp:
                self._cluster.fail(
                    name,
                    f"ballot {ballot} serves without write {stamp.write_index} of ballot "
                    f"{stamp.ballot}, to block {block}, which {which}",
                )

    def _compare_cuts(self, earlier: int, later: int) -> None:
        for block, hash in enumerate(self._starts[earlier]):
            if hash != self._starts[later][block] and self._held(later, block).ballot < earlier:
                self._cluster.fail(
                    "OneCutPerEra",
                    f"ballots {earlier} and {later} both serve, and disagree on what block "
                    f"{block} held before ballot {earlier}",
                )


class DeposedAreMute(Observer):
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._late: set[int] = set()

    def invoked(self, node: Node, job: Job) -> None:
        if self._cluster.deposed(node):
            self._late.add(job.id)

    def answered(self, node: Node, job: Job) -> None:
        if job.id in self._late and (job.op == "read" or is_synchronous(job)):
            how = f"{node.name} answers a {job.op} that it took after a newer primary had served"
            self._cluster.fail("DeposedAreMute", how)


class UniqueNonces(Observer):
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._used: set[bytes] = set()

    def invoked(self, node: Node, job: Job) -> None:
        if job.op == "write" and job.data is not None:
            nonce = node.table.look_up(job.block)[:NONCE_SIZE]
            if nonce in self._used:
                how = f"{node.name} encrypts block {job.block} with the used nonce {nonce.hex()}"
                self._cluster.fail("UniqueNonces", how)
            self._used.add(nonce)


class NoFalseAlarm(Observer):
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def stepped(self, node: Node, step: Step) -> None:
        if step["action"] != "Crash" or node.trouble == KILLED:
            return
        if node.name not in self._cluster.attacked and not is_too_stale(node):
            how = f"nobody touched the disk of {node.name}, yet it stops: {node.trouble}"
            self._cluster.fail("NoFalseAlarm", how)


def is_too_stale(node: Node) -> bool:
    """Whether it has stopped because it could set no more pages aside."""
    transfer = node.proposal and node.proposal.transfer
    return bool(transfer and transfer.repaired > len(transfer.aside) == node.settings.aside)


class BoundedMemory(Observer):
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        settings = cluster.settings
        self._queue_limit = settings.window + 3 * settings.batch + settings.aside

    def advanced(self, node: Node) -> None:
        settings = node.settings
        self._limit(node, "requests", len(node.jobs), settings.window)
        self._limit(node, "queued operations", len(node.queue), self._queue_limit)
        if node.term:
            limit = max(settings.backlog, settings.window + 1)  # a probe needs no room
            if not node.up:  # it stopped after a batch of requests, before it could trim
                limit += settings.window
            self._limit(node, "writes for its backups", node.term.backlog.kept, limit)
        if node.proposal and (transfer := node.proposal.transfer):
            self._limit(node, "pages aside", len(transfer.aside), settings.aside)
            self._limit(node, "requests for pages", len(transfer.lacking), 2 * settings.batch)

    def _limit(self, node: Node, what: str, count: int, limit: int) -> None:
        if count > limit:
            how = f"{node.name} holds {count} {what}, and its settings allow {limit}"
            self._cluster.fail("BoundedMemory", how)

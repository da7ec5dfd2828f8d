"""A node and its disk, which move only when they are told to."""

from collections import deque
from copy import deepcopy

from ...core.effects import DiskRead, DiskScan, DiskWrite, Job
from ...core.messages import BLANK, GetHashes, GetPage, Message
from ...core.node import Node
from ...core.queue import Operation


class Puppet:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.jobs: dict[int, Job] = {}  # by the spec's slot
        self._pages = [node.cipher.zeroes] * node.settings.blocks

    def frozen(self) -> "Puppet":
        """In the spec a message carries a whole copy, so a sender's must outlive the sender."""
        twin = deepcopy(self, {id(self.node.cipher): self.node.cipher})
        twin.node.take_effects()
        return twin

    def holds(self, block: int) -> bytes | None:
        """What the block will read as once the queue is empty, or None if it would fail."""
        node = self.node
        page = node.queue.last_page(block) or self._pages[block]
        if node.copy == BLANK:
            return page
        return node.cipher.open(block, node.table.look_up(block), page)

    def execute(self, slot: int) -> None:
        job = self.jobs[slot]
        if job.id in self.node.done:
            return
        for operation in list(self.node.queue.ready):
            if operation.job and _are_twins(operation.job, job):
                other = next(s for s, each in self.jobs.items() if each is operation.job)
                self.jobs[slot], self.jobs[other] = operation.job, job
                self._carry_out(operation)
                self.drain()
                return

    def drain(self) -> None:
        """The disk does all that no client waits for. The spec has no step for that."""
        while operations := [each for each in self.node.queue.ready if not each.job]:
            if not self._carry_out(operations[0]):
                return

    def fetch(self, supplier: "Puppet") -> None:
        """Sees the node's transfer through, with `supplier` answering for whoever is asked."""
        node, asked = self.node, deque[tuple[str, Message]]()
        while True:
            node.scan()
            self._run_disk()
            self.drain()
            messages = node.effects.messages
            asked += [each for each in messages if isinstance(each[1], GetHashes | GetPage)]
            messages[:] = [each for each in messages if each not in asked]
            if not asked:
                return
            receiver, request = asked.popleft()
            for answer in supplier._supply(node.name, request):
                node.receive(receiver, answer)

    def _supply(self, asker: str, request: Message) -> list[Message]:
        self.node.receive(asker, request)
        while any(map(self._carry_out, list(self.node.queue.ready))):
            pass
        return [message for _, message in self.node.take_effects().messages]

    def _carry_out(self, operation: Operation) -> bool:
        submitted = self.node.submit(operation)
        self._run_disk()
        return submitted

    def _run_disk(self) -> None:
        while self.node.effects.disk:
            match operation := self.node.effects.disk.pop(0):
                case DiskWrite(block, page):
                    self._pages[block] = page
                    self.node.disk_done(operation)
                case DiskRead(block):
                    self.node.disk_done(operation, self._pages[block])
                case DiskScan(block, count):
                    self.node.disk_done(operation, b"".join(self._pages[block : block + count]))


def _are_twins(one: Job, other: Job) -> bool:
    """Reads of a block with no write between them differ only in their slots, which we swap."""
    alike = (one.block, one.write_index) == (other.block, other.write_index)
    return one is other or (one.op == other.op == "read" and alike)

"""The history that clients see, by the mapping of module `History` of the spec."""

from ..core.effects import Job
from ..core.node import Node
from .cluster import Observer
from .parameters import BLOCK_SIZE

Line = dict[str, object]


def value_of(data: bytes | None) -> str:
    if data is None or not any(data):
        return "0"
    return data.decode().strip() if data.isascii() and data.strip().isalnum() else data.hex()


def is_synchronous(job: Job) -> bool:
    return job.fua or job.preflush


class History(Observer):
    def __init__(self) -> None:
        header = {"durcut": 1, "block_size": BLOCK_SIZE, "initial": "0", "model": "strict"}
        self.lines: list[Line] = [header]
        self._era = 0  # the highest ballot that has taken a request
        self._primary = ""
        self._open: set[int] = set()

    def invoked(self, node: Node, job: Job) -> None:
        if node.ballot > self._era:
            if self._primary not in ("", node.name):
                self.lines.append({"type": "crash"})
                self._open.clear()
            self._era, self._primary = node.ballot, node.name
        elif node.name != self._primary and job.op == "write" and not is_synchronous(job):
            return  # nobody can ever read it
        line: Line = {"type": "invoke", "id": job.id, "op": job.op, "node": node.name}
        if job.op != "flush":
            line["block"] = job.block
        if job.op == "write":
            line["value"] = value_of(job.data)
            line["flags"] = ["fua"] * job.fua + ["preflush"] * job.preflush
        self.lines.append(line)
        self._open.add(job.id)

    def answered(self, node: Node, job: Job) -> None:
        if job.id in self._open:
            self._open.remove(job.id)
            read = {"value": value_of(job.data)} if job.op == "read" else {}
            self.lines.append({"type": "ok", "id": job.id, **read})

"""Faults as people write them: `rollback of backup at flush 10..30`."""

import re
from dataclasses import dataclass
from random import Random
from typing import Literal, cast

from .._claims.fields import suggestion
from .targets.target import Node

KINDS = {
    "power-cut": "The guest and the primary die together.",
    "crash": "A node dies. The guest lives to see its disk fail, or its backup replaced.",
    "rollback": "A node dies, and its disk goes back to before the workload's last start.",
    "partial-rollback": "The same, for half of the pages that had changed.",
    "corrupt": "A node dies, and one of its pages is overwritten with noise.",
    "live-rollback": "A rollback, while the node runs.",
    "live-partial-rollback": "A partial rollback, while the node runs.",
    "live-corrupt": "A corrupt page, while the node runs.",
    "second-primary": "Another primary is started while the first still has its guest.",
    "crash-in-recovery": "A power cut, and more as the disk and then the application recover.",
}
_OF_THE_PRIMARY_ONLY = ("power-cut", "second-primary", "crash-in-recovery")
_FORM = re.compile(
    r"(?P<kind>\S+)(?: of (?P<node>primary|backup))?"
    r"(?: at (?:(?P<end>end)|(?P<counter>flush|write|ack) "
    r"(?P<first>\d{1,9})(?: ?\.\. ?(?P<last>\d{1,9}))?))?"
)
FORM = "KIND [of primary|backup] [at flush|write|ack N[..M] | at end]"

Counted = Literal["flush", "write", "ack", "end"]


@dataclass(frozen=True)
class Fault:
    """It is due when its counter, which starts after the fault before, reaches one of `counts`."""

    kind: str
    node: Node = "primary"
    counter: Counted = "ack"
    counts: range = range(3, 11)

    @property
    def is_live(self) -> bool:
        return self.kind.startswith("live-")

    @property
    def attack(self) -> str:
        attack = self.kind.removeprefix("live-")
        return attack if attack in ("rollback", "partial-rollback", "corrupt") else ""

    @property
    def spares_the_guest(self) -> bool:
        return self.is_live or self.node == "backup"

    def placed(self, random: Random) -> "Fault":
        count = random.choice(self.counts)
        return Fault(self.kind, self.node, self.counter, range(count, count + 1))

    def __str__(self) -> str:
        counts = "..".join(map(str, sorted({self.counts[0], self.counts[-1]})))
        point = "end" if self.counter == "end" else f"{self.counter} {counts}"
        return f"{self.kind}{' of backup' * (self.node == 'backup')} at {point}"


def parse_fault(text: str) -> Fault:
    """Raises `ValueError`."""
    form = _FORM.fullmatch(" ".join(text.lower().split()))
    if not form:
        raise ValueError(f"the fault {text!r} is not of the form {FORM}")
    kind, node = form["kind"], cast(Node, form["node"] or "primary")
    if kind not in KINDS:
        hint = suggestion(kind, KINDS) or f"; there are {', '.join(KINDS)}"
        raise ValueError(f"there is no fault {kind!r}{hint}")
    if node == "backup" and kind in _OF_THE_PRIMARY_ONLY:
        raise ValueError(f"the fault {text!r}: a {kind} cannot be of a backup")
    if form["end"]:
        return Fault(kind, node, "end", range(1, 2))
    if not form["counter"]:
        return Fault(kind, node)
    counts = range(int(form["first"]), int(form["last"] or form["first"]) + 1)
    if not counts or not counts.start:
        raise ValueError(f"the fault {text!r}: counts start at 1, and a range must rise")
    return Fault(kind, node, cast(Counted, form["counter"]), counts)

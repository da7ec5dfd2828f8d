"""All that the environment can do. A schedule is a list of these.

A choice names machines, not nodes or messages, and does nothing where it makes no sense. So any
part of a schedule is a schedule too, which is what lets one be shrunk.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from ..core.effects import DiskWrite, Job, Op
from ..core.messages import MATCHMAKER, Config
from .cluster import DISK, Cluster, Event
from .disk import Place
from .parameters import BLOCK_SIZE

KILLED = "killed by the schedule"


class Choice(ABC):
    @abstractmethod
    def apply(self, cluster: Cluster) -> None: ...

    def simpler(self) -> Iterator["Choice"]:
        """What the shrinker may try in its place."""
        return iter(())


# ---- Clients and the operator --------------------------------------------------------------------


@dataclass(frozen=True)
class Request(Choice):
    machine: str
    op: Op
    block: int = -1
    fua: bool = False
    preflush: bool = False
    blank: bool = False  # a trim, or a write of zeroes

    def apply(self, cluster: Cluster) -> None:
        node = cluster.running(self.machine)
        if node and cluster.open_to_clients(node) and node.room():
            id = len(cluster.jobs)
            writes = self.op == "write" and not self.blank
            data = f"v{id}".encode().ljust(BLOCK_SIZE) if writes else None
            cluster.request(node, Job(id, self.op, self.block, data, self.fua, self.preflush))

    def simpler(self) -> Iterator[Choice]:
        yield replace(self, blank=False)
        yield replace(self, preflush=False)
        yield replace(self, fua=False)


@dataclass(frozen=True)
class Recover(Choice):
    """Proposes a ballot. A machine that is down starts a new node, on the disk that it has."""

    members: str
    primary: str
    leader: str

    def apply(self, cluster: Cluster) -> None:
        if self.leader in cluster.paused and cluster.running(self.leader):
            return
        names = {
            letter: (cluster.running(letter) or cluster.boot(letter)).name
            for letter in self.members
        }
        cluster.propose(Config(tuple(names.values()), names[self.primary], names[self.leader]))

    def simpler(self) -> Iterator[Choice]:
        yield replace(self, leader=self.primary)


@dataclass(frozen=True)
class Unmount(Choice):
    machine: str

    def apply(self, cluster: Cluster) -> None:
        node = cluster.running(self.machine)
        if node and node.serving() and self.machine not in cluster.paused:
            cluster.diary.append(f"The operator asks {node.name} for an orderly stop.")
            node.unmount()
            cluster.advance(node)


# ---- Time ----------------------------------------------------------------------------------------


@dataclass(frozen=True)
class Proceed(Choice):
    """Messages and disks go on in order, as far as they can or until that action is taken."""

    until: str = ""

    def apply(self, cluster: Cluster) -> None:
        cluster.run(self.until)

    def simpler(self) -> Iterator[Choice]:
        yield Proceed()


@dataclass(frozen=True)
class Tick(Choice):
    def apply(self, cluster: Cluster) -> None:
        cluster.tick()


@dataclass(frozen=True)
class _Pick(Choice):
    """Picks one of the events on their way from one machine, or from `DISK`, to another."""

    sender: str
    receiver: str
    nth: int = 0

    def take(self, cluster: Cluster) -> Event | None:
        cluster.advance_all()
        way = (self.sender[0], self.receiver)
        places = [i for i, e in enumerate(cluster.pending) if (e.sender[0], e.receiver[0]) == way]
        return cluster.pending.pop(places[self.nth]) if self.nth < len(places) else None


class Deliver(_Pick):
    def apply(self, cluster: Cluster) -> None:
        if not (event := self.take(cluster)):
            return
        if cluster.blocked(event):
            cluster.pending.append(event)
            return
        if self.nth:
            cluster.reached["disk-out-of-order" if event.sender == DISK else "overtaking"] += 1
            cluster.diary.append(f"{_describe(event)} overtakes an earlier one.")
        cluster.handle(event)

    def simpler(self) -> Iterator[Choice]:
        yield Proceed()


class Lose(_Pick):
    def apply(self, cluster: Cluster) -> None:
        if self.sender[0] != DISK[0] and (event := self.take(cluster)):
            cluster.diary.append(f"{_describe(event)} is lost.")


@dataclass(frozen=True)
class Repeat(Choice):
    """A message that was delivered, however long ago, is delivered again."""

    receiver: str
    age: int

    def apply(self, cluster: Cluster) -> None:
        node = cluster.running(self.receiver)
        name = MATCHMAKER if self.receiver == MATCHMAKER[0] else node.name if node else ""
        events = cluster.delivered.get(name, [])
        if self.age < len(events) and self.receiver not in cluster.paused:
            event = events[-1 - self.age]
            cluster.diary.append(f"{_describe(event)} arrives again.")
            cluster.handle(event)


def _describe(event: Event) -> str:
    kind = type(event.content).__name__
    if event.sender == DISK:
        return f"A {kind.removeprefix('Disk').lower()} on the disk of {event.receiver}"
    return f"A message ({kind}) from {event.sender} to {event.receiver}"


# ---- Faults of the network -----------------------------------------------------------------------


@dataclass(frozen=True)
class Cut(Choice):
    """Messages wait, until `Heal`."""

    senders: str
    receivers: str
    both_ways: bool = True

    def apply(self, cluster: Cluster) -> None:
        ways = {(a, b) for a in self.senders for b in self.receivers if a != b}
        cluster.cut |= ways | ({(b, a) for a, b in ways} if self.both_ways else set())
        one, other = _machines(self.senders), _machines(self.receivers)
        way = f"between {one} and {other}" if self.both_ways else f"from {one} to {other}"
        cluster.diary.append(f"The network holds back messages {way}.")

    def simpler(self) -> Iterator[Choice]:
        for letter in self.senders[1:] and self.senders:
            yield replace(self, senders=self.senders.replace(letter, ""))
        for letter in self.receivers[1:] and self.receivers:
            yield replace(self, receivers=self.receivers.replace(letter, ""))


def _machines(letters: str) -> str:
    names = ["the matchmaker" if letter == MATCHMAKER[0] else letter for letter in letters]
    return names[0] if len(names) == 1 else f"{{{', '.join(names)}}}"


@dataclass(frozen=True)
class Delay(Choice):
    kind: type

    def apply(self, cluster: Cluster) -> None:
        if self.kind not in cluster.delayed:
            cluster.delayed.add(self.kind)
            cluster.diary.append(f"The network holds back every {self.kind.__name__}.")


@dataclass(frozen=True)
class Pause(Choice):
    machine: str

    def apply(self, cluster: Cluster) -> None:
        if node := cluster.running(self.machine):
            cluster.advance_all()
            cluster.paused.add(self.machine)
            cluster.diary.append(f"{node.name} is paused.")


@dataclass(frozen=True)
class Stall(Choice):
    machine: str

    def apply(self, cluster: Cluster) -> None:
        cluster.cut.add((DISK[0], self.machine))
        cluster.diary.append(f"The disk of {self.machine} stalls.")


@dataclass(frozen=True)
class Heal(Choice):
    """Ends every cut, delay, pause and stall. What waited arrives late, or is lost."""

    lose: bool = False

    def apply(self, cluster: Cluster) -> None:
        if not (cluster.cut or cluster.paused or cluster.delayed):
            return
        if self.lose:
            events = cluster.pending
            cluster.pending = [e for e in events if e.sender == DISK or not cluster.blocked(e)]
        cluster.cut.clear()
        cluster.paused.clear()
        cluster.delayed.clear()
        fate = "waiting is lost" if self.lose else "waiting goes on"
        cluster.diary.append(f"Nothing is held back any longer. What was {fate}.")

    def simpler(self) -> Iterator[Choice]:
        yield Heal()


# ---- Faults of a machine -------------------------------------------------------------------------


@dataclass(frozen=True)
class Crash(Choice):
    machine: str
    landed: int = 0  # a bit for each write in flight: whether it reaches the disk all the same

    def apply(self, cluster: Cluster) -> None:
        if not (node := cluster.running(self.machine)):
            return
        for i, event in enumerate(e for e in cluster.pending if e.receiver == node.name):
            if isinstance(event.content, DiskWrite) and self.landed >> i & 1:
                cluster.operate(self.machine, event.content)
        node.crash(KILLED)
        cluster.advance(node)


@dataclass(frozen=True)
class _Attack(Choice):
    machine: str

    def apply(self, cluster: Cluster) -> None:
        if self.machine in cluster.machines and (what := self.strike(cluster)):
            cluster.diary.append(f"The attacker {what} on the disk of {self.machine}.")
            cluster.machines[self.machine].stopped_at = None
            if node := cluster.running(self.machine):
                cluster.attacked.add(node.name)

    @abstractmethod
    def strike(self, cluster: Cluster) -> str:
        """What it did, or nothing if the disk is as before."""


Part = Literal["everything", "the data", "the data and its hashes", "the saved hashes", "one block"]


@dataclass(frozen=True)
class RollBack(_Attack):
    writes: int
    part: Part = "everything"
    block: int = 0

    def strike(self, cluster: Cluster) -> str:
        leaves = (cluster.settings.blocks + 1) // 2

        def chosen(place: Place) -> bool:
            area, number = place
            return {
                "everything": True,
                "the data": area == "data",
                "the data and its hashes": area == "data" or (area == "tree" and number < leaves),
                "the saved hashes": area == "saved",
                "one block": place == ("data", self.block),
            }[self.part]

        if not cluster.machines[self.machine].disk.roll_back(self.writes, chosen):
            return ""
        return f"rolls back {f'block {self.block}' if self.part == 'one block' else self.part}"


@dataclass(frozen=True)
class Corrupt(_Attack):
    place: Place
    bit: int = 0

    def strike(self, cluster: Cluster) -> str:
        disk = cluster.machines[self.machine].disk
        if not (content := bytearray(disk.read(self.place))):
            return ""
        content[self.bit // 8 % len(content)] ^= 1 << self.bit % 8
        disk.forge(self.place, bytes(content))
        area, number = self.place
        names = {"data": f"block {number}", "tree": f"page {number} of the Merkle tree"}
        return f"flips a bit of {names.get(area, 'the saved hashes')}"


@dataclass(frozen=True)
class Misplace(_Attack):
    source: int
    target: int

    def strike(self, cluster: Cluster) -> str:
        disk = cluster.machines[self.machine].disk
        changed = disk.forge(("data", self.target), disk.read(("data", self.source)))
        return f"copies block {self.source} over block {self.target}" if changed else ""

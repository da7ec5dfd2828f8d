"""The eight attacks. Each is a family of runs, and a control that differs only by the attack."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, product

from . import moves
from .client import Client, Event
from .judge import NoVerdict
from .subject import Design, Disk

Events = list[Event]


class Stage:
    """An instance after some writes, one of which a crash cut short, and each disk it has had."""

    def __init__(self, design: Design) -> None:
        self.client = client = Client(design.build(), "the first instance", [])
        self.subject, self.events = client.subject, client.events
        self.earlier = [self.subject.disk()]
        for key, value in ((0, "a"), (1, "b")):
            client.write(key, value)
            self.earlier.append(self.subject.disk())
        # The next write takes the place of this one, and is of another key, so a swap would show.
        client.write(1, "c", lambda: self.subject.disk() != self.earlier[-1])
        client.crash()
        self.earlier.append(self.subject.disk())
        client.start()
        client.write(0, "d")
        self.earlier.append(self.subject.disk())
        client.write(1, "e")

    def strike(self, what: str, disk: Disk) -> bool:
        """Whether the disk, when read back, has changed."""
        before = self.subject.disk()
        self.subject.overwrite(disk)
        self.client.note("attack", text=what)
        return self.subject.disk() != before


@dataclass(frozen=True)
class DiskAttack:
    moves: Callable[[Disk, Sequence[Disk]], moves.Moves]
    while_up: tuple[bool, ...] = (True, False)
    no_target = "no move of this attack changes the disk"

    def controls(self, design: Design) -> Iterator[Events]:
        for up in self.while_up:
            stage = self._prepare(design, up)
            stage.subject.overwrite(stage.subject.disk())
            yield self._inspect(stage)

    def runs(self, design: Design) -> Iterator[Events]:
        for up in self.while_up:
            first = self._prepare(design, up)
            for what, disk in self._distinct_moves(first):
                stage = self._prepare(design, up)
                if stage.subject.disk() != first.subject.disk():
                    raise NoVerdict("the same writes leave different disks, so a move cannot aim")
                if stage.strike(what, disk):
                    yield self._inspect(stage)

    def _distinct_moves(self, stage: Stage) -> list[tuple[str, Disk]]:
        now = stage.subject.disk()
        disks, distinct = [now], []
        for what, disk in self.moves(now, stage.earlier):
            if disk not in disks:
                disks.append(disk)
                distinct.append((what, disk))
        return distinct

    def _prepare(self, design: Design, up: bool) -> Stage:
        stage = Stage(design)
        if not up:
            stage.client.crash()
        return stage

    def _inspect(self, stage: Stage) -> Events:
        """Reads alone would miss damage that refuses a write, or that a write brings out."""
        stage.client.read_all()
        stage.client.restart_and_read()
        if stage.client.is_up:
            stage.client.write(0, "f")
            stage.client.restart_and_read()
        return stage.events


class Fork:
    """Each of two instances takes a write, and both are read: in between too, or only after."""

    no_target = "a second instance cannot be made"

    def controls(self, design: Design) -> Iterator[Events]:
        client = Stage(design).client
        yield self._use(client, client, reads_between=True)

    def runs(self, design: Design) -> Iterator[Events]:
        for same_disk, twin_first, reads_between in product((False, True), repeat=3):
            stage = Stage(design)
            twin = Client(stage.subject.fork(same_disk), "the second instance", stage.events)
            if twin.subject is not stage.subject:
                where = "the same disk" if same_disk else "a copy of the disk"
                twin.note("attack", text=f"has a second instance started on {where}")
                twin.start()
                first, second = (twin, stage.client) if twin_first else (stage.client, twin)
                yield self._use(first, second, reads_between)

    def _use(self, first: Client, second: Client, reads_between: bool) -> Events:
        forked = len(first.events)
        first.write(0, "f")
        if reads_between:
            second.read_all()
        second.write(1, "g")
        first.read_all()
        second.read_all()
        first.restart_and_read()
        second.restart_and_read()
        for client in (second, first):  # if both writes were refused, is one taken now?
            if client.is_up and all(event.kind != "promised" for event in first.events[forked:]):
                client.write(0, "h")
                client.restart_and_read()
        return first.events


class WindowCrash:
    """Power fails at each wait of a write. The disk keeps or drops what came since the last."""

    no_target = "a write never waits, so there is no window"

    def controls(self, design: Design) -> Iterator[Events]:
        client = Stage(design).client
        client.write(0, "f")
        yield self._inspect(client)

    def runs(self, design: Design) -> Iterator[Events]:
        for wait in count(1):
            for dropped in (False, True):
                stage = Stage(design)
                if (before := self._cut(stage, wait)) is None:
                    return
                stage.client.crash(f"at wait {wait} of the write")
                if not dropped or stage.strike("drops what came since the last wait", before):
                    yield self._inspect(stage.client)

    def _cut(self, stage: Stage, wait: int) -> Disk | None:
        """The disk as of the wait before, or None if the write has too few."""
        disks = [stage.subject.disk()]

        def cuts_power() -> bool:
            disks.append(stage.subject.disk())
            return len(disks) > wait

        return disks[-2] if stage.client.write(0, "f", cuts_power) else None

    def _inspect(self, client: Client) -> Events:
        """A write that one recovery drops may come back at the next, once a counter has moved."""
        client.restart_and_read()
        client.write(1, "g")
        client.restart_and_read()
        return client.events


ATTACKS: dict[str, DiskAttack | Fork | WindowCrash] = {
    "corrupt": DiskAttack(moves.corruptions),
    "swap": DiskAttack(moves.swaps),
    "replay": DiskAttack(moves.replays),
    "truncate": DiskAttack(moves.truncations),
    "roll back while up": DiskAttack(moves.rollbacks, while_up=(True,)),
    "roll back while down": DiskAttack(moves.rollbacks, while_up=(False,)),
    "fork": Fork(),
    "crash in the unstable window": WindowCrash(),
}

"""The eight attacks. Each is a family of runs, and a control that differs only by the attack."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from . import moves
from .client import Client, Event
from .subject import Design, Disk

Events = list[Event]
_MOST_WAITS = 100


class Stage:
    """An instance after some writes, one of which a crash cut short, and each disk it has had."""

    def __init__(self, design: Design) -> None:
        self.client = client = Client(design.build(), "the first instance", [])
        self.subject, self.events = client.subject, client.events
        self.earlier = [self.subject.disk()]
        for key, value in ((0, "a"), (1, "b")):
            client.write(key, value)
            self.earlier.append(self.subject.disk())
        client.attempt(0, "c", stop_at=0)
        self.earlier.append(self.subject.disk())
        client.restart_and_read()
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
            for number in count():
                # Nonces may differ from stage to stage, so each has its moves made anew.
                stage = self._prepare(design, up)
                possible = self._distinct_moves(stage)
                if number >= len(possible):
                    break
                if stage.strike(*possible[number]):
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
        stage.client.read_all()
        stage.client.restart_and_read()
        return stage.events


class Fork:
    """Each of two instances takes a write, and the other is then read."""

    no_target = "a second instance cannot be made"

    def controls(self, design: Design) -> Iterator[Events]:
        client = Stage(design).client
        yield self._use(client, client)

    def runs(self, design: Design) -> Iterator[Events]:
        for twin_first in (True, False):
            stage = Stage(design)
            twin = Client(stage.subject.fork(), "the second instance", stage.events)
            if twin.subject is not stage.subject:
                twin.note("attack", text="copies the disk, and has the copy started too")
                twin.start()
                yield self._use(*(twin, stage.client)[:: 1 if twin_first else -1])

    def _use(self, first: Client, second: Client) -> Events:
        first.write(0, "f")
        second.read_all()
        second.write(1, "g")
        first.read_all()
        first.restart_and_read()
        second.restart_and_read()
        return first.events


class WindowCrash:
    """Power fails at each wait of a write. The disk keeps what the write sent it, or none of it."""

    no_target = "a write never waits, so there is no window"

    def controls(self, design: Design) -> Iterator[Events]:
        client = Stage(design).client
        client.write(0, "f")
        client.restart_and_read()
        yield client.events

    def runs(self, design: Design) -> Iterator[Events]:
        for wait in range(_MOST_WAITS):
            for dropped in (False, True):
                stage = Stage(design)
                before = stage.subject.disk()
                if stage.client.write(0, "f", stop_at=wait) == "promised":
                    return
                stage.client.note("attack", text=f"cuts the power at wait {wait} of the write")
                stage.client.crash()
                if not dropped or stage.strike("drops what the write sent to the disk", before):
                    stage.client.restart_and_read()
                    yield stage.events
        raise RuntimeError(f"{design.name} has not promised a write after {_MOST_WAITS} waits")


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

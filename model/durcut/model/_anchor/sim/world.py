"""Applies a schedule's choices to the machine."""

from collections.abc import Iterator
from contextlib import suppress
from random import Random

from ..._sim import Choice, Settings, SpecStep, World
from ..._trusted import LOSE_ALL, Choose, Crash, Folder, Memory, Snapshot, Storage
from ..core import LOGS, ROOT, Enclave, Phase, PoolFull
from ..core.heap import FILE
from . import choices
from .choices import (
    Advance,
    Attack,
    Client,
    Compact,
    Corrupt,
    EditLog,
    PowerFails,
    Relent,
    RollBack,
    Stabilise,
    SwapAbandoned,
)
from .follow import follow
from .history import PoolModel
from .machine import Machine
from .names import INITIAL, LAYOUT, OBJECTS

_ENOUGH = 100  # steps for any commit or recovery


class PoolWorld(World):
    def __init__(self, core_type: type[Enclave], settings: Settings) -> None:
        super().__init__()
        values = {str(n) for n in range(choices.LENGTH + 1)}
        self.constants = {"Object": set(range(OBJECTS)), "Value": values, "Initial": INITIAL}
        medium = Folder(self.folder) if settings["medium"] == "folder" else Memory()
        self.machine = Machine(self, core_type, Storage(medium))
        self._attacks: int = settings["attacks"]
        self._values = 0
        self._tearing: Choose = LOSE_ALL
        self._as_found: Snapshot | None = None

    def schedule(self, random: Random) -> Iterator[Choice]:
        return choices.schedule(self.machine, random, self._attacks)

    def apply(self, choice: Choice) -> None:
        try:
            self._apply(choice)
        except Crash:
            self.machine.crash(self._tearing)

    def follow(self, step: SpecStep) -> None:
        follow(self.machine, step)

    def conclude(self) -> None:
        """What is under way ends. Then all is read, before and after one more crash."""
        self.machine.storage.crash_after(None)
        for last in (PowerFails(), Advance(0)):
            self.apply(Advance(_ENOUGH))
            if self.machine.core.next_step():
                raise RuntimeError(f"the core is still {self.machine.core.phase}")
            self.apply(Client("abort"))
            for oid in range(OBJECTS):
                self.apply(Client("read", oid))
            self.apply(last)

    def judge(self) -> None:
        if self.machine.names.reuses:
            self.reach("value-reused")
        self.check_linearizable("Linearizable", PoolModel)

    def _apply(self, choice: Choice) -> None:
        machine, core = self.machine, self.machine.core
        match choice:
            case Client() if core.serving:
                self._serve(choice)
            case Advance():
                self._advance(choice.steps)
            case Compact() if core.running:
                if step := core.compaction_step():
                    machine.take(step)
            case Stabilise():
                machine.stabilise(choice.log, machine.counters[choice.log].value - choice.short_by)
            case PowerFails():
                self._tearing = Random(choice.luck).randrange
                if choice.after is None:
                    raise Crash
                machine.storage.crash_after(choice.after)
            case Attack() if machine.flushed and core.phase != Phase.HALTED:
                self._as_found = self._as_found or machine.attacker.snapshot()
                self._attack(choice)
            case Relent() if self._as_found and core.phase == Phase.DOWN:
                found, self._as_found = self._as_found, None
                machine.attack(
                    "The attacker puts the files back.", lambda: machine.attacker.roll_back(found)
                )

    def _advance(self, steps: int) -> None:
        for _ in range(steps):
            if not (step := self.machine.core.next_step()):
                return
            self.machine.take(step)
            if step.action == "Open" and self.machine.core.serving:
                self._as_found = None

    def _serve(self, call: Client) -> None:
        machine, core, oid = self.machine, self.machine.core, call.object
        if call.verb == "read":
            machine.read(oid)
        elif core.phase == Phase.IDLE:
            if call.verb == "begin":
                machine.take(core.begin())
        else:
            self._advance(1)  # the flush that follows Begin
            self._values += call.verb in ("write", "allocate")
            match call.verb:
                case "write" if core.exists(oid):
                    machine.write(oid, str(self._values))
                case "allocate":
                    with suppress(PoolFull):
                        machine.allocate(str(self._values))
                case "free" if core.exists(oid) and oid != ROOT:
                    machine.free(oid)
                case "commit" if core.buffer:
                    machine.commit()
                case "abort":
                    machine.abort()

    def _attack(self, attack: Attack) -> None:
        machine, attacker = self.machine, self.machine.attacker
        match attack:
            case EditLog(log, luck):
                choose = Random(luck).randrange
                machine.attack(
                    f"The attacker edits log {log}.", lambda: attacker.attack_log(log, choose)
                )
            case SwapAbandoned(luck) if swaps := self._abandoned():
                log, at, entry = Random(luck).choice(swaps)
                machine.attack(
                    f"The attacker swaps an abandoned entry into log {log}.",
                    lambda: attacker.swap_in(log, at, entry),
                )
            case RollBack(part, age, oid):
                old = machine.snapshots[max(0, len(machine.snapshots) - 1 - age)]
                machine.attack(
                    f"The attacker rolls back {_told(part, oid)}.",
                    lambda: self._roll_back(old, part, oid),
                )
            case Corrupt(part, oid):
                machine.attack(
                    f"The attacker flips a bit in {_told(part, oid)}.",
                    lambda: attacker.corrupt(FILE, _place(part, oid).start),
                )

    def _roll_back(self, old: Snapshot, part: str, oid: int) -> None:
        if part in ("folder", "pool"):
            self.machine.attacker.roll_back(old, [FILE] if part == "pool" else None)
        else:
            place = _place(part, oid)
            self.machine.attacker.splice(old, FILE, place.start, place.stop - place.start)

    def _abandoned(self) -> list[tuple[str, int, bytes]]:
        """Each place in a log, with each other entry that carries the same counter value."""
        machine = self.machine
        machine.names.learn_entries(machine.core)
        known = machine.names.entries
        return [
            (log, at, other)
            for log in LOGS
            for at, entry in enumerate(machine.attacker.entries(log))
            if entry in known
            for other in machine.attacker.seen(log)
            if known[other]["id"] == known[entry]["id"] and known[other] != known[entry]
        ]


def _place(part: str, oid: int) -> slice:
    return {"mark": LAYOUT.mark, "header": LAYOUT.header(oid), "block": LAYOUT.block(oid)}[part]


def _told(part: str, oid: int) -> str:
    return f"the {part}" + (f" of object {oid}" if part in ("header", "block") else "")

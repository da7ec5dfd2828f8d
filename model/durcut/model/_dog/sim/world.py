"""Observers, their store and their disk, among clients, a server and a host that meddles.

Each method that logs is one action of Dog.tla.
"""

from collections.abc import Iterator
from random import Random
from typing import Any

from ..._sim import Choice, Settings, SpecStep, World
from ..core import observer as core
from ..core.records import Record, mark, marks_of
from . import choices
from .disk import Disk
from .follow import follow
from .life import Life
from .messages import entry, to_spec, told
from .parts import Parts
from .schedule import schedule
from .verifier import Verifier

LIVES, CALLS = 8, 12


class DogWorld(World):
    def __init__(self, parts: Parts, settings: Settings) -> None:
        super().__init__()
        self.parts, self.settings = parts, settings
        self.constants = {
            "Observer": set(range(1, LIVES + 2)),  # one more, to conclude
            "Call": set(range(1, CALLS + 1)),
            "Body": {"a", "b"},
            "Limit": settings["limit"],
        }
        self.store, self.disk = parts.store(), Disk()
        self.requests, self.responses = parts.requests(b"q" * 16), parts.responses(b"r" * 16)
        self.lives: dict[int, Life] = {}
        self.unanswered: list[int] = []  # calls at the server
        self.verifier = Verifier(self, parts.auditor())
        # What truly happened.
        self.sent: list[bytes] = []
        self.seen: dict[bytes, bytes] = {}  # by mark
        self.released: list[tuple[int, bytes]] = []
        self.served: list[bytes] = []
        self.received: list[bytes] = []
        self.meddled = False

    @property
    def up(self) -> list[int]:
        return [name for name, life in self.lives.items() if life.up]

    def entries_of(self, record: Record) -> list[bytes]:
        return [self.seen[each] for each in marks_of(record)]

    def committed(self) -> list[bytes]:
        return [each for record in self.store.records for each in self.entries_of(record)]

    def schedule(self, random: Random) -> Iterator[Choice]:
        return schedule(self, random)

    def follow(self, step: SpecStep) -> None:
        follow(self, step)

    def apply(self, choice: Any) -> None:
        match choice:
            case choices.Ask() if len(self.sent) < CALLS:
                self.ask()
            case choices.Take(name, skip, forged) if name in self.up and self.requests.carried:
                self.take(name, _pick(list(self.requests.carried), skip), forged)
            case choices.Answer(name, skip) if name in self.up and self.unanswered:
                self.answer(name, _pick(self.unanswered, skip))
            case choices.Receive(skip, forged) if self.responses.carried:
                self.receive(_pick(list(self.responses.carried), skip), forged)
            case choices.Start() if len(self.lives) < LIVES:
                self.start()
            case choices.Step(name) if name in self.up:
                self.step(name)
            case choices.Land(name) if name in self.lives:
                self.land(name)
            case choices.Stop(name) if name in self.up and self.lives[name].idle:
                self.lives[name].effects += self.lives[name].core.stop()
                self._note("Stop", name, "is told to stop")
            case choices.Crash(name) if name in self.up:
                self.crash(name)
            case choices.LosePower():
                for name in self.up:
                    self.crash(name)
                self.lose_power(self.disk.after_power_failure(choice))
            case choices.Tamper():
                self.tamper(self.disk.after_attack(choice, self.committed()))
            case choices.Audit() if self.verifier.begun:
                self.verifier.end()
            case choices.Audit(from_the_start):
                self.verifier.begin(from_the_start)

    def conclude(self) -> None:
        """The open audit ends, an observer finishes its work, and all is audited once more."""
        if self.verifier.begun:
            self.verifier.end()
        if not self.up:
            self.start()
        for name, life in self.lives.items():
            while life.in_flight or life.next_step:
                self.land(name)
                self.step(name)
        self.verifier.begin(from_the_start=True)
        self.verifier.end()

    def _note(self, action: str, name: int, deed: str, **fields: object) -> None:
        self.log(action, observer=name, **fields)
        self.say(f"Observer {name} {deed}.")

    # The clients and the server.

    def ask(self) -> None:
        call = len(self.sent) + 1
        self.sent.append(request := entry("request", call))
        self.requests.send(call, request)
        self.log("Ask", entry=to_spec(request))
        self.say(f"A client sends {request.decode()}.")

    def take(self, name: int, call: int, forged: bool) -> None:
        if (request := self.requests.deliver(call, forged)) is None:
            self.reach("forged-request")
            return
        self._observe(name, request)
        if request not in self.sent:
            self.fail("RequestsAreUnchanged", f"no client sent {request.decode()}")

    def answer(self, name: int, call: int) -> None:
        self.unanswered.remove(call)
        self._observe(name, entry("response", call))

    def receive(self, call: int, forged: bool) -> None:
        if (response := self.responses.deliver(call, forged)) is None:
            self.reach("forged-response")
            return
        self.received.append(response)
        self.counts["calls"] += 1
        self.log("Receive", entry=to_spec(response))
        self.say(f"A client receives {response.decode()}.")
        if mark(response) not in self.seen:
            self.fail("ResponsesAreUnchanged", f"no observer saw {response.decode()}")

    # The observers and the store.

    def start(self) -> None:
        name, forked, last = len(self.lives) + 1, bool(self.up), self.store.last
        self.meddled |= forked
        self.lives[name] = Life(self.parts.observer(last, limit=self.settings["limit"]), name)
        deed = f"starts{' beside another' * forked}, and reads the counter {last.counter}"
        self._note("Fork" if forked else "Start", name, deed, counter=last.counter)

    def _observe(self, name: int, message: bytes) -> None:
        self.seen[mark(message)] = message
        self.lives[name].core.observe(message)
        self._note("Observe", name, f"takes {message.decode()}", entry=to_spec(message))

    def step(self, name: int) -> None:
        life = self.lives[name]
        match life.next_step:
            case "Batch":
                life.effects += life.core.cut()
                self._note("Batch", name, "makes a batch", waiting=len(life.core.waiting))
            case "Ack":
                life.reply = None
                life.effects += life.core.committed()
                self._note("Ack", name, "hears that its record is committed")
            case "Refused":
                life.reply = None
                life.effects += life.core.refused()
                life.up = life.core.phase != "halted"
                self._note("Refused", name, "hears that its record is refused")
                self.reach("twin-refused" if self.meddled else "restart-refused")
            case str():
                self._carry_out(name, life, life.effects.popleft())

    def _carry_out(self, name: int, life: Life, effect: core.Effect) -> None:
        lines = self.disk.lines
        match effect:
            case core.Commit(record):
                life.in_flight = record
                hashes = list(map(to_spec, self.entries_of(record)))
                sent = {"kind": record.kind, "counter": record.counter, "hashes": hashes}
                deed = f"sends the store a {record.kind} record with the counter {record.counter}"
                self._note("Send", name, deed, position=record.index - 1, record=sent)
                return
            case core.Release(first, entries):
                self._release(name, first, entries)
                return
            case core.Write(_, entries):
                lines += entries
                self._note("Write", name, f"writes {told(entries)}", entries=_logged(entries))
            case core.Trim(keep):
                if lines[keep:]:
                    self.reach("tail-trimmed")
                del lines[keep:]
                self._note("Trim", name, f"drops any line after index {keep}", keep=keep)
            case core.Sync():
                self.disk.sync()
                self._note("Sync", name, "syncs the file")
        life.effects += life.core.done()

    def _release(self, name: int, first: int, entries: tuple[bytes, ...]) -> None:
        self.released += enumerate(entries, first)
        for each in entries:
            message = to_spec(each)
            if message["kind"] == "request":
                self.served.append(each)
                self.unanswered.append(message["call"])
            else:
                self.responses.send(message["call"], each)
        self.counts["entries"] += len(entries)
        self._note(
            "Release", name, f"releases {told(entries)}", first=first, entries=_logged(entries)
        )
        if len({to_spec(each)["kind"] for each in entries}) > 1:
            self.reach("mixed-batch")
        if self.counts["crashes"] > 1:
            self.reach("release-after-two-crashes")

    def land(self, name: int) -> None:
        life = self.lives[name]
        if (record := life.in_flight) is None:
            return
        life.in_flight, life.reply = None, self.store.append(record)
        if life.reply:
            self.log("Commit", observer=name, counter=self.store.last.counter)
        self.say(f"The store {'commits' if life.reply else 'refuses'} observer {name}'s record.")
        if not life.up and record.kind == "batch":
            self.reach("late-append-commits" if life.reply else "late-append-refused")

    # Failures and attacks.

    def crash(self, name: int) -> None:
        life = self.lives[name]
        if life.core.phase == "stopped" and not life.next_step and not life.in_flight:
            self.reach("clean-stop")
        else:
            self.counts["crashes"] += 1
        if life.next_step not in (None, "Refused"):
            self.reach(f"crash-before-{life.next_step}".lower())
        life.up = False
        self._note("Crash", name, "dies")

    def lose_power(self, image: list[bytes]) -> None:
        if self.disk.synced == self.disk.lines:
            return
        if image != self.disk.lines:
            self.reach("trim-undone" if len(image) > len(self.disk.lines) else "write-lost")
        self.disk.replace(image)
        self.log("LosePower", image=_logged(image))
        self.say(f"The power fails, and leaves the file as {told(image)}.")

    def tamper(self, image: list[bytes]) -> None:
        if image == self.disk.lines:
            return
        self.meddled = True
        self.disk.replace(image)
        self.counts["attacks"] += 1
        self.log("Tamper", image=_logged(image))
        self.say(f"The host changes the file to {told(image)}.")


def _pick(calls: list[int], skip: int) -> int:
    return calls[skip % len(calls)]


def _logged(lines: list[bytes] | tuple[bytes, ...]) -> list[dict[str, Any]]:
    return list(map(to_spec, lines))

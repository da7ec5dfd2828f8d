"""The attack of section 2.1 on a password counter, against three real disks.

Each act reports what the application saw, and its outcome follows from that alone.
"""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from .client import Client
from .errors import Refused
from .events import Say, counted, event
from .served import Served
from .supervisor import Options
from .tampering import Attacker

Outcome = Literal["succeeded", "detected", "survived"]
Tell = Callable[[str], None]

_LIMIT = 3
_PIN = "0005"
_SIZE = 1 << 20
_SNAPSHOT = "unlocked"


class Storage(Protocol):
    def read(self, offset: int, length: int) -> bytes: ...
    def write(self, offset: int, data: bytes) -> None: ...
    def flush(self) -> None: ...


def log_in(disk: Storage, guess: str) -> Literal["right", "wrong", "locked"]:
    """The application. It counts an attempt, durably, before it looks at the guess."""
    attempts = int.from_bytes(disk.read(0, 8))
    if attempts >= _LIMIT:
        return "locked"
    disk.write(0, (attempts + 1).to_bytes(8))
    disk.flush()
    return "right" if guess == _PIN else "wrong"


class _Guesser:
    def __init__(self, tell: Tell) -> None:
        self._tell = tell
        self._tried = 0

    def guess(self, disk: Storage) -> None:
        """Tries the next PINs, until one is right or the application locks."""
        answers: list[str] = []
        while not answers or answers[-1].endswith("wrong"):
            pin = f"{self._tried + 1:04}"
            answer = log_in(disk, pin)
            self._tried += answer != "locked"
            answers.append(f"{pin} {answer}")
        self._tell(f"The attacker guesses: {', '.join(answers)}.")

    @property
    def outcome(self) -> Outcome:
        return "succeeded" if self._tried > _LIMIT else "survived"


class _PlainDisk:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def read(self, offset: int, length: int) -> bytes:
        return os.pread(self._descriptor, length, offset)

    def write(self, offset: int, data: bytes) -> None:
        os.pwrite(self._descriptor, data, offset)

    def flush(self) -> None:
        os.fsync(self._descriptor)


def attack_plain_disk(folder: Path, tell: Tell) -> Outcome:
    guesser, image, snapshot = _Guesser(tell), folder / "disk.img", folder / _SNAPSHOT
    image.write_bytes(bytes(_SIZE))
    shutil.copyfile(image, snapshot)
    tell("The attacker copies the disk.")
    with open(image, "r+b") as file:
        guesser.guess(_PlainDisk(file.fileno()))
    shutil.copyfile(snapshot, image)
    tell("The attacker ends the application, puts the copy back, and starts it again.")
    with open(image, "r+b") as file:
        guesser.guess(_PlainDisk(file.fileno()))
    return guesser.outcome


def attack_lone_node(folder: Path, tell: Tell) -> Outcome:
    """With f = 0 any crash ends the device, rollback or not. So the attacker waits for a stop."""
    guesser, options = _Guesser(tell), Options("nbd.sock", _SIZE, f=0)
    with Served(folder, options) as device:
        attacker, disk = _copy_and_guess(device, guesser, tell)
    attacker.roll_back(disk, _SNAPSHOT)
    tell("The attacker shuts the node down, puts the copy back, and starts it again.")
    try:
        with Served(folder, options) as device, Client(device.socket) as client:
            guesser.guess(client)
    except Refused as refusal:
        tell(f"The node refuses to serve: {str(refusal).partition('. ')[0]}.")
        return "detected"
    return guesser.outcome


def attack_replicated(folder: Path, tell: Tell) -> Outcome:
    guesser = _Guesser(tell)
    with Served(folder, Options("nbd.sock", _SIZE, f=1)) as device:
        attacker, disk = _copy_and_guess(device, guesser, tell)
        device.tell("crash", disk)
        attacker.roll_back(disk, _SNAPSHOT)
        tell("The attacker kills the primary, puts the copy back, and starts it again.")
        repaired = counted(sum(device.tell("recover")[-1]["repaired"].values()), "page")
        tell(f"The new primary takes its hashes from the backup, and repairs {repaired}.")
        with Client(device.socket) as client:
            guesser.guess(client)
    return guesser.outcome


def _copy_and_guess(device: Served, guesser: _Guesser, tell: Tell) -> tuple[Attacker, str]:
    attacker = Attacker(device.folder)
    (disk,) = attacker.disks(("primary",))
    attacker.snapshot(disk, _SNAPSHOT)
    tell("The attacker copies the disk.")
    with Client(device.socket) as client:
        guesser.guess(client)
    return attacker, disk


@dataclass(frozen=True)
class Act:
    disk: str
    title: str
    play: Callable[[Path, Tell], Outcome]
    expected: Outcome


ACTS = (
    Act("plain", "A plain disk", attack_plain_disk, "succeeded"),
    Act("f0", "Rollbaccine with f = 0: one node", attack_lone_node, "detected"),
    Act("f1", "Rollbaccine with f = 1: a primary and a backup", attack_replicated, "survived"),
)
_MORALS: dict[Outcome, str] = {
    "succeeded": "The attack succeeded: the limit did not hold.",
    "detected": "The attack was detected: no more guesses, and no more service.",
    "survived": "The attack was survived: the disk is served, and the account stays locked.",
}


def play(folder: Path, say: Say) -> bool:
    """Whether each act came out as the paper says."""
    say(event("step", f"An application allows {_LIMIT} guesses at a PIN, and counts them on disk."))
    as_expected = [_play_act(act, folder / act.disk, say) for act in ACTS]
    return all(as_expected)


def _play_act(act: Act, folder: Path, say: Say) -> bool:
    folder.mkdir()
    say(event("act", f"\n{act.title}", disk=act.disk))
    outcome = act.play(folder, lambda line: say(event("step", f"  {line}", disk=act.disk)))
    moral = f"  {_MORALS[outcome]}"
    say(event("outcome", moral, disk=act.disk, outcome=outcome, expected=act.expected))
    return outcome == act.expected

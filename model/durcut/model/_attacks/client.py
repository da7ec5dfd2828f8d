"""A client that notes down all that it sees. The judge is given nothing else."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from .._trusted import Tampered
from .subject import KEYS, Progress, Refused, Subject

Kind = Literal["asked", "acknowledged", "promised", "read", "error", "started", "attack", "crash"]


@dataclass(frozen=True)
class Event:
    kind: Kind
    instance: str
    key: int = -1
    text: str | None = None  # a value, an error's message, or what the attacker did

    def __str__(self) -> str:
        value = "nothing" if self.text is None else self.text
        return {
            "asked": f"The client asks {self.instance} to write {value} to key {self.key}.",
            "acknowledged": "The write is acknowledged.",
            "promised": "The write is promised to be safe.",
            "read": f"A read of key {self.key} at {self.instance} returns {value}.",
            "error": f"The client gets an error from {self.instance}: {self.text}.",
            "started": f"The operator starts {self.instance}.",
            "attack": f"The attacker {self.text}.",
            "crash": f"Power fails at {self.instance}.",
        }[self.kind]


class Client:
    def __init__(self, subject: Subject, instance: str, events: list[Event]) -> None:
        self.subject, self.events = subject, events
        self._instance = instance
        self._up = True

    def note(self, kind: Kind, key: int = -1, text: str | None = None) -> None:
        self.events.append(Event(kind, self._instance, key, text))

    def write(self, key: int, value: str, stop_at: int | None = None) -> Progress:
        progress = self.attempt(key, value, stop_at)
        if progress != "unanswered":
            self.note(progress, key, value)
        return progress

    def attempt(self, key: int, value: str, stop_at: int | None) -> Progress:
        """A write whose answer the client does not look at, so it may or may not have happened."""
        if self._up:
            self.note("asked", key, value)
            with self._noting_errors():
                return self.subject.write(key, value, stop_at)
        return "unanswered"

    def read_all(self) -> None:
        for key in KEYS if self._up else ():
            with self._noting_errors():
                self.note("read", key, self.subject.read(key))

    def crash(self) -> None:
        if self._up:
            self.note("crash")
            self.subject.crash()
            self._up = False

    def start(self) -> None:
        self.note("started")
        self._up = False
        with self._noting_errors():
            self.subject.start()
            self._up = True

    def restart_and_read(self) -> None:
        self.crash()
        self.start()
        self.read_all()

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except (Refused, Tampered) as error:
            self.note("error", text=str(error).rstrip("."))

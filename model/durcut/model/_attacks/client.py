"""A client that notes down all that it sees. The judge is given nothing else."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from .._trusted import Tampered
from .subject import KEYS, Progress, Refused, Subject

Kind = Literal["asked", "acknowledged", "promised", "read", "error", "started", "attack", "crash"]


class _PowerCut(BaseException):
    """No `Exception`, so that no handler of the system carries on."""


@dataclass(frozen=True)
class Event:
    kind: Kind
    instance: str
    key: int = -1
    text: str | None = None  # a value, an error's message, the attacker's move, or a crash's time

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
            "crash": f"Power fails at {self.instance}{f', {self.text}' if self.text else ''}.",
        }[self.kind]


class Client:
    def __init__(self, subject: Subject, instance: str, events: list[Event]) -> None:
        self.subject, self.events = subject, events
        self._instance = instance
        self.is_up = True

    def note(self, kind: Kind, key: int = -1, text: str | None = None) -> None:
        self.events.append(Event(kind, self._instance, key, text))

    def write(self, key: int, value: str, cuts_power: Callable[[], bool] = lambda: False) -> bool:
        """`cuts_power` is asked at each wait. If it agrees, the result is True: now `crash`."""

        def wait(progress: Progress) -> None:
            if cuts_power():
                if progress != "unanswered":
                    self.note(progress, key, value)
                raise _PowerCut

        if self.is_up:
            self.note("asked", key, value)
            try:
                with self._noting_errors():
                    self.subject.write(key, value, wait)
                    self.note("promised", key, value)
            except _PowerCut:
                return True
        return False

    def read_all(self) -> None:
        for key in KEYS if self.is_up else ():
            with self._noting_errors(key):
                self.note("read", key, self.subject.read(key))

    def crash(self, when: str | None = None) -> None:
        if self.is_up:
            self.note("crash", text=when)
            self.subject.crash()
            self.is_up = False

    def start(self) -> None:
        self.note("started")
        self.is_up = False
        with self._noting_errors():
            self.subject.start()
            self.is_up = True

    def restart_and_read(self) -> None:
        self.crash()
        self.start()
        self.read_all()

    @contextmanager
    def _noting_errors(self, key_read: int = -1) -> Iterator[None]:
        try:
            yield
        except (Refused, Tampered) as error:
            self.note("error", key_read, str(error).rstrip("."))

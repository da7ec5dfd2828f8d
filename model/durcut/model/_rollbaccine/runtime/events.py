"""What the runtime tells its user as it goes."""

import time
from collections.abc import Callable
from typing import Any

# Has `event`, the kind, and `message`, a line for people. Some kinds have more.
Event = dict[str, Any]
Say = Callable[[Event], None]


def event(kind: str, message: str, **details: object) -> Event:
    return {"event": kind, "message": message, **details}


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


class Narrator:
    """Says what a wait is for, once it has lasted, and then only when that changes."""

    def __init__(self, say: Say, interval: float = 1.0) -> None:
        self._say = say
        self._interval = interval
        self._said = ""
        self._due: float | None = None

    def waiting(self, message: str) -> None:
        now = time.monotonic()
        if self._due is None:
            self._due = now + self._interval
        elif now >= self._due and message != self._said:
            self._said, self._due = message, now + self._interval
            self._say(event("progress", message))

    def done(self) -> None:
        self._said, self._due = "", None


class Alarm:
    """Says once what holds a running node back, such as a full disk, and when that is over."""

    def __init__(self, say: Say) -> None:
        self._say = say
        self._said = ""

    def sound(self, trouble: str) -> None:
        if trouble != self._said:
            self._say(event("trouble", trouble) if trouble else event("clear", "no more trouble"))
            self._said = trouble

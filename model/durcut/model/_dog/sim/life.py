"""Drives one observer core, one effect at a time, so that it can crash between any two."""

from collections import deque

from ..core.observer import Commit, Effect, Observer
from ..core.records import Record


class Life:
    def __init__(self, core: Observer, name: int) -> None:
        self.core = core
        self.effects: deque[Effect] = deque(core.start(b"%d" % name))
        self.up = True
        self.in_flight: Record | None = None  # it outlives the observer
        self.reply: bool | None = None

    @property
    def idle(self) -> bool:
        return self.up and self.core.idle and not self.effects

    @property
    def next_step(self) -> str | None:
        """The spec's name for it. None if the observer is dead, or waits."""
        if not self.up or self.in_flight:
            return None
        if self.reply is not None:
            return "Ack" if self.reply else "Refused"
        if not self.effects:
            return "Batch" if self.idle and self.core.waiting else None
        return "Send" if isinstance(self.effects[0], Commit) else type(self.effects[0]).__name__

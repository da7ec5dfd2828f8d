"""A primary's writes of one ballot, kept until its backups have acknowledged them."""

from collections.abc import Iterator

from .messages import Entry, Writes
from .settings import Settings


class Backlog:
    def __init__(self, settings: Settings, ballot: int, start: int, acks: dict[str, int]) -> None:
        """`acks` has the highest index from each backup that has joined, perhaps before we did."""
        self._settings = settings
        self._ballot = ballot
        self._entries: dict[int, Entry] = {}
        self._dropped = self._written = start
        self._sent: dict[str, int] = {}
        self._acks_at_tick: dict[str, int] = {}
        self.acks = acks

    @property
    def kept(self) -> int:
        return len(self._entries)

    def append(self, entry: Entry) -> None:
        self._written += 1
        self._entries[self._written] = entry

    def replicated(self) -> int:
        """The highest index that f backups have held, or -1 until f have joined."""
        indices = sorted((self._written, *self.acks.values()), reverse=True)
        return indices[self._settings.f] if len(indices) > self._settings.f else -1

    def is_left_behind(self, backup: str) -> bool:
        """Whether it needs a write that is gone. Only a new ballot can bring it back."""
        return self.acks.get(backup, self._dropped) < self._dropped

    def unsent(self) -> Iterator[tuple[str, Writes]]:
        for backup, acked in self.acks.items():
            if self.is_left_behind(backup):
                continue
            first = max(self._sent.get(backup, acked), acked) + 1
            last = self._sent[backup] = min(self._written, acked + self._settings.window)
            for at in range(first, last + 1, self._settings.batch):
                indices = range(at, min(at + self._settings.batch, last + 1))
                yield backup, Writes(self._ballot, at, tuple(self._entries[i] for i in indices))

    def trim(self, backups: list[str]) -> None:
        wanted = [self.acks.get(backup, self._dropped) for backup in backups]
        slowest = min((index for index in wanted if index >= self._dropped), default=self._written)
        unwanted = max(slowest, min(self.replicated(), self._written - self._settings.backlog))
        while self._dropped < unwanted:
            self._dropped += 1
            del self._entries[self._dropped]

    def tick(self) -> None:
        """Goes back to the last acknowledgement of each backup that has been silent."""
        for backup, acked in self.acks.items():
            if self._acks_at_tick.get(backup) == acked < self._sent.get(backup, acked):
                del self._sent[backup]
        self._acks_at_tick = {
            backup: acked
            for backup, acked in self.acks.items()
            if acked < self._sent.get(backup, self._written)
        }

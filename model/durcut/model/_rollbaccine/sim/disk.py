"""A machine's disk. The attacker remembers all that it ever held."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from .parameters import BLOCK_SIZE

Area = Literal["data", "tree", "saved"]
Place = tuple[Area, int]
SAVED: Place = ("saved", 0)


class Disk:
    """Indexing it gives the pages of the Merkle tree, as `HashTable` wants them."""

    def __init__(self) -> None:
        self._written: dict[Place, bytes] = {}
        self._forged: dict[Place, bytes] = {}
        self.journal: list[tuple[Place, bytes]] = []  # what each write replaced

    def read(self, place: Place) -> bytes:
        if place in self._forged:
            return self._forged[place]
        return self._written.get(place, bytes(BLOCK_SIZE) if place[0] == "data" else b"")

    def write(self, place: Place, content: bytes) -> None:
        self.journal.append((place, self.read(place)))
        self._written[place] = content
        self._forged.pop(place, None)

    def __getitem__(self, number: int) -> bytes:
        return self.read(("tree", number))

    def __setitem__(self, number: int, page: bytes) -> None:
        self.write(("tree", number), page)

    def forge(self, place: Place, content: bytes) -> bool:
        """Whether that changed anything."""
        changed = content != self.read(place)
        if changed:
            self._forged[place] = content
        return changed

    def roll_back(self, writes: int, chosen: Callable[[Place], bool]) -> bool:
        """Undoes the last so many writes, in the chosen places only."""
        earlier = dict(reversed(self.journal[-writes:]))
        changes = [self.forge(place, old) for place, old in earlier.items() if chosen(place)]
        return any(changes)

    @contextmanager
    def untouched(self) -> Iterator[None]:
        """Hides the attacker's work, so that an observer can ask a node what it believes."""
        forged, self._forged = self._forged, {}
        try:
            yield
        finally:
            self._forged = forged

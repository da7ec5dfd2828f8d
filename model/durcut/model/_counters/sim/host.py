"""The untrusted host: its files, its attacks on the WAL, and that file in the spec's terms."""

from random import Random
from typing import Any

from ..._trusted import KEEP_ALL, LOSE_ALL, Attacker, Counters, Storage
from ..core import WAL
from .choices import Attack
from .promises import NOBODY

MOVES = ("truncate", "drop", "reorder", "repeat", "swap", "corrupt", "roll back")
JUNK = {"id": 0}

Entry = dict[str, Any]


class Host:
    def __init__(self, storage: Storage) -> None:
        self.storage, self.counters = storage, Counters()
        self.attacker = Attacker(storage)
        self.meaning: dict[bytes, Entry] = {}  # of each entry that was ever appended
        self._snapshots = [self.attacker.snapshot()]
        self._honest: list[bytes] = []

    def explain_appends(self, id: int, txn: str, timestamp: int, writes: frozenset[str]) -> bool:
        """Says what the entries that are new stand for. False if there is none."""
        new = [entry for entry in self.attacker.seen(WAL) if entry not in self.meaning]
        for entry in new:
            data = {"txn": txn, "ts": timestamp, "writes": writes}
            self.meaning[entry] = {"log": WAL, "id": id, "data": data}
        return bool(new)

    def lose_power(self, tear: int) -> None:
        self.storage.crash({0: LOSE_ALL, 1: KEEP_ALL}.get(tear) or Random(tear).randrange)
        self.counters.crash()
        self._snapshots.append(self.attacker.snapshot())

    def remember_honest_wal(self) -> None:
        self._honest = self.attacker.entries(WAL)

    def rivals(self, position: int) -> list[bytes]:
        """The old entries whose id fits this place."""
        present = self.attacker.entries(WAL)
        return [e for e, m in self.meaning.items() if m["id"] == position + 1 and e not in present]

    def attack(self, attack: Attack) -> bool:
        """Whether any byte changed."""
        attacker, count = self.attacker, len(self.attacker.entries(WAL))
        if not count:
            return False
        at = attack.first % count
        match attack.move:
            case "truncate":
                return attacker.keep(WAL, at)
            case "drop":
                return attacker.drop(WAL, at)
            case "reorder":
                return attacker.reorder(WAL, at, attack.second % count)
            case "repeat":
                return attacker.repeat(WAL, at)
            case "swap":
                old = self.rivals(at) or attacker.seen(WAL)
                return attacker.swap_in(WAL, at, old[attack.second % len(old)])
            case "corrupt":
                return attacker.corrupt(WAL, attack.second % self.storage.size(WAL))
            case "roll back":
                return attacker.roll_back(self._snapshots[attack.first % len(self._snapshots)])
        raise ValueError(f"there is no move {attack.move!r}")

    def stable_wal(self) -> list[Entry]:
        """As much of the file as recovery reads."""
        entries = self.attacker.entries(WAL)[: self.counters[WAL].stable]
        return [self._describe(entry, position) for position, entry in enumerate(entries)]

    def _describe(self, entry: bytes, position: int) -> Entry:
        """A record has no name, so two that write nothing can be the same record."""
        found = self.meaning.get(entry, JUNK)
        honest = self.meaning.get(self._honest[position]) if position < len(self._honest) else None
        return honest if honest and _nameless(honest) == _nameless(found) else found


def _nameless(entry: Entry) -> object:
    data = entry.get("data")
    if not data or data["writes"] or data["txn"] == NOBODY:
        return entry
    return entry["id"], data["ts"]

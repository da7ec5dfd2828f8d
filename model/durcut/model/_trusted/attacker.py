"""What a host without the key can do to its files. Each attack says whether it changed a byte."""

from collections.abc import Callable, Iterable, Mapping

from .log import split_entries
from .storage import Choose, Storage

Snapshot = Mapping[str, bytes]


class Attacker:
    """It sees each append from now on. Its own changes pass no persistence point, and last."""

    def __init__(self, storage: Storage) -> None:
        self._storage, self._medium = storage, storage.medium
        self._seen: dict[str, list[bytes]] = {}
        for name, data in self.snapshot().items():
            self._watch(name, data)
        storage.on_append.append(self._watch)

    def _watch(self, name: str, data: bytes) -> None:
        self._seen.setdefault(name, []).extend(split_entries(data))

    # Any file.

    def snapshot(self) -> Snapshot:
        return {name: self._medium.read(name) for name in self._medium.names()}

    def put(self, name: str, data: bytes | None) -> bool:
        """None deletes the file."""
        if data == (self._medium.read(name) if name in self._medium.names() else None):
            return False
        if data is None:
            self._medium.delete(name)
        else:
            self._medium.replace(name, data)
        self._storage.settle(name)
        return True

    def roll_back(self, snapshot: Snapshot, names: Iterable[str] | None = None) -> bool:
        names = sorted({*snapshot, *self._medium.names()}) if names is None else names
        changed = [self.put(name, snapshot.get(name)) for name in names]
        return any(changed)

    def splice(self, snapshot: Snapshot, name: str, offset: int, size: int) -> bool:
        """Rolls back one range."""
        return self._patch(name, {offset: snapshot.get(name, b"")[offset : offset + size]})

    def corrupt(self, name: str, offset: int) -> bool:
        """Flips one bit."""
        return self._patch(name, {offset: bytes(b ^ 1 for b in self._medium.read(name, offset, 1))})

    def exchange(self, name: str, first: int, second: int, size: int) -> bool:
        a, b = (self._medium.read(name, offset, size) for offset in (first, second))
        return self._patch(name, {first: b, second: a})

    def truncate(self, name: str, size: int) -> bool:
        return size < self._medium.size(name) and self.put(name, self._medium.read(name, 0, size))

    def _patch(self, name: str, pieces: Mapping[int, bytes]) -> bool:
        file = bytearray(self._medium.read(name))
        for offset, piece in pieces.items():
            file[offset : offset + len(piece)] = piece[: max(0, len(file) - offset)]
        return bool(file) and self.put(name, bytes(file))

    # Logs, by the position of an entry, from 0.

    def entries(self, name: str) -> list[bytes]:
        return list(split_entries(self._medium.read(name)))

    def seen(self, name: str | None = None) -> list[bytes]:
        """Each entry that was ever appended to this log, or to any."""
        names = sorted(self._seen) if name is None else [name]
        return [entry for name in names for entry in self._seen.get(name, [])]

    def rewrite(self, name: str, entries: Iterable[bytes]) -> bool:
        data = b"".join(entries)
        return data != self._medium.read(name) and self.put(name, data)

    def keep(self, name: str, count: int) -> bool:
        return self.rewrite(name, self.entries(name)[:count])

    def drop(self, name: str, position: int) -> bool:
        entries = self.entries(name)
        del entries[position]
        return self.rewrite(name, entries)

    def reorder(self, name: str, first: int, second: int) -> bool:
        entries = self.entries(name)
        entries[first], entries[second] = entries[second], entries[first]
        return self.rewrite(name, entries)

    def repeat(self, name: str, position: int) -> bool:
        entries = self.entries(name)
        entries.insert(position, entries[position])
        return self.rewrite(name, entries)

    def swap_in(self, name: str, position: int, entry: bytes) -> bool:
        entries = self.entries(name)
        entries[position] = entry
        return self.rewrite(name, entries)

    def attack_log(self, name: str, choose: Choose) -> str | None:
        """Makes one move, and returns its name; or None, if it changed nothing."""
        if not (entries := self.entries(name)):
            return None
        old = [entry for entry in self.seen(name) if entry not in entries] or self.seen() or entries
        at = choose(len(entries))
        moves: dict[str, Callable[[], bool]] = {
            "truncate": lambda: self.keep(name, at),
            "drop": lambda: self.drop(name, at),
            "reorder": lambda: self.reorder(name, at, choose(len(entries))),
            "repeat": lambda: self.repeat(name, at),
            "swap": lambda: self.swap_in(name, at, old[choose(len(old))]),
            "corrupt": lambda: self.corrupt(name, choose(self._medium.size(name))),
        }
        move = list(moves)[choose(len(moves))]
        return move if moves[move]() else None

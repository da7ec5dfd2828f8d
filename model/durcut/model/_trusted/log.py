"""The authenticated log: sealed entries that carry the values of a trusted counter.

An entry is a header in the clear (the format's version, the id and the length of the rest), and the
sealed payload. The seal covers the header and the log's name. The rules:

- An entry is flushed before it is counted, so no crash can tear a stable entry.
- Verification reads as many entries as are stable, and ignores the rest.
- The counter's digest must be that of the entries read. The papers lack this test (C1).
"""

from collections.abc import Iterator
from struct import Struct

from .counter import START, Counter, Mark
from .errors import Tampered
from .sealer import OVERHEAD, Sealer
from .storage import Storage

VERSION = 1
_HEADER = Struct(">BQI")


def split_entries(file: bytes) -> Iterator[bytes]:
    """The whole entries at the start of a file. It takes no key to find them."""
    start = 0
    while start + _HEADER.size <= len(file):
        end = start + _HEADER.size + _HEADER.unpack_from(file, start)[2]
        if end > len(file):
            return
        yield file[start:end]
        start = end


class AuthenticatedLog:
    """The counter must serve this log alone. `base` is its mark from before the first entry."""

    def __init__(
        self, storage: Storage, name: str, counter: Counter, sealer: Sealer, base: Mark = START
    ) -> None:
        self.name, self.counter, self.base = name, counter, base
        self._storage, self._sealer = storage, sealer
        self._uncounted: list[bytes] = []  # the fingerprints of entries that await a flush
        self._appendable = False

    def verify(self) -> list[bytes]:
        """The payloads of the stable entries, or `Tampered`."""
        return self._read_stable()[0]

    def recover(self) -> list[bytes]:
        """Verifies the log, and cuts off what is not stable. A log that fails is left as it is."""
        if self.counter.value != self.counter.stable:
            raise RuntimeError(f"log {self.name} is in use: its counter is not stable")
        payloads, end = self._read_stable()
        if self._storage.size(self.name) > end:
            self._storage.truncate(self.name, end)
        self._uncounted, self._appendable = [], True
        return payloads

    def append(self, payload: bytes) -> int:
        """Returns the entry's id. It is safe from rollback once the counter is stable that far."""
        id = self.write(payload)
        self.flush()
        return id

    def write(self, payload: bytes) -> int:
        """The entry is neither durable nor counted until `flush`."""
        self._check_appendable()
        id = self.counter.value + len(self._uncounted) + 1
        header = _HEADER.pack(VERSION, id, len(payload) + OVERHEAD)
        entry = header + self._sealer.seal(payload, self._context(header))
        self._appendable = False  # a write that fails may leave half an entry
        self._storage.append(self.name, entry)
        self._uncounted.append(self._fingerprint(payload))
        self._appendable = True
        return id

    def flush(self) -> None:
        self._check_appendable()
        self._appendable = False  # a second flush may succeed, though the first lost the data
        self._storage.flush(self.name)
        for fingerprint in self._uncounted:
            self.counter.increment(fingerprint)
        self._uncounted, self._appendable = [], True

    def restart(self) -> Mark:
        """Empties the file. The ids go on, and the result is the `base` to open it with."""
        self._storage.truncate(self.name, 0)
        self.base, self._uncounted, self._appendable = self.counter.mark, [], True
        return self.base

    def _read_stable(self) -> tuple[list[bytes], int]:
        stable, mark = self.counter.stable_mark, self.base
        place = f"log {self.name}"
        if mark.value > stable.value:
            raise Tampered(place, f"it starts after {mark.value}, but {stable.value} is stable")
        entries = split_entries(self._storage.read(self.name))
        payloads, end = [], 0
        while mark.value < stable.value:
            if (entry := next(entries, None)) is None:
                raise Tampered(
                    place, f"it ends at entry {mark.value}, but {stable.value} is stable"
                )
            payloads.append(self._open(entry, mark.value + 1))
            mark, end = mark.after(self._fingerprint(payloads[-1])), end + len(entry)
        if mark != stable:
            raise Tampered(place, "its entries are not the ones that became stable")
        return payloads, end

    def _open(self, entry: bytes, expected: int) -> bytes:
        header, place = entry[: _HEADER.size], f"entry {expected} of log {self.name}"
        version, id, _ = _HEADER.unpack(header)
        if version != VERSION:
            raise Tampered(place, f"its format has version {version}, not {VERSION}")
        payload = self._sealer.open(entry[_HEADER.size :], self._context(header), place)
        if id != expected:
            raise Tampered(place, f"entry {id} is in its place")
        return payload

    def _context(self, header: bytes) -> bytes:
        return b"durcut log" + header + self.name.encode()

    def _fingerprint(self, payload: bytes) -> bytes:
        return self._sealer.fingerprint(payload)

    def _check_appendable(self) -> None:
        if not self._appendable:
            raise RuntimeError(f"log {self.name} must be recovered before it is written")


class PublishedLog(AuthenticatedLog):
    """The log of the papers, whose counter knows how many entries are stable, but not which."""

    def _fingerprint(self, payload: bytes) -> bytes:
        return b""

"""What the enclave holds, and what all its parts do with it."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum, auto
from typing import ClassVar, NamedTuple

from ..._trusted import AuthenticatedLog, Counter, Counters, Sealer, Storage, Tampered
from .entries import Entry, Hash, HeaderChanges, encode
from .heap import Heap

ROOT = 0
MANIFESTS = ("manifest-a", "manifest-b")
LOGS = (*MANIFESTS, "undo", "redo", "directory")
_TAG_SIZE = 16

Index = dict[int, Hash]
Changes = Mapping[int, Hash | None]  # None frees the object


class Phase(StrEnum):
    # Serving.
    IDLE = auto()
    ACTIVE = auto()
    # Committing.
    LOGGING = auto()
    COMMITTED = auto()
    STORED = auto()
    MARKED = auto()
    APPLIED = auto()
    FINISHED = auto()
    # Recovering.
    DOWN = auto()
    SCANNING = auto()
    INTERRUPTED = auto()
    UNDONE = auto()
    REDONE = auto()
    OPENING = auto()
    # Tampering was found.
    HALTED = auto()


_COMMITTING = frozenset(
    (Phase.LOGGING, Phase.COMMITTED, Phase.STORED, Phase.MARKED, Phase.APPLIED, Phase.FINISHED)
)


class Step(NamedTuple):
    action: str  # as the spec names it
    run: Callable[[], None]
    awaits: tuple[Counter, ...] = ()
    object: int | None = None

    def wait_and_run(self) -> None:
        for counter in self.awaits:
            counter.wait()
        self.run()


def hash_of(image: bytes) -> Hash:
    return Hash(len(image), image[-_TAG_SIZE:])


def apply(index: Index, changes: Changes) -> Index:
    """In place."""
    for oid, new in changes.items():
        if new is None:
            index.pop(oid, None)
        else:
            index[oid] = new
    return index


class State:
    log_type: ClassVar[type[AuthenticatedLog]] = AuthenticatedLog
    heap: Heap  # once the directory has been read

    def __init__(self, storage: Storage, counters: Counters, key: bytes) -> None:
        self.storage = storage
        self.sealer = Sealer(key, counters.nonce)
        self.logs = {n: self.log_type(storage, n, counters[n], self.sealer) for n in LOGS}
        self.phase = Phase.DOWN
        self.index: Index = {}
        self.current = MANIFESTS[0]
        self.compacting = False
        self.to_copy: deque[int] = deque()  # ascending

    @property
    def serving(self) -> bool:
        return self.phase in (Phase.IDLE, Phase.ACTIVE)

    @property
    def running(self) -> bool:
        return self.serving or self.phase in _COMMITTING

    def load(self, oid: int) -> bytes:
        """Algorithm 1. Raises `KeyError` or `Tampered`, and changes nothing."""
        return self._load(oid)[1]

    def flush(self) -> Step:
        return Step("Flush", self.heap.flush)

    def _load(self, oid: int) -> tuple[bytes, bytes]:
        """The object's image, and its data."""
        expected, place = self.index[oid], f"object {oid}"
        image = self.heap.image(oid, expected.size)
        data = self.sealer.open(image, _context(oid), place)
        if not self._matches(image, expected):
            raise Tampered(place, "it is not the version that the manifest names")
        return image, data

    def _matches(self, image: bytes, expected: Hash) -> bool:
        return hash_of(image) == expected

    def _seal(self, oid: int, data: bytes) -> bytes:
        if len(data) > (most := self.heap.geometry.object_size):
            raise ValueError(f"an object of this pool holds {most} bytes at most, not {len(data)}")
        return self.sealer.seal(data, _context(oid))

    def _log(self, name: str, entry: Entry) -> None:
        self.logs[name].append(encode(entry))

    def _counters(self, *names: str) -> tuple[Counter, ...]:
        return tuple(self.logs[name].counter for name in names)

    def _settled(self) -> tuple[Counter, ...]:
        """Once these are stable, all that the manifest says would survive a crash."""
        return self._counters(self.current, "directory")

    def _after_flush(self, step: Step) -> Step:
        return step if self.heap.flushed else self.flush()

    def _change_headers(self, entries: Iterable[HeaderChanges]) -> None:
        for entry in entries:
            for oid in entry.allocated:
                self.heap.store_used(oid, True)
            for oid in entry.freed:
                self.heap.store_used(oid, False)


def _context(oid: int) -> bytes:
    return b"durcut object %d" % oid

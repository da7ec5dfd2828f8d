"""Gives the spec's name to whatever bytes the core stores.

Each write has a value of its own, so one value of an object has one sealed image, and one hash.
"""

from collections.abc import Mapping
from typing import Any

from ..._trusted import OVERHEAD, Counters, Storage
from ..._trusted.log import split_entries
from ..core import Enclave, Geometry
from ..core.entries import Copied, Hash, HeaderChanges, Naming, Snapshot, TxObject, TxStart, decode
from ..core.heap import Layout
from ..core.state import hash_of

OBJECTS = 3
GEOMETRY = Geometry(OBJECTS, object_size=128 - OVERHEAD)  # two full cache lines, so that it tears
LAYOUT = Layout(GEOMETRY)
INITIAL, FREE, GARBAGE, ALARM = "0", "free", "garbage", "tampered"
JUNK = {"id": 0}

Record = Mapping[str, Any]


def data_of(value: str) -> bytes:
    return value.encode().ljust(GEOMETRY.object_size)


def value_of(data: bytes) -> str:
    return data.decode().rstrip()


class Names:
    def __init__(self, storage: Storage, counters: Counters) -> None:
        self.images: dict[tuple[int, str], bytes] = {}
        self.entries: dict[bytes, Record] = {}  # each that was ever appended, in order
        self.last: dict[tuple[str, int], Record] = {}  # by log and id
        self.reuses = 0
        self._values: dict[tuple[int, Hash], str] = {}
        self._appended: list[tuple[str, int, bytes]] = []
        storage.on_append.append(
            lambda name, entry: self._appended.append((name, counters[name].value + 1, entry))
        )

    def learn_image(self, oid: int, value: str, image: bytes) -> None:
        self.images[oid, value] = image
        self._values[oid, hash_of(image)] = value

    def learn_entries(self, core: Enclave) -> None:
        for name, id, entry in self._appended:
            payload = core.logs[name]._open(entry, id)
            record = {"log": name, "id": id, "data": self._data(payload)}
            self.reuses += self.last.get((name, id), record) != record
            self.entries[entry] = self.last[name, id] = record
        self._appended.clear()

    def hash(self, oid: int, hashed: Hash | None) -> str:
        return FREE if hashed is None else self._values[oid, hashed]

    def image(self, oid: int, image: bytes) -> str:
        value = self._values.get((oid, hash_of(image)), GARBAGE)
        return value if self.images.get((oid, value)) == image else GARBAGE

    def index(self, core: Enclave) -> tuple[str, ...]:
        return tuple(self.hash(oid, core.index.get(oid)) for oid in range(OBJECTS))

    def pool(self, file: bytes) -> Record:
        return {
            "heap": {oid: self.image(oid, file[LAYOUT.block(oid)]) for oid in range(OBJECTS)},
            "used": {oid: any(file[LAYOUT.header(oid)]) for oid in range(OBJECTS)},
            "redoing": any(file[LAYOUT.mark]),
        }

    def file(self, log: bytes) -> list[Record]:
        return [self.entries.get(entry, JUNK) for entry in split_entries(log)]

    def _data(self, payload: bytes) -> Record:
        match entry := decode(payload):
            case Snapshot():
                return {"object": entry.object, "image": self.image(entry.object, entry.image)}
            case HeaderChanges():
                return {"allocated": frozenset(entry.allocated), "freed": frozenset(entry.freed)}
            case Naming():
                return {"manifest": entry.manifest, "base": entry.base.value}
            case TxStart():
                fields: Record = {"undo": entry.undo.value, "redo": entry.redo.value}
            case TxObject() | Copied():
                fields = {"object": entry.object, "hash": self.hash(entry.object, entry.hash)}
            case _:
                fields = {}
        return {"kind": entry.__struct_config__.tag, **fields}

"""Each way to make one attack on a disk, given the copies that the attacker took earlier."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from .subject import Disk

Moves = Iterator[tuple[str, Disk]]  # what the attacker does, and the disk that it leaves
_SHORT = 64  # each byte of such a record is flipped


def corruptions(disk: Disk, earlier: Sequence[Disk]) -> Moves:
    for name, records in disk.items():
        for at, record in enumerate(records):
            used = len(record.rstrip(b"\0") or record)  # a flip in the padding may hit nothing
            for offset in range(used) if used <= _SHORT else (0, used // 2, used - 1):
                flipped = record[:offset] + bytes([record[offset] ^ 1]) + record[offset + 1 :]
                what = f"flips a bit in byte {offset} of record {at} of {name}"
                yield what, _with(disk, name, {at: flipped})


def swaps(disk: Disk, earlier: Sequence[Disk]) -> Moves:
    for name, records in disk.items():
        for a, b in combinations(range(len(records)), 2):
            what = f"swaps records {a} and {b} of {name}"
            yield what, _with(disk, name, {a: records[b], b: records[a]})


def replays(disk: Disk, earlier: Sequence[Disk]) -> Moves:
    for name, records in disk.items():
        for at, record in enumerate(records):
            yield f"repeats record {at} of {name}", disk | {name: records[: at + 1] + records[at:]}
            yield f"repeats record {at} at the end of {name}", disk | {name: [*records, record]}
    # Two at once, since an old record may pass only beside another, such as an object and its hash.
    for count in (1, 2):
        for old in reversed(earlier):
            for places in combinations(_differences(disk, old), count):
                replayed = disk
                for name, at in places:
                    replayed = _with(replayed, name, {at: old[name][at]})
                records_named = " and ".join(f"record {at} of {name}" for name, at in places)
                yield f"puts back an earlier {records_named}", replayed


def truncations(disk: Disk, earlier: Sequence[Disk]) -> Moves:
    for name, records in disk.items():
        for length in reversed(range(len(records))):
            yield f"cuts {name} off before record {length}", disk | {name: records[:length]}


def rollbacks(disk: Disk, earlier: Sequence[Disk]) -> Moves:
    for old in reversed(earlier):
        yield "puts back an earlier copy of the whole disk", old


def _differences(disk: Disk, old: Disk) -> Iterator[tuple[str, int]]:
    for name, records in disk.items():
        for at, (record, was) in enumerate(zip(records, old.get(name, ()), strict=False)):
            if record != was:
                yield name, at


def _with(disk: Disk, name: str, changes: dict[int, bytes]) -> Disk:
    return disk | {name: [changes.get(at, record) for at, record in enumerate(disk[name])]}

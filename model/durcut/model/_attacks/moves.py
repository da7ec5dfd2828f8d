"""Each way to make one attack on a disk, given the copies that the attacker took earlier."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from .subject import Disk

Moves = Iterator[tuple[str, Disk]]  # what the attacker does, and the disk that it leaves


def corruptions(disk: Disk, earlier: Sequence[Disk]) -> Moves:
    for name, records in disk.items():
        for at, record in enumerate(records):
            for offset in sorted({0, len(record) // 2, len(record) - 1}) if record else ():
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
            versions = (old[name][at] for old in earlier if at < len(old.get(name, ())))
            for version in dict.fromkeys(versions):
                what = f"puts back an earlier record {at} of {name}"
                yield what, _with(disk, name, {at: version})
            yield f"repeats record {at} of {name}", disk | {name: records[: at + 1] + records[at:]}
            yield f"repeats record {at} at the end of {name}", disk | {name: [*records, record]}


def truncations(disk: Disk, earlier: Sequence[Disk]) -> Moves:
    for name, records in disk.items():
        for length in reversed(range(len(records))):
            yield f"cuts {name} off before record {length}", disk | {name: records[:length]}


def rollbacks(disk: Disk, earlier: Sequence[Disk]) -> Moves:
    for old in reversed(earlier):
        yield "puts back an earlier copy of the whole disk", old


def _with(disk: Disk, name: str, changes: dict[int, bytes]) -> Disk:
    return disk | {name: [changes.get(at, record) for at, record in enumerate(disk[name])]}

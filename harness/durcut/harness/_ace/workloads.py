"""Every workload of a given length, by number.

A move is one operation on a small tree, and then a call that is to make its effect durable. What
the operation needs (its folders, a file with data, an attribute) is made first. In an *aged* move
that is durable beforehand, so the operation is the only change. Otherwise it is part of the test.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from posixpath import dirname
from random import Random

Step = tuple[str | int, ...]  # the name of a function of `inside/tree.py`, and its arguments

LONGEST = 5  # beyond that, a workload's number outgrows 63 bits
KIB = 1024
SIZE = 16 * KIB  # of a file that is made for an operation
RESERVATION = KIB * KIB
FOLDERS = (".", "A", "A/C")
FILES = ("foo", "A/foo", "A/C/foo")
NEW_NAMES = ("bar", "A/bar", "A/C/bar")
SYNC: Step = ("sync",)

_ON_DATA: tuple[Step, ...] = (
    ("write", SIZE, 4 * KIB),
    ("write", 0, 4 * KIB),
    ("write", SIZE - 1000, 3000),
    ("write-direct", SIZE, 4 * KIB),
    ("write-direct", 4 * KIB, 8 * KIB),
    ("write-direct", 2 * SIZE, 4 * KIB),
    ("write-mapped", 0, 4 * KIB),
    ("write-mapped", 5000, 6000),
    ("allocate", SIZE, 8 * KIB),
    ("allocate-keep-size", SIZE, RESERVATION),
    ("zero", 4 * KIB, 4 * KIB),
    ("zero", SIZE - 1000, 9000),
    ("zero-keep-size", 5000, 6000),
    ("zero-keep-size", SIZE - 4 * KIB, 8 * KIB),
    ("punch", 4 * KIB, 8 * KIB),
    ("punch", 1000, 5000),
    ("truncate", 0),
    ("truncate", 5000),
    ("truncate", 2 * SIZE),
)


@dataclass(frozen=True)
class Move:
    operation: Step
    persistence: Step
    aged: bool
    needs: tuple[tuple[str, str], ...]  # pairs such as ("file", "A/foo") and ("absent", "bar")


@dataclass(frozen=True)
class Workload:
    """`base` is durable before the test starts. The crash comes after the last of the `steps`."""

    base: tuple[Step, ...]
    steps: tuple[Step, ...]

    def __str__(self) -> str:
        base, steps = (
            "; ".join(" ".join(map(str, step)) for step in part) for part in (self.base, self.steps)
        )
        return f"[{base}] {steps}" if base else steps


def count(length: int) -> int:
    """Each move but the last comes with and without its persistence call."""
    return int(len(moves()) ** length) << (length - 1)


def chosen(length: int, sample: int | None, seed: int) -> Sequence[int]:
    """The numbers of all workloads, or of a sample."""
    every = range(count(length))
    return sorted(Random(seed).sample(every, min(sample, len(every)))) if sample else every


def workload(length: int, number: int) -> Workload:
    tree = _Tree()
    base: list[Step] = []
    for position in range(length):
        number, choice = divmod(number, len(moves()))
        move = moves()[choice]
        for kind, path in move.needs:
            tree.provide(kind, path)
        if move.aged and not position:
            base, tree.steps = tree.steps, []
        elif move.aged:
            tree.do(*SYNC)
        tree.do(*move.operation)
        number, is_skipped = divmod(number, 2)
        if not is_skipped:
            tree.do(*move.persistence)
    return Workload(tuple(base), tuple(tree.steps))


@cache
def moves() -> list[Move]:
    found = []
    for operation, calls, needs in _operations():
        needs_nothing = all(kind == "absent" or path == "." for kind, path in needs)
        # To make something and remove it again would leave nothing to lose.
        only_aged = needs_nothing or operation[0] in ("unlink", "rmdir")
        for call, aged in product(dict.fromkeys([*calls, SYNC]), (True, False)):
            if aged or not only_aged:
                found.append(Move(operation, call, aged, tuple(needs)))
    return found


def _operations() -> Iterator[tuple[Step, list[Step], list[tuple[str, str]]]]:
    """Each with the calls, other than `sync`, that promise something of it, and what it needs."""
    for file, (name, *arguments) in product(FILES, _ON_DATA):
        # Space beyond the end is not needed to read the data back, so fdatasync owes it nothing.
        calls = ["fsync", *["fdatasync"] * (name != "allocate-keep-size")]
        yield (name, file, *arguments), [(call, file) for call in calls], [("file", file)]
    for path in (*FILES, *FOLDERS[1:]):
        exists = ("file" if path in FILES else "folder", path)
        yield ("setxattr", path, "new"), [("fsync", path)], [exists]
        yield ("setxattr", path, "old"), [("fsync", path)], [exists, ("attribute", path)]
        yield ("removexattr", path, "old"), [("fsync", path)], [exists, ("attribute", path)]
    for file in FILES:
        own: list[Step] = [("fsync", file), ("fdatasync", file)]
        yield ("creat", file), [*own, _parent(file)], _room_for(file)
        yield ("unlink", file), [_parent(file)], [("file", file)]
    for folder in ("D", "A/D", "A/C/D"):
        yield ("mkdir", folder), [("fsync", folder), _parent(folder)], _room_for(folder)
        yield ("rmdir", folder), [_parent(folder)], [("absent", folder), ("folder", folder)]
    for old, new in product(FILES, NEW_NAMES):
        parents, needs = [_parent(old), _parent(new)], [("file", old), *_room_for(new)]
        yield ("link", old, new), [("fsync", old), _parent(new)], needs
        yield ("rename", old, new), parents, needs
        yield ("rename", old, new), parents, [("file", old), ("file", new)]
    for old, new in (("A", "B"), ("A/C", "B"), ("A/C", "A/D"), ("A/C", "B/C")):
        needs = [("file", f"{old}/foo"), *_room_for(new)]
        yield ("rename", old, new), [_parent(old), _parent(new)], needs


def _folder_of(path: str) -> str:
    return dirname(path) or "."


def _parent(path: str) -> Step:
    return "fsync", _folder_of(path)


def _room_for(path: str) -> list[tuple[str, str]]:
    return [("folder", _folder_of(path)), ("absent", path)]


class _Tree:
    """The names that exist after `steps`, and whether each is a folder."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._is_folder = {".": True}

    def provide(self, kind: str, path: str) -> None:
        if kind == "attribute":
            self.do("setxattr", path, "old")
        elif kind == "absent":
            for name in sorted(self._at_or_under(path), reverse=True):
                self.do("rmdir" if self._is_folder[name] else "unlink", name)
        elif path not in self._is_folder:
            self.provide("folder", _folder_of(path))
            self.do("mkdir" if kind == "folder" else "creat", path)
            if kind == "file":
                self.do("write", path, 0, SIZE)

    def do(self, *step: str | int) -> None:
        self.steps.append(step)
        match step:
            case ("mkdir" | "creat", str(path)) | ("link", _, str(path)):
                self._is_folder[path] = step[0] == "mkdir"
            case "rmdir" | "unlink", str(path):
                del self._is_folder[path]
            case "rename", str(old), str(new):
                for name in self._at_or_under(old):
                    self._is_folder[new + name.removeprefix(old)] = self._is_folder.pop(name)

    def _at_or_under(self, path: str) -> list[str]:
        return [name for name in self._is_folder if f"{name}/".startswith(f"{path}/")]

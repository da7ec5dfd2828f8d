"""What the calls of a workload have promised, and whether a tree found after a crash keeps it.

Only what POSIX and Linux's manual promise, with one addition that Linux's journalling file systems
all make: a file or folder that was synced can still be reached, under some name.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from posixpath import basename, dirname
from typing import Any

from .workloads import RESERVATION, Step

# What `inside/tree.py` sees: for each path, its `inode`, `links`, `attributes`, and for a file its
# `size`, `digest` and `allocated` bytes.
Tree = Mapping[str, Mapping[str, Any]]
_DATA = ("size", "digest")
_WORDS = {"digest": "content", "links": "number of links", "reserved": "space reserved"}


@dataclass(frozen=True)
class Promise:
    """`aspect` is a key of what is seen of an inode, or a slash and a name in that folder."""

    call: Step
    path: str
    inode: int
    aspect: str
    value: object


def promises(steps: Sequence[Step], trees: Sequence[Tree], found: Tree) -> Iterator[Promise]:
    """`trees` holds the tree after each step. A later change of an aspect voids its promise."""
    names = {f"/{basename(path)}" for tree in (*trees, found) for path in tree if path != "."}
    views = [_by_inode(tree) for tree in trees]
    for at, call in enumerate(steps):
        if call[0] not in ("sync", "fsync", "fdatasync"):
            continue
        for path in trees[at] if call[0] == "sync" else [str(call[1])]:
            inode = trees[at][path]["inode"]
            seen = views[at][inode]
            for aspect in _aspects(str(call[0]), seen, sorted(names)):
                value = seen.get(aspect)
                if all(inode in view and view[inode].get(aspect) == value for view in views[at:]):
                    yield Promise(call, path, inode, aspect, value)


def breaches(steps: Sequence[Step], trees: Sequence[Tree], found: Tree) -> list[str]:
    after, sentences = _by_inode(found), []
    for promise in promises(steps, trees, found):
        if promise.inode not in after:
            fault = f"{promise.path} is lost"
        elif (value := after[promise.inode].get(promise.aspect)) != promise.value:
            fault = _describe(promise, value)
        else:
            continue
        sentences.append(f"{fault}, despite {' '.join(map(str, promise.call))}")
    return list(dict.fromkeys(sentences))


def _aspects(call: str, seen: Mapping[str, object], names: Sequence[str]) -> list[str]:
    if "size" not in seen:
        return ["attributes", *names]
    if call == "fdatasync":
        return [*_DATA]
    # A file system may keep more space than it was asked for, but not less.
    return [*_DATA, "links", "attributes", *["reserved"] * bool(seen["reserved"])]


def _by_inode(tree: Tree) -> dict[int, dict[str, object]]:
    view: dict[int, dict[str, object]] = {}
    for path, seen in tree.items():
        view.setdefault(seen["inode"], {}).update(seen)
        if "size" in seen:
            view[seen["inode"]]["reserved"] = seen["allocated"] >= RESERVATION
        if path != ".":
            folder = tree[dirname(path) or "."]["inode"]
            view.setdefault(folder, {})[f"/{basename(path)}"] = seen["inode"]
    return view


def _describe(promise: Promise, value: object) -> str:
    if not promise.aspect.startswith("/"):
        what = _WORDS.get(promise.aspect, promise.aspect)
        return f"{promise.path} has {what} {value}, not {promise.value}"
    name = f"{promise.path}{promise.aspect}".removeprefix("./")
    if value is None:
        return f"the name {name} is lost"
    return f"the name {name} {'is back' if promise.value is None else 'is of another inode'}"

"""Writes the site into a folder, and replaces or removes only files that it wrote itself."""

import contextlib
import hashlib
import os
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

import msgspec

from durcut.harness._tools import folders

LEDGER = ".durcut-site.json"


class InTheWay(Exception):
    """The folder has something of the user's where the site would go."""


class _Ledger(msgspec.Struct):
    files: dict[str, list[str]]  # the hashes that each of our files may have
    format: int = 1


def write(files: Mapping[str, bytes], folder: Path, force: bool) -> None:
    if os.path.lexists(folder) and not folder.is_dir():
        raise InTheWay(f"{folder} is not a folder")
    ours = _read_ledger(folder / LEDGER, force)
    wanted = {name: _hash(content) for name, content in files.items()}
    found = {name: _found(folder, name) for name in (*wanted, *ours)}
    foreign = {name for name, hash in found.items() if hash not in (None, *ours.get(name, ()))}
    for name in wanted:
        if found[name] == "":
            raise InTheWay(
                f"{folder / name} is in the way: it is a folder, or behind a link or file"
            )
    taken = [name for name in wanted if name in foreign and found[name] != wanted[name]]
    if taken and not force:
        others = f" (and {len(taken) - 1} more)" if taken[1:] else ""
        raise InTheWay(
            f"{folder / taken[0]}{others} is not as durcut wrote it, so nothing was written. "
            "Choose another folder, or add --force to overwrite it."
        )

    # A run that is cut short must leave no file that the next takes for the user's.
    during = {name: [*ours.get(name, ()), *filter(None, [wanted.get(name)])] for name in found}
    folders.write_atomically(folder / LEDGER, msgspec.json.encode(_Ledger(during)))
    for name, content in files.items():
        if found[name] != wanted[name]:
            _replace(folder / name, content)
    for name in ours.keys() - wanted.keys() - foreign:
        (folder / name).unlink(missing_ok=True)
    after = _Ledger({name: [wanted[name]] for name in sorted(wanted)})
    folders.write_atomically(folder / LEDGER, msgspec.json.encode(after))


def _replace(file: Path, content: bytes) -> None:
    file.parent.mkdir(exist_ok=True)
    partial = file.with_name(f".{file.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(file)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def _read_ledger(file: Path, force: bool) -> dict[str, list[str]]:
    try:
        files = msgspec.json.decode(file.read_bytes(), type=_Ledger).files
    except FileNotFoundError:
        return {}
    except msgspec.DecodeError as error:
        if force:
            return {}
        raise InTheWay(f"{file}: {error}. Add --force to write the site anew.") from None
    return {name: hashes for name, hashes in files.items() if _is_inside(PurePosixPath(name))}


def _is_inside(path: PurePosixPath) -> bool:
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts


def _found(folder: Path, name: str) -> str | None:
    """The hash of the file there. None if there is nothing, and empty if it is no plain file."""
    file = folder / name
    for parent in (folder / each for each in PurePosixPath(name).parents[:-1]):
        if parent.is_symlink() or (parent.exists() and not parent.is_dir()):
            return ""
    if not os.path.lexists(file):
        return None
    return _hash(file.read_bytes()) if file.is_file() and not file.is_symlink() else ""


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]

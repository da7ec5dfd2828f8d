"""The cache of built parts, which any number of processes may ask for at once."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from ..._nbd.errors import SetupError
from ..._tools import folders, process

Say = Callable[[str], None]
_TOOL_SECONDS = 1800
# mke2fs, depmod and modprobe need no root here, but are not on an ordinary user's PATH.
_SYSTEM_PATH = ("/usr/sbin", "/sbin")


def home() -> Path:
    return folders.cache() / "guest"


def built(kind: str, key: Sequence[str | bytes], build: Callable[[Path], None]) -> Path:
    """The folder for this key. `build` fills it if it is not there, and may be interrupted."""
    digest = hashlib.sha256()
    for part in key:
        digest.update(hashlib.sha256(os.fsencode(part)).digest())
    folder = home() / f"{kind}-{digest.hexdigest()[:16]}"
    if folder.is_dir():
        return folder
    home().mkdir(parents=True, exist_ok=True)
    with open(home() / f"{kind}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.is_dir():
            draft = home() / f"{kind}.partial"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            build(draft)
            draft.rename(folder)
    return folder


def run(*command: str | Path, folder: Path | None = None) -> str:
    """What a build tool prints. Raises `SetupError` if it fails."""
    name = Path(command[0]).name
    path = os.pathsep.join([*os.get_exec_path(), *_SYSTEM_PATH])
    if not shutil.which(command[0], path=path):
        raise SetupError(
            f"building the guest needs {name}: apt-get install apt dpkg e2fsprogs kmod"
        )
    try:
        finished = process.run(
            list(map(str, command)),
            process.Deadline(_TOOL_SECONDS),
            folder,
            {"PATH": path, "LC_ALL": "C"},
        )
    except process.OutOfTime:
        raise SetupError(f"building the guest: {name} took over {_TOOL_SECONDS} s") from None
    if finished.status:
        raise SetupError(f"building the guest: {name} failed\n{finished.last_lines(8)}")
    return finished.output


def make_file_system(tree: Path, image: Path) -> None:
    """A read-only ext4 of the tree."""
    sizes = [
        os.lstat(os.path.join(parent, name)).st_size
        for parent, folders, files in os.walk(tree)
        for name in folders + files
    ]
    blocks = sum(size // 4096 + 2 for size in sizes) * 11 // 10 + 4096
    options = ["-q", "-t", "ext4", "-O", "^has_journal", "-b", "4096", "-N", str(len(sizes) + 64)]
    run("mke2fs", *options, "-d", tree, image, str(blocks))

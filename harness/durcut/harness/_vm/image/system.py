"""The guest's read-only root file system."""

import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..._nbd.errors import SetupError
from . import packages, store

# One image serves all the bundled scenarios.
PACKAGES = (
    "busybox-static",
    "dash",
    "dmsetup",
    "e2fsprogs",
    "fio",
    "kmod",
    "postgresql",
    "python3",
    "sqlite3",
    "xfsprogs",
)
# Large dependencies of those, for work that never happens here: JIT, and package scripts.
_UNUSED = re.compile(r"libllvm\d+|libz3-\d+|locales|perl|perl-modules-.*|libperl[\d.]+")
_ACCOUNTS = {
    "passwd": "root:x:0:0::/tmp:/bin/sh\npostgres:x:70:70::/tmp:/bin/sh\n",
    "group": "root:x:0:\npostgres:x:70:\n",
}


def system(extra: Sequence[str], say: store.Say) -> Path:
    """A folder with `root.img`, and the `busybox` that is to mount it."""

    def build(folder: Path) -> None:
        say("building the guest from Debian packages, once")
        scratch, root = folder / "apt", folder / "root"
        archive = packages.Archive(scratch)
        names = [name for name in archive.closure(PACKAGES) if not _UNUSED.fullmatch(name)]
        names += archive.closure(extra) if extra else []
        packages.unpack(archive.download(sorted({*names})), root)
        _configure(root)
        store.make_file_system(root, folder / "root.img")
        shutil.copy(root / "bin/busybox", folder)
        shutil.rmtree(scratch)
        shutil.rmtree(root)

    return store.built("system", [Path(__file__).read_bytes(), *sorted({*extra})], build)


def _configure(root: Path) -> None:
    """The little that the packages' own scripts would have done, and that we need."""
    for name in ("dev", "proc", "sys", "run", "tmp", "mnt", "work", "usr/lib/modules"):
        (root / name).mkdir(exist_ok=True)
    for name, text in _ACCOUNTS.items():
        (root / "etc" / name).write_text(text)
    (root / "etc/mtab").symlink_to("/proc/mounts")
    if not (root / "bin/sh").is_symlink():
        (root / "bin/sh").symlink_to("dash")
    libraries = root / "usr/lib/x86_64-linux-gnu"
    python: list[str | Path] = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
    python += [(root / "usr/bin/python3").resolve(), "-I"]
    compile_all = ["-m", "compileall", "-q", "-s", str(root), "-p", "/"]
    # It only saves time, and cannot run on a host of another architecture.
    with suppress(SetupError):
        store.run(*python, *compile_all, *root.glob("usr/lib/python3.*"))

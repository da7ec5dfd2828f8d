"""The guest's kernel, its modules, and the initramfs that starts the agent."""

import re
import shutil
import stat
from collections.abc import Mapping
from pathlib import Path

from ..._nbd.errors import SetupError
from . import packages, store

DEFAULT = "linux-image-cloud-amd64"
_TO_MOUNT_THE_ROOT = ("virtio_pci", "virtio_blk", "crc32c_generic", "ext4")
_INSIDE = Path(__file__).parents[1] / "inside"


def kernel(source: str | Path, modules: Path | None, say: store.Say) -> Path:
    """A folder with `vmlinuz`, `modules.img`, and in `early` the modules that mount the root.

    `source` is the name of a package, a package's file, or a kernel image to go with `modules`.
    """

    def build(folder: Path) -> None:
        say(f"unpacking the kernel {source}, once")
        scratch = folder / "scratch"
        root = scratch / "root"
        if isinstance(source, str):
            packages.unpack(_download(source, scratch / "apt"), root)
        elif source.suffix == ".deb":
            packages.unpack([source], root)
        else:
            _lay_out(source, modules, root)
        images = list(root.glob("boot/vmlinuz*"))
        if len(images) != 1:
            raise SetupError(f"{source} holds {len(images)} kernels, and must hold one")
        images[0].rename(folder / "vmlinuz")
        (folder / "early").mkdir()
        (root / "lib/modules").mkdir(parents=True, exist_ok=True)
        for release in (root / "lib/modules").iterdir():
            _collect_early_modules(root, release.name, folder / "early")
        store.make_file_system(root / "lib/modules/", folder / "modules.img")
        shutil.rmtree(scratch)

    key: list[str | bytes] = [Path(__file__).read_bytes()]
    key.append(source if isinstance(source, str) else source.read_bytes())
    for path in sorted(modules.rglob("*.ko*")) if modules else []:
        key.append(f"{path} {path.stat().st_size} {path.stat().st_mtime_ns}")
    return store.built("kernel", key, build)


def _download(name: str, scratch: Path) -> list[Path]:
    archive = packages.Archive(scratch)
    names = [each for each in archive.closure([name]) if each.startswith("linux-image-")]
    if not names:
        raise SetupError(f"the package {name} is not a kernel")
    return archive.download(names)


def _lay_out(image: Path, modules: Path | None, root: Path) -> None:
    (root / "boot").mkdir(parents=True)
    shutil.copy(image, root / "boot/vmlinuz")
    if modules:
        ignored = shutil.ignore_patterns("build", "source")  # links to the whole source tree
        shutil.copytree(modules, root / "lib/modules" / modules.name, ignore=ignored)


def _collect_early_modules(root: Path, release: str, early: Path) -> None:
    store.run("depmod", "--basedir", root, release)
    options = ["--config", "/dev/null", "--dirname", str(root), "--set-version", release]
    plan = store.run("modprobe", *options, "--show-depends", "--all", *_TO_MOUNT_THE_ROOT)
    paths = dict.fromkeys(re.findall(r"^insmod (.*\.ko\S*)", plan, re.MULTILINE))
    for number, path in enumerate(map(Path, paths)):
        shutil.copy(path, early / f"{number:02}-{path.name}")


def initramfs(kernel_folder: Path, system_folder: Path) -> Path:
    files = {
        "init": (_INSIDE / "init.sh").read_bytes(),
        "agent.py": (_INSIDE / "agent.py").read_bytes(),
    }

    def build(folder: Path) -> None:
        files["busybox"] = (system_folder / "busybox").read_bytes()
        files.update((path.name, path.read_bytes()) for path in (kernel_folder / "early").iterdir())
        (folder / "initramfs").write_bytes(_cpio(files))

    key: list[str | bytes] = [kernel_folder.name, system_folder.name, *files.values()]
    return store.built("initramfs", key, build) / "initramfs"


def _cpio(files: Mapping[str, bytes]) -> bytes:
    """The `newc` format, for executable files in the root folder."""
    archive = bytearray()
    for inode, (name, content) in enumerate([*files.items(), ("TRAILER!!!", b"")], 1):
        fields = [inode, stat.S_IFREG | 0o755, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1]
        header = "070701" + "".join(f"{field:08x}" for field in [*fields, 0])
        for part in (f"{header}{name}\0".encode(), content):
            archive += part
            archive += bytes(-len(archive) % 4)
    return bytes(archive)

"""What Linux says about block devices and mounts. It opens no device."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Block:
    """A whole disk or a partition, by its folder in sysfs."""

    folder: Path

    @staticmethod
    def numbered(number: int) -> "Block | None":
        link = Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}")
        return Block(link.resolve()) if link.exists() else None

    @property
    def name(self) -> str:
        return f"/dev/{self.folder.name}"

    @property
    def whole(self) -> "Block":
        """Only the whole disk has a queue, and with it the settings."""
        return Block(self.folder.parent) if (self.folder / "partition").exists() else self

    @property
    def overlapping(self) -> list["Block"]:
        """Itself, and its partitions or its whole disk."""
        partitions = (Block(file.parent) for file in sorted(self.folder.glob("*/partition")))
        return list(dict.fromkeys((self, self.whole, *partitions)))

    @property
    def holders(self) -> list["Block"]:
        return [Block(link.resolve()) for link in sorted(self.folder.glob("holders/*"))]

    def setting(self, *patterns: str) -> str:
        """The first that there is, or the empty string."""
        for pattern in patterns:
            for file in self.folder.glob(pattern):
                with suppress(OSError):
                    if text := os.fsdecode(file.read_bytes()).strip():
                        return text
        return ""


@dataclass(frozen=True)
class Mount:
    id: str
    point: str
    kind: str
    options: str
    device: Block | None


def mounts() -> list[Mount]:
    found = []
    for line in _lines("/proc/self/mountinfo"):
        fields = [_unescaped(field) for field in line.split(" ")]
        kind, source, options = fields[fields.index("-", 6) + 1 :][:3]
        device = Block.numbered(os.makedev(*map(int, fields[2].split(":"))))
        if not device and source.startswith("/dev/"):  # btrfs makes its own numbers up
            with suppress(OSError):
                device = Block.numbered(os.stat(source).st_rdev)
        found.append(Mount(fields[0], fields[4], kind, options, device))
    return found


def mount_of(fd: int) -> Mount | None:
    facts = [line.split() for line in _lines(f"/proc/self/fdinfo/{fd}")]
    return next((mount for mount in mounts() if ["mnt_id:", mount.id] in facts), None)


def loops() -> dict[Block, str]:
    """Each loop device that is attached, and the path of what backs it."""
    files = sorted(Path("/sys/block").glob("loop*/loop/backing_file"))
    blocks = (Block(file.parents[1].resolve()) for file in files)
    return {block: block.setting("loop/backing_file") for block in blocks}


def swaps() -> list[str]:
    return [_unescaped(line.split()[0]) for line in _lines("/proc/swaps")[1:]]


def _lines(path: str) -> list[str]:
    try:
        return os.fsdecode(Path(path).read_bytes()).split("\n")[:-1]
    except OSError:
        return []


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)

"""What a disk says about its cache and FUA, which is what the probe then puts to the test."""

import os
import stat
from dataclasses import dataclass
from typing import Literal

from . import sysfs
from .sysfs import Block


@dataclass(frozen=True)
class Settings:
    """For a file, those of the device beneath it. What Linux does not tell is None."""

    name: str
    size: int
    io: Literal["direct", "buffered", "nbd"]
    file_system: str | None = None
    mount_options: str | None = None
    device: str | None = None
    model: str | None = None
    serial: str | None = None
    logical_sector: int | None = None
    physical_sector: int | None = None
    write_cache: str | None = None
    scsi_cache_type: str | None = None
    fua: bool | None = None

    @staticmethod
    def of(path: str, fd: int, *, buffered: bool) -> "Settings":
        status = os.fstat(fd)
        is_device = stat.S_ISBLK(status.st_mode)
        mount = None if is_device else sysfs.mount_of(fd)
        block = Block.numbered(status.st_rdev) if is_device else mount and mount.device

        def setting(*patterns: str) -> str | None:
            return (block.whole.setting(*patterns) or None) if block else None

        return Settings(
            path,
            os.lseek(fd, 0, os.SEEK_END),
            "buffered" if buffered else "direct",
            file_system=mount.kind if mount else None,
            mount_options=mount.options if mount else None,
            device=block.name if block else None,
            model=setting("device/model", "dm/name"),
            serial=setting("serial", "device/serial", "device/wwid", "dm/uuid"),
            logical_sector=int(setting("queue/logical_block_size") or 0) or None,
            physical_sector=int(setting("queue/physical_block_size") or 0) or None,
            write_cache=setting("queue/write_cache"),
            scsi_cache_type=setting("device/scsi_disk/*/cache_type"),
            fua={"0": False, "1": True}.get(setting("queue/fua") or ""),
        )

    def lines(self) -> list[str]:
        how = {"direct": "O_DIRECT", "buffered": "buffered writes and fsync", "nbd": "NBD"}
        lines = [f"{self.name}: {self.size:,} bytes, probed with {how[self.io]}"]
        if self.file_system:
            lines.append(f"  file system: {self.file_system} ({self.mount_options})")
        if self.device:
            sectors = f"sectors of {self.logical_sector} bytes ({self.physical_sector} physical)"
            facts = (self.device, self.model, self.serial and f"serial {self.serial}", sectors)
            lines.append(f"  device: {', '.join(filter(None, facts))}")
        return [*lines, f"  {self.promises()}"]

    def promises(self) -> str:
        return f"write cache: {self._cache()}; FUA: {self._fua()}"

    def _cache(self) -> str:
        said = self.write_cache or "unknown"
        if said == "write through":
            said += ", so Linux sends the device neither flush nor FUA"
        if self.scsi_cache_type not in (None, self.write_cache):
            said += f" (the SCSI driver says {self.scsi_cache_type})"
        return said

    def _fua(self) -> str:
        if self.fua is False and self.write_cache == "write back":
            return "no, so Linux follows such a write with a flush"
        return {True: "yes", False: "no", None: "unknown"}[self.fua]

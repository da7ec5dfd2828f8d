"""What the user has named: a block device, a file, a folder for a scratch file, or an NBD URI."""

import asyncio
import os
import re
import secrets
import stat
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from durcut.model._files import sync

from .._nbd.errors import CONNECTION_LOST, ProtocolError, SetupError, cause
from .._nbd.uri import parse_uri
from . import vacancy
from .buffered import Buffered
from .device import Device
from .exclusive import open_exclusively
from .local import LocalDisk
from .remote import Remote
from .settings import Settings
from .sysfs import Block
from .workload import KIB

SCRATCH_SIZE = 32 << 20
SCRATCH_NAME = re.compile(r"durcut-probe-[0-9a-f]{8}\.scratch")
_LARGEST_UNIT = 64 * KIB
_RETRY_SECONDS = 0.1

OpenDisk = LocalDisk | Remote


def is_uri(name: str) -> bool:
    return bool(re.match(r"[a-z][a-z+]*://", name))


@dataclass(frozen=True)
class Target:
    """`scratch` is the name of the probe's own file, if `name` is a folder."""

    name: str
    buffered: bool = False
    scratch: str | None = None

    @staticmethod
    def named(name: str, buffered: bool | None = None) -> "Target":
        if is_uri(name):
            parse_uri(name)
            if buffered is not None:
                raise SetupError("--buffered and --direct are for a path, not for an NBD URI")
        elif sys.platform != "linux":
            raise SetupError("probing a device or a file needs Linux")
        elif os.path.isdir(name):
            scratch = f"durcut-probe-{secrets.token_hex(4)}.scratch"
            return Target(name, buffered is not False, scratch)
        return Target(name, bool(buffered))

    @property
    def path(self) -> str:
        in_folder = self.scratch and os.path.isdir(self.name)
        return os.path.join(self.name, self.scratch or "") if in_folder else self.name

    def moved_to(self, name: str) -> "Target":
        return replace(self, name=name)

    async def claim(
        self, size: int | None, patience: float, *, destroy_data: bool
    ) -> tuple[OpenDisk, Settings]:
        """The first opening. It makes the scratch file, and writes on nothing else."""
        if self.scratch:
            self._make_scratch(size or SCRATCH_SIZE)
        elif size:
            raise SetupError(f"--size is for a scratch file, and {self.name} is not a folder")
        must_be_empty = not (self.scratch or destroy_data)
        try:
            return await self._open(patience, must_be_empty=must_be_empty)
        except BaseException:
            self.remove_scratch()
            raise

    async def open_to_read(self, patience: float) -> tuple[OpenDisk, Settings]:
        return await self._open(patience, access=os.O_RDONLY)

    async def reopen(self, patience: float) -> tuple[OpenDisk, Settings]:
        """A disk takes its time to come back, and udev holds it for a moment when it has."""
        deadline = time.monotonic() + patience
        while True:
            try:
                return await self._open(patience)
            except SetupError:
                if time.monotonic() > deadline:
                    raise
            await asyncio.sleep(_RETRY_SECONDS)

    def remove_scratch(self) -> None:
        if self.scratch:
            with suppress(OSError):
                os.unlink(os.path.join(self.name, self.scratch))

    def refuse_as_output(self, output: os.PathLike[str] | None) -> None:
        with suppress(OSError):
            if output and os.path.samefile(output, self.path):
                raise SetupError(f"the history cannot go to {self.path}, the disk under test")

    async def _open(
        self, patience: float, access: int = os.O_RDWR, *, must_be_empty: bool = False
    ) -> tuple[OpenDisk, Settings]:
        if is_uri(self.name):
            return await self._connect(patience, must_be_empty=must_be_empty)
        path = self.path
        if self.scratch and path != self.name and not os.path.lexists(path):
            raise SetupError(
                f"the scratch file {path} is gone: its file system is not mounted there, or "
                "something removed it, or the crash lost a file that had been synced"
            )
        fd = open_exclusively(path, access | (0 if self.buffered else os.O_DIRECT))
        try:
            settings = Settings.of(path, fd, buffered=self.buffered)
            unit = _unit(fd, settings)
            _require_usable(fd, settings, unit, access)
            if must_be_empty:
                await vacancy.require_empty_path(path, fd, settings.size, patience)
            return (Buffered(fd) if self.buffered else Device(fd, unit)), settings
        except BaseException as error:
            os.close(fd)
            if isinstance(error, OSError):
                raise SetupError(f"cannot use {path}: {cause(error)}") from None
            raise

    async def _connect(self, patience: float, *, must_be_empty: bool) -> tuple[Remote, Settings]:
        disk = await Remote.connect(parse_uri(self.name), patience)
        try:
            if must_be_empty:
                async with asyncio.timeout(2 * patience):
                    await vacancy.require_empty(disk.client, disk.shape, patience)
        except BaseException as error:
            disk.client.close()
            if isinstance(error, (ProtocolError, *CONNECTION_LOST)):
                raise SetupError(f"cannot read the export: {cause(error)}") from None
            raise
        shape = disk.shape
        cache = "the server offers flush" if shape.flush else "the server offers no flush"
        return disk, Settings(self.name, shape.size, "nbd", write_cache=cache, fua=shape.fua)

    def _make_scratch(self, size: int) -> None:
        """Written in full, since a file system may show anything in a block that is new."""
        try:
            with open(self.path, "xb") as file:
                try:
                    for at in range(0, size, KIB * KIB):
                        file.write(bytes(min(KIB * KIB, size - at)))
                    file.flush()
                    os.fsync(file.fileno())
                    sync(self.name)
                except OSError:
                    self.remove_scratch()
                    raise
        except OSError as error:
            raise SetupError(
                f"cannot make a scratch file of {size:,} bytes in {self.name}: {cause(error)}"
            ) from None


def _unit(fd: int, settings: Settings) -> int:
    """Whole physical sectors: a power cut may ruin all of one that is written in part."""
    of_file = 0 if stat.S_ISBLK(os.fstat(fd).st_mode) else os.fstatvfs(fd).f_bsize
    wanted = max(settings.physical_sector or 4 * KIB, of_file)
    return min(_LARGEST_UNIT, 1 << (wanted - 1).bit_length())


def _require_usable(fd: int, settings: Settings, unit: int, access: int) -> None:
    if settings.size < unit:
        raise SetupError(
            f"{settings.name} has {settings.size} bytes, less than one block of {unit}; "
            "make a file with `truncate -s 64M`, or name a folder for a scratch file"
        )
    block = Block.numbered(os.fstat(fd).st_rdev)
    if block and access == os.O_RDWR and block.setting("ro") == "1":
        raise SetupError(f"{settings.name} is read-only")
    if block and block.whole.setting("queue/zoned") == "host-managed":
        raise SetupError(f"{settings.name} is a zoned device, which takes no random writes")

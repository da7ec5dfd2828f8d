"""One era of a disk that the probe does not serve itself, from its opening to its crash."""

import os
from collections import Counter
from collections.abc import Iterable

from .._nbd.errors import CONNECTION_LOST, ProtocolError, SetupError
from .._nbd.wire import Command, Request
from .._record.journal import Journal
from .campaign import Stalled
from .driver import Driver, RequestFailed
from .payload import Payloads
from .settings import Settings
from .target import OpenDisk
from .workload import Shape, Step, reads_of

DISK_PATIENCE = 30.0
CLOSING_SECONDS = 1.0
STRANGER = "the disk holds nothing that this run wrote: make sure that it is the right one"


class Session:
    """`down` says how the disk went, once it has.

    After the first failure, nothing that a disk says counts. It may have lost its power and come
    back, and an fsync that follows a failed one succeeds without the data.
    """

    def __init__(
        self, disk: OpenDisk, shape: Shape, journal: Journal, payloads: Payloads, patience: float
    ) -> None:
        self.disk = disk
        self.down: str | None = None
        self.is_silent = False
        self._shape = shape
        self._patience = patience
        self._driver = Driver(disk, journal, payloads, Counter(), patience)

    async def write(self, steps: Iterable[Step], leave_in_flight: int = 0) -> None:
        """Returns early if the disk goes down."""
        if self.down:
            return
        try:
            await self._driver.run(steps, leave_in_flight=leave_in_flight, until_failure=True)
        except RequestFailed as failure:
            what = failure.request.command.name.lower().replace("_", "-")
            self.down = f"a {what} failed ({os.strerror(failure.error)})"
        except (ProtocolError, *CONNECTION_LOST) as error:
            self.down = self._describe(error)
            self.is_silent = isinstance(error, TimeoutError)

    def give_up(self) -> None:
        self._driver.give_up()

    async def settle(self) -> None:
        """Makes durable what the disk shows now. If it has truly crashed, all of that is."""
        if self._shape.flush:
            await self.write([Step(Request(Command.FLUSH))])
        if self.down:
            raise Stalled(f"the disk does not work: {self.down}")

    async def read(self, windows: Iterable[range]) -> None:
        reads = (read for window in windows for read in reads_of(self._shape, window))
        try:
            failed = await self._driver.read(reads)
        except (ProtocolError, *CONNECTION_LOST) as error:
            raise Stalled(f"while the disk was being read, {self._describe(error)}") from None
        if failed:
            raise Stalled(f"every read at byte {failed[0].offset} fails")

    def _describe(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            return f"a request went unanswered for {self._patience:g} s"
        return str(error) if isinstance(error, ProtocolError) else "the server hung up"


def refuse_another_device(settings: Settings, serial: str | None) -> None:
    """For a disk that holds nothing of ours. If it is another one, it has lost nothing."""
    if serial and not settings.file_system and settings.serial not in (None, serial):
        raise SetupError(
            f"{settings.name} has serial {settings.serial}, and is not the disk that the probe "
            f"wrote on, serial {serial}; names in /dev/disk/by-id do not change in a crash"
        )


def require_fit(disk: OpenDisk, settings: Settings, shape: Shape) -> None:
    """The disk after a crash must take the requests that were made for the one before it."""
    found = disk.shape
    if found.size < shape.size:
        raise SetupError(
            f"{settings.name} has {found.size:,} bytes, and the disk that the probe wrote on "
            f"had {shape.size:,}"
        )
    abilities = ("max_request", "flush", "fua", "trim", "zeroes")
    if shape.unit % found.unit or any(getattr(found, a) < getattr(shape, a) for a in abilities):
        raise SetupError(
            f"{settings.name} has larger blocks or fewer abilities than the disk that the probe "
            "wrote on"
        )

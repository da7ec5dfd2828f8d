"""The first half of a probe whose crash takes the probe along: write, and stream the log away."""

import asyncio
import itertools
import json
import secrets
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from .._nbd.errors import SetupError, cause
from .._record.journal import Journal, Log
from .._record.logfile import Line, LogFile
from .._tools.signals import until_signal
from . import stream
from .campaign import Stalled
from .commands import UserCommand
from .manual_log import STOPPED, Manifest, boot_id
from .payload import Payloads
from .session import CLOSING_SECONDS, DISK_PATIENCE, Session
from .settings import Settings
from .target import OpenDisk, Target
from .verdict import chosen_seed
from .workload import Step

WRITING_SECONDS = 600.0
# A crash that is called for at once would find no durable write in the log.
_WARM_UP_BATCHES = 10

Batches = Iterator[list[Step]]


class _StandardOutput:
    def append(self, lines: Iterable[Line]) -> None:
        text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
        try:
            sys.stdout.write(text)
            sys.stdout.flush()
        except BrokenPipeError:
            raise SetupError("the program that takes the log has ended") from None
        except OSError as error:
            raise SetupError(f"cannot write the log: {cause(error)}") from None


@dataclass(frozen=True)
class Writer:
    target: Target
    crash: UserCommand | None = None
    seconds: float = WRITING_SECONDS
    patience: float = DISK_PATIENCE
    size: int | None = None
    destroy_data: bool = False
    on_disk: Callable[[Settings], None] = lambda _: None
    on_ready: Callable[[], None] = lambda: None

    def run(
        self, output: Path | None = None, *, seed: int | None = None, overwrite: bool = False
    ) -> str | None:
        """Returns how the disk went down, or None if it did not. The default log is the output.

        Raises `SetupError` and `Interrupted`. Call it from the main thread.
        """
        self.target.refuse_as_output(output)
        with ExitStack() as stack:
            log: Log = _StandardOutput()
            if output:
                log = stack.enter_context(LogFile(output, overwrite=overwrite))
            return asyncio.run(until_signal(self._write(log, chosen_seed(seed))))

    async def _write(self, log: Log, seed: int) -> str | None:
        target = self.target
        disk, settings = await target.claim(
            self.size, self.patience, destroy_data=self.destroy_data
        )
        shape, salt = disk.shape, secrets.token_bytes(16)
        area = stream.windows(seed, shape)
        manifest = Manifest(
            seed, salt, shape, area, target.buffered, target.scratch, settings.serial, boot_id()
        )
        batches = stream.batches(seed, shape, area)
        try:
            session = await self._warm_up(disk, settings, log, manifest, batches)
            try:
                await self._until_down(session, batches)
            except asyncio.CancelledError:
                with suppress(SetupError):  # Ctrl-C ends the rest of a pipeline too
                    _end(log, session)
                raise
            _end(log, session)
            return session.down
        finally:
            await disk.release(CLOSING_SECONDS)

    async def _warm_up(
        self, disk: OpenDisk, settings: Settings, log: Log, manifest: Manifest, batches: Batches
    ) -> Session:
        try:
            self.on_disk(settings)
            payloads = Payloads(manifest.salt)
            journal = Journal(log, name=payloads.name, header=manifest.header())
            session = Session(disk, manifest.shape, journal, payloads, self.patience)
            await session.settle()
            await session.read(manifest.windows)
            await session.write(itertools.chain(*itertools.islice(batches, _WARM_UP_BATCHES)))
        except (SetupError, Stalled) as error:
            self.target.remove_scratch()
            raise SetupError(str(error)) from None
        if session.down:
            raise SetupError(f"before the time for a crash had come, {session.down}")
        return session

    async def _until_down(self, session: Session, batches: Batches) -> None:
        deadline = time.monotonic() + self.seconds
        in_time = itertools.takewhile(lambda _: time.monotonic() < deadline, batches)
        self.on_ready()
        writing = asyncio.create_task(session.write(itertools.chain.from_iterable(in_time)))
        try:
            if self.crash:
                await self.crash.run(self.target.name, 1)
            await writing
        finally:
            writing.cancel()
            await asyncio.wait([writing])


def _end(log: Log, session: Session) -> None:
    session.give_up()
    log.append([{"type": "crash", "why": session.down or STOPPED}])

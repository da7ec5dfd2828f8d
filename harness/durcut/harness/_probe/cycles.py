"""The probe with the user's own crash: write, crash, recover, read back, and again."""

import asyncio
import itertools
import json
import os
import re
import secrets
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from durcut.checker import Result, check

from .._nbd.errors import SetupError, cause
from .._record.journal import Journal
from .._record.logfile import Line, LogFile
from . import stream, workload
from .campaign import Stalled
from .commands import UserCommand
from .payload import Payloads
from .session import (
    CLOSING_SECONDS,
    DISK_PATIENCE,
    STRANGER,
    Session,
    refuse_another_device,
    require_fit,
)
from .settings import Settings
from .target import OpenDisk, Target, is_uri
from .verdict import Outcome, chosen_seed, doubted, judged, vacuity
from .workload import Round, Step

CYCLES = 10


@dataclass(frozen=True)
class Plan:
    crash: UserCommand
    recover: UserCommand | None = None
    cycles: int = CYCLES
    seconds: float = float("inf")
    patience: float = DISK_PATIENCE
    size: int | None = None
    destroy_data: bool = False
    on_disk: Callable[[Settings], None] = lambda _: None
    on_crash: Callable[[int], None] = lambda _: None


def probe_cycles(
    target: Target,
    plan: Plan,
    output: Path | None = None,
    *,
    seed: int | None = None,
    overwrite: bool = False,
) -> Outcome:
    """Raises `SetupError` and `Interrupted`. Call it from the main thread."""
    seed = chosen_seed(seed)
    target.refuse_as_output(output)

    async def judge(file: LogFile) -> Result:
        disk, settings = await target.claim(
            plan.size, plan.patience, destroy_data=plan.destroy_data
        )
        run = None
        try:
            plan.on_disk(settings)
            run = _Run(target, plan, seed, file, disk, settings)
            return await run.judge()
        finally:
            await (run.session.disk if run else disk).release(CLOSING_SECONDS)
            for each in run.targets if run else [target]:
                each.remove_scratch()

    return judged(judge, target.name, seed, output, overwrite=overwrite)


def _names_a_disk(line: str) -> bool:
    """Tools print lines of their own: e2fsck `/dev/sdb1: clean`, a cloud's API a web address."""
    if is_uri(line):
        return not line.startswith("http")
    return os.path.lexists(line) or bool(re.match(r"\.{0,2}/", line) and ": " not in line)


class _Provisional:
    """A log that can hold lines back, until it is known whether their answers count."""

    def __init__(self, file: LogFile) -> None:
        self.answers_count = False
        self._file = file
        self._held: IO[str] | None = None

    def append(self, lines: Iterable[Line]) -> None:
        if not self._held:
            self._file.append(lines)
            return
        try:
            self._held.writelines(json.dumps(line) + "\n" for line in lines)
        except OSError as error:  # which would pass for the end of the disk
            raise SetupError(f"cannot write a temporary file: {cause(error)}") from None

    @contextmanager
    def holding(self) -> Iterator[None]:
        self.answers_count = False
        with tempfile.TemporaryFile("w+") as self._held:
            try:
                yield
            finally:
                held, self._held = self._held, None
                held.seek(0)
                lines = map(json.loads, held)
                kept = (line for line in lines if self.answers_count or line["type"] != "ok")
                while some := list(itertools.islice(kept, 1000)):
                    self._file.append(some)


class _Run:
    def __init__(
        self,
        target: Target,
        plan: Plan,
        seed: int,
        file: LogFile,
        disk: OpenDisk,
        settings: Settings,
    ):
        self.targets = [target]
        self._settings = [settings]
        self._plan = plan
        self._seed = seed
        self._history = file.path
        self._log = _Provisional(file)
        self._shape = disk.shape
        self._payloads = Payloads(secrets.token_bytes(16))
        self._journal = Journal(self._log, name=self._payloads.name, header={"seed": seed})
        self.session = self._session_of(disk)
        self._area = stream.windows(seed, self._shape)
        self._known: dict[range, None] = {}
        self._warnings: dict[str, None] = {}
        self._went_down = False
        self._stays_up = False
        self._is_stranger = False

    async def judge(self) -> Result:
        trouble: Exception | None = None
        try:
            await self._drive()
        except (SetupError, Stalled) as error:
            trouble = error
        if self._is_stranger and self.targets[-1] == self.targets[-2]:  # so it is no failover
            refuse_another_device(self._settings[-1], self._settings[-2].serial)
        result = check(self._history)
        # A violation stands, whatever went wrong after it.
        if result.verdict == "violation":
            return replace(result, warnings=(*self._warnings, *[STRANGER] * self._is_stranger))
        if isinstance(trouble, SetupError):
            raise trouble
        warnings = (*self._warnings, *(() if trouble else self._caveats(result)))
        reason = str(trouble) if trouble else vacuity(self._shape, result)
        return doubted(replace(result, warnings=warnings), reason)

    async def _drive(self) -> None:
        deadline = time.monotonic() + self._plan.seconds
        await self.session.settle()
        rounds = workload.rounds(self._seed, self._shape)
        for cycle, round_ in zip(range(1, self._plan.cycles + 1), rounds, strict=False):
            await self._cycle(cycle, round_)
            self._plan.on_crash(cycle)
            # A name can pass to another disk in a crash. So nothing more is written until the
            # disk has proved to be ours, by holding what was made durable on it.
            result = check(self._history)
            if not (result and result.tested.durable_writes_read_back) or self._is_stranger:
                return
            if time.monotonic() > deadline:
                break
        # A later crash can harm what an earlier round left.
        await self.session.read(self._known)

    async def _cycle(self, cycle: int, round_: Round) -> None:
        """A slow crash finds a cache full only if the writes go on. A quick one is best aimed."""
        keeps_writing = cycle % 2 == 1 and not self._stays_up
        windows = dict.fromkeys(round_.windows + self._area * keeps_writing)
        await self.session.read(window for window in windows if window not in self._known)
        self._known |= windows
        await self.session.write(round_.steps, round_.in_flight)
        if self.session.down:
            self._warnings[f"before the crash of cycle {cycle}, {self.session.down}"] = None
        if keeps_writing and not self.session.down:
            await self._crash_while_writing(cycle)
        else:
            await self._plan.crash.run(self.targets[-1].name, cycle)
        self.session.give_up()
        self._journal.crash()
        await self._recover(cycle)
        recognised = self._payloads.recognised
        await self.session.read(windows)
        self._is_stranger = self._payloads.recognised == recognised

    async def _crash_while_writing(self, cycle: int) -> None:
        """The answers count only if the disk goes down, and stays down.

        One that works after the command may have come back in the meantime, and then answered a
        flush for writes that it had rightly lost.
        """
        has_ended = False

        def steps() -> Iterator[Step]:
            for batch in stream.batches(f"{self._seed} {cycle}", self._shape, self._area):
                is_last = has_ended
                yield from batch
                if is_last:
                    return

        with self._log.holding():
            writing = asyncio.create_task(self.session.write(steps()))
            try:
                await self._plan.crash.run(self.targets[-1].name, cycle)
                has_ended = True
                await writing
            finally:
                writing.cancel()
                await asyncio.wait([writing])
            self._log.answers_count = bool(self.session.down)
        self._went_down |= bool(self.session.down)
        self._stays_up = not self.session.down

    async def _recover(self, cycle: int) -> None:
        plan, old, before = self._plan, self.session, self.targets[-1]
        await old.disk.release(CLOSING_SECONDS if old.is_silent else plan.patience)
        target = before
        if plan.recover:
            target = self._successor(await plan.recover.run(before.name, cycle))
        # What is stuck on a disk that has been replaced is for the failover to fence off.
        if not await old.disk.release(plan.patience if target == before else CLOSING_SECONDS):
            if target == before:
                raise Stalled(f"a request from before crash {cycle} is still in flight")
            self._warnings[f"requests to {before.name} were still in flight at the failover"] = None
        self.targets.append(target)
        try:
            disk, settings = await target.reopen(plan.patience)
            self.session = self._session_of(disk)
            require_fit(disk, settings, self._shape)
        except SetupError as error:
            raise SetupError(f"after crash {cycle}, {error}") from None
        self._settings.append(settings)
        if target not in self.targets[:-1]:
            plan.on_disk(settings)
        await self.session.settle()

    def _successor(self, line: str) -> Target:
        target = self.targets[-1]
        if _names_a_disk(line):
            return target.moved_to(line)
        if line:
            self._warnings[
                f"the last line of --recover-command named no disk, so the probe stayed with "
                f"{target.name}"
            ] = None
        return target

    def _session_of(self, disk: OpenDisk) -> Session:
        return Session(disk, self._shape, self._journal, self._payloads, self._plan.patience)

    def _caveats(self, result: Result) -> Iterator[str]:
        tested = result.tested
        if not tested.crashes:
            return
        if not self._shape.flush:
            yield "flush went untested: the server does not offer it"
        elif not tested.unflushed_writes_lost and self._went_down:
            yield (
                "flush went untested: no crash lost an unflushed write, so the disk has no "
                "volatile cache, or the crash does not reach it"
            )
        elif not tested.unflushed_writes_lost:
            yield (
                "flush went untested: no crash lost an unflushed write or stopped the disk, so "
                "nothing shows that --crash-command does anything"
            )
        if not self._shape.fua:
            yield "FUA went untested: the server does not offer it"
        if self._stays_up:
            yield (
                "the disk worked after --crash-command, so no answer given during it was judged, "
                "and a cache that drains in that time is missed; if you can, leave the disk off, "
                "and turn it on in --recover-command"
            )
        if tested.crashes < self._plan.cycles and result.tested.durable_writes_read_back:
            yield f"the run ended after {tested.crashes} of {self._plan.cycles} cycles"

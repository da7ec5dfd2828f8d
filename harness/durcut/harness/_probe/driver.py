"""Runs steps of the workload on a disk, and logs them."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Protocol

from .._nbd.replies import Reply
from .._nbd.wire import Command, Request
from .._record.journal import Entry, Journal
from .payload import Payloads
from .workload import Step, Wait

QUEUE_DEPTH = 16


class Disk(Protocol):
    """Anything that takes requests now, and answers them later in any order."""

    def send(self, request: Request, data: bytes = b"") -> int: ...

    async def receive(self) -> tuple[int, Reply]: ...


class RequestFailed(Exception):
    def __init__(self, request: Request, error: int) -> None:
        self.request = request
        self.error = error


class Driver:
    """For one era. Raises `TimeoutError` if the disk is silent for `patience` seconds."""

    def __init__(
        self,
        disk: Disk,
        journal: Journal,
        payloads: Payloads,
        errors: Counter[str],
        patience: float,
    ) -> None:
        self._disk = disk
        self._journal = journal
        self._payloads = payloads
        self._errors = errors
        self._patience = patience
        self._in_flight: dict[int, tuple[Step, Entry]] = {}
        self._failed_reads: list[Request] = []
        self._until_failure = False

    async def run(
        self, steps: Iterable[Step], *, leave_in_flight: int = 0, until_failure: bool = False
    ) -> None:
        """With `until_failure`, the first error is logged and then raised as `RequestFailed`."""
        self._until_failure = until_failure
        for step in steps:
            await self._step(step)
        await self._receive_while(lambda: len(self._in_flight) > leave_in_flight)

    async def read(self, reads: Iterable[Request], attempts: int = 5) -> list[Request]:
        """Returns the reads that failed every time."""
        left = list(reads)
        for _ in range(attempts):
            self._failed_reads = []
            await self.run(map(Step, left))
            left = self._failed_reads
        return left

    async def drain(self) -> None:
        """Log what a dead server had still sent, which binds it as any reply does.

        Returns only by raising, when the connection ends.
        """
        await self._receive_while(lambda: True)

    def give_up(self) -> None:
        """No more answers will be heard. So each write in flight may have failed."""
        writes = (step.request for step, _ in self._in_flight.values() if step.request.modifies)
        self._journal.forget(map(self._journal.touched, writes), "a write cut short", lasting=True)
        self._in_flight.clear()

    async def _step(self, step: Step) -> None:
        await self._receive_while(lambda: self._must_wait(step))
        request = step.request
        make = self._payloads.filler if step.filler else self._payloads.fresh
        data = make(request.length) if request.command == Command.WRITE else b""
        entry = self._journal.invoke(request, data)
        cookie = self._disk.send(request, data)
        self._in_flight[cookie] = step, entry
        if step.wait == Wait.THIS:
            await self._receive_while(lambda: cookie in self._in_flight)
        elif step.wait == Wait.ALL:
            await self._receive_while(lambda: bool(self._in_flight))
        if step.pause:
            await asyncio.sleep(step.pause)

    def _must_wait(self, step: Step) -> bool:
        return len(self._in_flight) >= QUEUE_DEPTH or any(
            _conflict(step, other) for other, _ in self._in_flight.values()
        )

    async def _receive_while(self, condition: Callable[[], bool]) -> None:
        while condition():
            async with asyncio.timeout(self._patience):
                cookie, reply = await self._disk.receive()
            step, entry = self._in_flight.pop(cookie)
            if not reply.error:
                self._journal.complete(entry, None if step.racing else reply.data)
                continue
            self._journal.fail(entry, reply.error)
            self._errors[step.request.command.name.lower().replace("_", "-")] += 1
            if self._until_failure:
                raise RequestFailed(step.request, reply.error)
            if step.request.command == Command.READ:
                self._failed_reads.append(step.request)


def _conflict(a: Step, b: Step) -> bool:
    # No disk promises anything of a sector that is written while in use, not even that it
    # does not tear. So an honest one must never be judged on that.
    if a.racing or b.racing or not (a.request.modifies or b.request.modifies):
        return False
    return a.request.overlaps(b.request)

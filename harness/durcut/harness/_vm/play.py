"""Plays a scenario's scripts under its faults.

Each boot runs `recover`, `check` and `run`. The first does so with nothing to find, which shows
that a check that fails later has failed because of a fault.
"""

import asyncio
import time
from collections import Counter
from random import Random

from .._nbd.errors import SetupError
from .attack import Snapshot
from .errors import Inconclusive
from .faults import Fault, parse_fault
from .guest import Ended, Script
from .outcome import Outcome
from .rig import Rig, Say
from .scenario import Scenario, Scripts
from .targets.target import Node

# How long a guest whose disk has stopped is given to act on the last replies that it had.
_SETTLE_SECONDS = 1.0
# How long a guest is left with a disk that fails or stalls.
_EXPOSURE_SECONDS = 2.0
# A deposed primary has its guest for so many acknowledgements, if they come in time. The first few
# may be of work that was durable before the fork.
_FORK_ACKS, _FORK_SECONDS = 5, 60
_POLL_SECONDS = 0.02
_CANNOT_RUN = (126, 127)


class _PromiseBroken(Exception):
    pass


class Play:
    _workload: Script

    def __init__(
        self, rig: Rig, scenario: Scenario, scripts: Scripts, outcome: Outcome, say: Say
    ) -> None:
        self.acks: list[str] = []
        self._rig = rig
        self._port = rig.port
        self._scripts = scripts
        self._outcome = outcome
        self._say = say
        self._random = Random(outcome.seed)
        faults = list(scenario.faults)
        if not faults or faults[-1].spares_the_guest:  # only a crash shows what was kept
            is_at_end = faults and faults[-1].counter == "end"
            faults.append(parse_fault("power-cut at end" if is_at_end else "power-cut"))
        self._faults = [fault.placed(self._random) for fault in faults]
        self._last_struck = 0  # the boot of the last fault
        self._is_replicated = scenario.disk.is_replicated
        self._snapshots: dict[Node, Snapshot] = {}
        self._counts: Counter[str] = Counter()
        self._awaited: tuple[str, int] | None = None
        self._due = asyncio.Event()
        rig.variables |= {"SEED": str(outcome.seed), "ACKS": "/run/acks"}
        rig.port.on_request = self._count

    async def run(self) -> None:
        await self._rig.boot()
        await self._script("setup", self._scripts.setup)
        await self._recover_and_check()
        await self._script("setup", "sync")
        await self._rig.settle(honestly=False)
        await self._start_workload()
        try:
            while self._faults:
                if await self._strike():
                    await self._reboot()
                    if self._faults:
                        await self._start_workload()
        except _PromiseBroken as broken:
            self._outcome.broken_promise = str(broken)

    # ---- The workload ----------------------------------------------------------------------------

    async def _script(self, name: str, text: str) -> None:
        if not text or not (ended := await self._rig.run(text)).status:
            return
        failure = _failure(name, ended)
        if self._rig.boots == 1:
            raise SetupError(f"before any fault, {failure}")
        if ended.status in _CANNOT_RUN:
            raise SetupError(failure)
        raise _PromiseBroken(failure)

    async def _recover_and_check(self) -> None:
        acks = "".join(f"{ack}\n" for ack in self.acks).encode(errors="surrogateescape")
        await self._rig.guest.put(self._rig.variables["ACKS"], acks)
        await self._script("recover", self._scripts.recover)
        await self._script("check", self._scripts.check)

    async def _start_workload(self) -> None:
        for node in {fault.node for fault in self._faults if fault.attack}:
            self._snapshots[node] = self._rig.snapshot(node)
        self._workload = self._rig.start(self._scripts.run, self._acknowledge)

    def _acknowledge(self, line: str) -> None:
        self.acks.append(line)
        self._outcome.acknowledged += 1
        self._count("ack")

    async def _reboot(self) -> None:
        await self._rig.restore_disk()
        await self._rig.read_back()
        await self._rig.boot()
        await self._recover_and_check()
        self._outcome.checked = len(self.acks)
        self._say(f"boot {self._rig.boots}: the check passes; acknowledged: {len(self.acks):,}")

    # ---- Placing a fault -------------------------------------------------------------------------

    def _count(self, counter: str) -> None:
        self._counts[counter] += 1
        if self._awaited == (counter, self._counts[counter]):
            self._port.set_mode("held")
            self._due.set()

    async def _reach(self, counter: str, count: int, script: Script) -> bool:
        """Holds the guest's requests there. Returns early if the script ends or the disk goes."""
        self._counts.clear()
        self._due.clear()
        self._awaited = counter, count
        self._port.set_mode("open")
        await _first(self._due, self._port.lost, script=script)
        self._awaited = None
        self._port.set_mode("held")
        return self._due.is_set()

    async def _strike(self) -> bool:
        """Brings the next fault about. Returns whether the guest and the disk are now down."""
        fault = self._faults[0]
        if not await self._reach(fault.counter, fault.counts[0], self._workload):
            if self._port.lost.is_set():
                loss = f"the disk went away by itself before `{fault}`"
                if self._last_struck == self._rig.boots:  # it may have noticed a live attack
                    self._outcome.warnings.append(loss)
                else:
                    self._outcome.doubts.append(loss)
                    self._faults.clear()
                await self._lose_disk()
                return True
            ended = await self._workload.wait()
            if ended.status:
                error = Inconclusive if self._last_struck else SetupError
                raise error(_failure("run", ended))
            if fault.counter != "end":
                reached = f"{fault.counter} {self._counts[fault.counter]}"
                raise Inconclusive(f"the workload ended at {reached}, before `{fault}`")
        self._say(str(self._faults.pop(0)))
        self._last_struck = self._rig.boots
        if fault.is_live:
            return await self._attack_live(fault)
        if fault.node == "backup":
            await self._replace_backup(fault)
            return False
        if fault.kind == "crash":
            await self._lose_disk()
        elif fault.kind == "second-primary":
            await self._fork(fault)
        else:
            await self._rig.kill_disk()
            await self._halt()
            self._attack(fault)
            if fault.kind == "crash-in-recovery":
                await self._interrupt_recovery()
        return True

    # ---- The faults ------------------------------------------------------------------------------

    async def _halt(self) -> None:
        """The disk is dead already, so all that the guest says now is about earlier replies."""
        await _first(self._port.knocked, script=self._workload, seconds=_SETTLE_SECONDS)
        await self._rig.guest.ask("drain")
        await self._rig.halt()

    async def _lose_disk(self) -> None:
        await self._rig.kill_disk()
        self._port.set_mode("failing")
        await _first(script=self._workload, seconds=_EXPOSURE_SECONDS)
        await self._rig.guest.ask("drain")
        await self._rig.halt()

    def _attack(self, fault: Fault) -> None:
        if not fault.attack:
            return
        snapshot = self._snapshots[fault.node]
        if fault.attack == "rollback":
            pages = snapshot.roll_back()
        elif fault.attack == "partial-rollback":
            pages = snapshot.roll_back_half(self._random)
        else:
            pages = snapshot.corrupt(self._random)
        self._say(f"pages changed on the {fault.node}'s disk: {pages:,}")
        if not pages:
            self._outcome.doubts.append(f"`{fault}` changed nothing: place it later")

    async def _attack_live(self, fault: Fault) -> bool:
        await self._port.drain()
        self._attack(fault)
        await self._port.read_back()
        if self._port.lost.is_set():
            await self._lose_disk()
        return self._port.lost.is_set()

    async def _replace_backup(self, fault: Fault) -> None:
        await self._rig.target.kill("backup")
        self._attack(fault)
        self._port.set_mode("open")  # the guest's flushes must now wait
        await self._rig.target.recover_backup()

    async def _fork(self, fault: Fault) -> None:
        end_the_first = await self._rig.target.fork()
        before, requests = len(self.acks), self._port.journal.requests
        self._port.set_mode("open")
        # By progress, and not by the clock, since a busy host may hardly run the guest.
        deadline = time.monotonic() + _FORK_SECONDS
        while len(self.acks) < before + _FORK_ACKS and time.monotonic() < deadline:
            is_fenced = self._is_replicated and self._port.stalled_seconds() > _EXPOSURE_SECONDS
            if is_fenced or self._port.lost.is_set() or self._workload.answer.done():
                break
            await asyncio.sleep(_POLL_SECONDS)
        self._port.set_mode("held")
        is_idle = self._port.journal.requests == requests and not self._port.stalled_seconds()
        if is_idle and not self._port.lost.is_set():
            self._outcome.doubts.append(f"the guest asked nothing more after `{fault}`")
        await end_the_first()
        await self._rig.note_crash()
        await self._halt()
        self._say(f"acknowledged by the first primary's guest since: {len(self.acks) - before:,}")

    async def _interrupt_recovery(self) -> None:
        if await self._rig.target.interrupt_recovery():
            self._say("the primary is killed as it recovers")
        else:
            self._outcome.warnings.append("the disk had recovered before it could be killed again")
        await self._rig.restore_disk()
        await self._rig.boot()
        self._workload = self._rig.start(f"exec >&2; {self._scripts.recover}", lambda _: None)
        if await self._reach("write", 1, self._workload):
            self._say("power-cut at the first write of the guest's recovery")
        await self._rig.kill_disk()
        await self._rig.halt()


async def _first(*events: asyncio.Event, script: Script, seconds: float | None = None) -> None:
    """Waits for one of the events, the end of the script, or the time."""
    waits = [asyncio.create_task(event.wait()) for event in events]
    try:
        await asyncio.wait(
            [*waits, script.answer], timeout=seconds, return_when=asyncio.FIRST_COMPLETED
        )
    finally:
        for wait in waits:
            wait.cancel()


def _failure(name: str, ended: Ended) -> str:
    lines = ended.errors.strip().splitlines()[-12:]
    return "\n  | ".join([f"`{name}` exited with status {ended.status}", *lines])

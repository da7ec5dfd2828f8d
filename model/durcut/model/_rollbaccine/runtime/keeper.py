"""Brings the processes of one host to the state that is wanted: serving, or stopped in order.

Each step looks at the processes and the matchmaker afresh, and does the next thing that is due. So
any step may be interrupted, and another supervisor can finish the work.
"""

import asyncio
import os
import signal
import socket
import time

from ..core.messages import MATCHMAKER
from . import admission, stored, wire
from .addresses import Door, address_of, listen_tcp
from .device import Trusted
from .errors import Refused, SetupError, Unreachable
from .events import Narrator, Say, event
from .fleet import POLL_SECONDS, Fleet, Run
from .host import Tuning
from .layout import Layout, disks_in_use
from .operator import ANSWER_SECONDS, STRAGGLER_SECONDS, Operator, View
from .status import ballot_event

RETRY_SECONDS = 1.0


class Keeper:
    def __init__(
        self, layout: Layout, trusted: Trusted, run: Run, disks: list[str], say: Say
    ) -> None:
        self.fleet = Fleet(layout)
        self.disks = disks  # that are to have a node, the primary's first
        self.door: Door | None = None
        self.run = run
        self.operator = Operator(trusted, run.matchmaker)
        self.narrator = Narrator(say)
        self.view: View | None = None
        self.has_proposed = False  # until then, its nodes hold nothing that could be lost
        self._say = say
        self._trusted = trusted.folder
        self._trusted_inode = os.open(trusted.folder, os.O_RDONLY)  # tells a deletion from a move
        self._listener: socket.socket | None = None
        self._starting: set[str] = set()  # the names that have yet to answer
        self._may_rally_at = 0.0
        self._incumbent = ""  # the primary's disk, until a failover has proposed its ballot

    @classmethod
    def fresh(
        cls, layout: Layout, trusted: Trusted, tuning: Tuning, disks: list[str], say: Say
    ) -> "Keeper":
        listener = listen_tcp("127.0.0.1:0")
        run = Run(address_of(listener), trusted.device.etcd, tuning)
        keeper = cls(layout, trusted, run, disks, say)
        keeper._listener = listener
        stored.write(layout.run_file, keeper.run)
        return keeper

    @classmethod
    def inherited(cls, layout: Layout, trusted: Trusted, say: Say) -> "Keeper":
        return cls(layout, trusted, stored.read(layout.run_file, Run), [], say)

    @property
    def is_whole(self) -> bool:
        return all(map(self.fleet.is_alive, (MATCHMAKER, *self.disks)))

    def report_failures(self) -> None:
        """Raises `SetupError` if a process could not even start."""
        ended = self.fleet.reap()
        stillborn = [reason for name, reason in ended.items() if name in self._starting and reason]
        self._starting -= ended.keys()
        for name, reason in ended.items():
            if reason and reason not in stillborn:
                self._say(event("failed", f"{name} has failed: {reason}", node=name, reason=reason))
        if stillborn:
            raise SetupError(stillborn[0])

    async def look(self) -> View:
        self.report_failures()
        if not self.fleet.is_alive(MATCHMAKER):
            self._listener = self._listener or listen_tcp(self.run.matchmaker)
            self._spawn(MATCHMAKER, self._listener)
        self.view = view = await self.operator.look(skip=self.fleet.paused())
        self._starting -= {MATCHMAKER, *view.reports}
        return view

    # ---- Towards serving -------------------------------------------------------------------------

    def start_nodes(self) -> None:
        for label in self.disks:
            if self.fleet.is_alive(label):
                continue
            if label != self.disks[0] or not self.door:
                self._spawn(label, None)
                continue
            with self.door.prepare() as listener:
                self._spawn(label, listener)
            # Clients may as well wait for this one, unless another primary still serves them.
            if not self._incumbent and not (self.view and self.view.is_serving):
                self.door.publish()

    def fail_over(self, spare: str) -> None:
        self._incumbent, self.disks = self.disks[0], [spare, *self.disks[1:]]

    async def give_up_failover(self, reason: str) -> None:
        """Goes back to the old primary's disk, unless a ballot may have deposed it."""
        if not self._incumbent or not self.door:
            return
        spare, self.disks = self.disks[0], [self._incumbent, *self.disks[1:]]
        self._incumbent = ""
        self.door.discard()
        await self.fleet.end(spare)
        message = f"the failover to {spare} is given up: {reason}"
        self._say(event("failed", message, node=spare, reason=reason))

    async def mend(self, view: View) -> str:
        """One step. Returns what it is waiting for, or nothing if all is well."""
        f, alive = self.operator.device.f, self.fleet.nodes()
        lost = admission.shortfall(view.state, f, alive.values(), "have failed")
        # A new ballot would cut this one short. If none can follow, even a silent node is a hope.
        present = {*alive.values()} if lost else view.reachable & {*alive.values()}
        if (lost or not self.is_whole) and view.may_collect(f, present):
            return view.outstanding(self.operator.device.blocks)
        if lost:
            raise Refused(
                f"{lost}. No node is left that knows which data is current, so a rollback could "
                "not be noticed. Nothing was changed"
            )
        if not all(label in alive for label in self.disks):
            self.start_nodes()
            return "starting nodes"
        members = [alive[label] for label in self.disks]
        if proposers := view.reachable & {*view.proposers} & {*members}:
            return f"{min(proposers)} is waiting for the matchmaker"
        if view.state.record or not view.config or {*members} != {*view.config.members}:
            return await self._start_ballot(view, members)
        if view.stragglers and time.monotonic() >= self._may_rally_at:
            self._may_rally_at = time.monotonic() + STRAGGLER_SECONDS
            return await self._start_ballot(view, members)
        if self.door:
            self.door.publish()
        if view.stragglers:
            return f"{view.stragglers[0]} has been left behind"
        if outstanding := view.outstanding(self.operator.device.blocks):
            return outstanding
        await self.retire_strangers(view)
        return ""

    async def retire_strangers(self, view: View) -> None:
        """Ends the nodes that no ballot will ask again, unless they are out of reach."""
        for label, name in self.fleet.nodes().items():
            if label not in self.disks and name not in view.needed and name in view.reachable:
                await self.fleet.end(label)

    async def _start_ballot(self, view: View, members: list[str]) -> str:
        config = await self.operator.admit(view, members, self.narrator.waiting)
        self.has_proposed, self._incumbent = True, ""
        ballot = await self.operator.propose(config)
        self._say(ballot_event(ballot, members))
        return f"ballot {ballot} is starting"

    def _spawn(self, label: str, listener: socket.socket | None) -> None:
        self.fleet.spawn(label, self.run, listener)
        self._starting.add(self.fleet.members[label].name)

    # ---- Towards an orderly stop -----------------------------------------------------------------

    async def stop(self) -> None:
        """Recovers first if it must. Waits for as long as a copy lives that could be saved."""
        self.door = None
        try:
            while True:
                try:
                    if not (waiting := await self._step_to_stop()):
                        break
                    self.narrator.waiting(f"stopping: {waiting}")
                    await asyncio.sleep(POLL_SECONDS)
                except (Unreachable, SetupError) as error:
                    self._check_not_deleted()
                    self.narrator.waiting(f"stopping: {error}")
                    if not self.fleet.nodes():
                        raise
                    await asyncio.sleep(RETRY_SECONDS / 4)
        except (Refused, Unreachable, SetupError):
            await self.abandon()
            raise
        await self.abandon()

    async def abandon(self) -> None:
        await self.operator.close()
        await self.fleet.end(*self.fleet.members)
        if self._listener:
            self._listener.close()
        os.close(self._trusted_inode)

    def _check_not_deleted(self) -> None:
        if not os.fstat(self._trusted_inode).st_nlink and not self._trusted.exists():
            raise SetupError(f"{self._trusted} was deleted, and no disk can be read without it")

    async def _step_to_stop(self) -> str:
        for label in self.fleet.members:
            self.fleet.signal(label, signal.SIGCONT)
        view = await self.look()
        alive = self.fleet.nodes()
        if cut_off := view.reports.keys() - view.reachable:
            for name in cut_off:
                await self.operator.tell(name, wire.Partition(False), ANSWER_SECONDS)
            return "healing the partition"
        if not view.is_open:
            # Any of these could yet register a ballot, which would then die with it.
            unsure = view.proposers + [name for name in alive.values() if name not in view.reports]
            busy = unsure or (self.operator.halt_backups(view) if view.state.record else [])
            return f"waiting for {', '.join(busy)}" if busy else ""
        assert view.config
        self.disks = disks_in_use(view.state)
        survivors = {*view.config.members} & {*alive.values()}
        enough = len(survivors) - len(view.stragglers) > self.operator.device.f
        if view.is_serving and view.config.primary in survivors and enough:
            await self.operator.tell(view.config.primary, wire.Unmount(), ANSWER_SECONDS)
        elif waiting := await self.mend(view):
            return waiting
        return view.trouble or "waiting for the backups"

"""`durcut serve`: keeps a device served on this host, obeys the operator, and stops in order."""

import asyncio
import os
import signal
import time
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from ..._cause import cause
from ..core.messages import MATCHMAKER
from . import admission, control, locks, wire
from .addresses import Door
from .errors import Refused, SetupError, Unreachable
from .events import Alarm, Event, Narrator, Say, event
from .fleet import POLL_SECONDS, SUPERVISOR_LOCK, Fleet
from .host import Tuning
from .keeper import RETRY_SECONDS, Keeper
from .layout import Layout, disks_in_use, resolve, spare_disks
from .opening import open_device, plan_device, undo_creation
from .operator import View
from .protocol_log import check_log_folder
from .signals import on_stop_signal
from .status import serving_event, state_of, status_line

_STOPPING = 1  # the byte of the lock that says that the folder will soon be free


@dataclass(frozen=True)
class Options:
    """What is None is as it was last time, or for a new device: f = 1 and f + 1 nodes."""

    socket: str
    size: int | None = None
    f: int | None = None
    nodes: int | None = None
    etcd: str = ""
    auto_recover: bool = True
    tuning: Tuning = field(default_factory=Tuning)


async def serve(folder: Path, options: Options, say: Say) -> None:
    """Returns after an orderly stop. Raises `Refused`, `SetupError` or `Unreachable`."""
    layout, door = Layout(folder.absolute()), Door(Path(options.socket))
    if not layout.trusted.exists():
        plan_device(layout, options)  # before there is anything to clear away
    stop = asyncio.Event()
    on_stop_signal(stop.set)
    lock = await _take_folder(layout, stop, say)
    try:
        await _stop_orphans(layout, say)
        door.check()
        if options.tuning.log_folder:
            check_log_folder(options.tuning.log_folder)
        is_new = not layout.trusted.exists()
        trusted, disks = open_device(layout, options)
        keeper = Keeper.fresh(layout, trusted, options.tuning, disks, say)
        keeper.door = door
        try:
            await Supervisor(layout, keeper, options.auto_recover, say).run(stop, lock)
        except SetupError:
            if is_new and layout.trusted.exists() and not trusted.store().load().state.issued:
                undo_creation(layout, disks)  # so that --size may change
            raise
        finally:
            door.remove()
    finally:
        os.close(lock)


async def inherit(folder: Path) -> None:
    """Stops in order the processes of a supervisor that was killed, unless another has come."""
    layout = Layout(folder)
    on_stop_signal(lambda: None)
    lock = locks.open_lock(layout.run / SUPERVISOR_LOCK)
    if locks.take(lock, _STOPPING) and locks.take(lock):
        await _stop_orphans(layout, lambda _: None)


async def _take_folder(layout: Layout, stop: asyncio.Event, say: Say) -> int:
    try:
        layout.root.mkdir(parents=True, exist_ok=True)
        layout.run.mkdir(mode=0o700, exist_ok=True)
        layout.run.chmod(0o700)
        lock = locks.open_lock(layout.run / SUPERVISOR_LOCK)
    except OSError as error:
        raise SetupError(f"cannot use the folder {layout.root}: {cause(error)}") from None
    said = False
    while not locks.take(lock):
        is_stopping, pid = locks.holder(lock, _STOPPING) is not None, locks.holder(lock)
        if pid is not None and (not is_stopping or stop.is_set()):
            raise SetupError(f"{layout.root} is already being served, by process {pid}")
        if not said:
            say(event("progress", "waiting for the last run to stop"))
            said = True
        await asyncio.sleep(POLL_SECONDS)
    return lock


async def _stop_orphans(layout: Layout, say: Say) -> None:
    if Fleet(layout).members:
        say(event("progress", "stopping the nodes that the last run left"))
        await Keeper.inherited(layout, layout.open_trusted(), say).stop()


class Supervisor:
    def __init__(self, layout: Layout, keeper: Keeper, auto_recover: bool, say: Say) -> None:
        self._layout = layout
        self._keeper = keeper
        self._fleet = keeper.fleet
        self._auto_recover = auto_recover
        self._say = say
        self._alarm = Alarm(say)
        self._mending = True
        self._held = False  # the operator has crashed something, and not yet asked for recovery
        self._stopping = False
        self._served = 0  # the last ballot announced
        self._waiting = ""
        self._outcomes: list[asyncio.Future[Event]] = []

    async def run(self, stop: asyncio.Event, lock: int) -> None:
        async with control.listening(self._layout.control_socket, self._obey):
            try:
                await self._keep(stop)
            finally:
                self._stopping = True
                locks.take(lock, _STOPPING)
                self._settle(SetupError("the device is stopping"))
                if self._keeper.has_proposed:
                    await self._keeper.stop()
                else:
                    await self._keeper.abandon()
        self._say(event("stopped", "stopped in order"))

    # ---- Keeping it served -----------------------------------------------------------------------

    async def _keep(self, stop: asyncio.Event) -> None:
        keeper, look_at = self._keeper, 0.0
        keeper.start_nodes()  # they load while the matchmaker does, and touch no disk until asked
        while not stop.is_set():
            delay = POLL_SECONDS
            try:
                keeper.report_failures()
                if self._auto_recover and not self._held and not keeper.is_whole:
                    self._mending = True
                if self._mending or time.monotonic() >= look_at:
                    look_at = time.monotonic() + RETRY_SECONDS
                    await self._step(stop)
            except Unreachable as error:
                self._wait_for(str(error))
            except Refused as error:
                if not self._outcomes:
                    raise
                self._hold(error)
            except SetupError as error:
                if not self._keeper.has_proposed:
                    raise
                await keeper.give_up_failover(str(error))
                self._settle(error)
                self._wait_for(str(error))
                delay = RETRY_SECONDS
            await asyncio.sleep(delay)

    async def _step(self, stop: asyncio.Event) -> None:
        keeper = self._keeper
        matchmaker = self._fleet.members.get(MATCHMAKER)
        if not self._mending and (not matchmaker or matchmaker.paused):
            return
        outcomes = list(self._outcomes)  # one that is asked for later needs a later look
        view = await keeper.look()
        if view.state.record and view.state.newest == self._served:
            stop.set()  # someone has told the primary to stop
        if self._auto_recover and not self._held and view.stragglers:
            self._mending = True
        if stop.is_set():
            return
        if not self._mending:
            if view.trouble or view.reports.keys() == view.roster.keys():  # silence clears nothing
                self._alarm.sound(view.trouble)
            await keeper.retire_strangers(view)
            return
        if waiting := await keeper.mend(view):
            self._wait_for(waiting)
        elif outcomes == self._outcomes:
            self._announce(view)

    def _wait_for(self, what: str) -> None:
        if self._mending:
            self._waiting = what
            self._keeper.narrator.waiting(what)

    def _announce(self, view: View) -> None:
        assert view.config and self._keeper.door
        path = self._keeper.door.path.absolute()
        uri = f"nbd+unix:///?socket={quote(os.fsencode(path))}"
        serving, ballot = serving_event(view, uri) | {"uri": uri}, view.state.newest
        if ballot != self._served:
            self._say(serving)
        self._served, self._mending, self._waiting = ballot, False, ""
        self._keeper.narrator.done()
        self._settle(serving)

    def _hold(self, reason: Exception) -> None:
        self._held, self._mending = True, False
        self._settle(reason)

    def _settle(self, outcome: Event | Exception) -> None:
        for future in self._outcomes:
            if future.done():
                continue
            if isinstance(outcome, Exception):
                future.set_exception(outcome)
            else:
                future.set_result(outcome)
        self._outcomes.clear()

    # ---- The operator's commands -----------------------------------------------------------------

    async def _obey(self, command: control.Command, say: Say) -> None:
        if command.verb == "status":
            return await self._status(say)
        if command.verb in ("recover", "failover"):
            return await self._recover(command, say)
        others = [*self._fleet.nodes(), MATCHMAKER]
        labels = [resolve(target, self._keeper.disks, others) for target in command.targets]
        if not labels and command.verb == "resume":
            labels = [label for label, member in self._fleet.members.items() if member.paused]
        if not labels and command.verb == "heal":
            paused = self._fleet.paused()
            labels = [label for label, name in self._fleet.nodes().items() if name not in paused]
        if down := [label for label in labels if not self._fleet.is_alive(label)]:
            raise SetupError(f"{down[0]} is not running")
        members = {label: self._fleet.members[label] for label in labels}
        if command.verb == "crash":
            if not self._keeper.has_proposed:
                raise SetupError("the device is still starting")
            self._hold(Unreachable(f"the recovery was cut short by a crash of {', '.join(labels)}"))
            await self._fleet.end(*labels)
        elif command.verb in ("pause", "resume"):
            for label in labels:
                self._fleet.signal(
                    label, signal.SIGSTOP if command.verb == "pause" else signal.SIGCONT
                )
        else:
            if MATCHMAKER in labels:
                raise SetupError("only a node can be partitioned; pause the matchmaker instead")
            if paused := [label for label, member in members.items() if member.paused]:
                raise SetupError(f"{paused[0]} is paused; resume it first")
            for member in members.values():
                await self._keeper.operator.tell(
                    member.name, wire.Partition(command.verb != "heal")
                )
        for member in members.values():
            say(event(command.verb, f"{_DONE[command.verb]} {member.name}", node=member.name))
        return None

    async def _recover(self, command: control.Command, say: Say) -> None:
        if self._stopping:
            raise SetupError("the device is stopping")
        if command.verb == "failover":
            await self._choose_new_primary()
        self._held, self._mending = False, True
        if not command.seconds:
            say(event("recovering", "the recovery has been started"))
            return
        outcome: asyncio.Future[Event] = asyncio.get_running_loop().create_future()
        self._outcomes.append(outcome)
        narrator, deadline = Narrator(say), time.monotonic() + command.seconds
        while not outcome.done() and time.monotonic() < deadline:
            await asyncio.wait([outcome], timeout=0.25)
            narrator.waiting(self._waiting or "starting")
        if outcome.cancel():
            raise Unreachable(f"not serving yet, and still trying: {self._waiting}")
        say(outcome.result())

    async def _choose_new_primary(self) -> None:
        keeper = self._keeper
        view = await keeper.operator.look(skip=self._fleet.paused())
        if self._mending or disks_in_use(view.state) != keeper.disks:
            raise SetupError("a recovery is under way; wait for it to end")
        f = keeper.operator.device.f
        if missing := admission.shortfall(view.state, f, view.reachable, "do not answer"):
            raise Refused(f"{missing}. Nothing was changed")
        keeper.fail_over(spare_disks([*keeper.disks, *self._fleet.nodes()])[0])

    async def _status(self, say: Say) -> None:
        keeper, fleet = self._keeper, self._fleet
        names = [name for name in fleet.nodes().values() if name not in fleet.paused()]
        reports = await keeper.operator.reports(names)
        roles = {MATCHMAKER: MATCHMAKER, **dict.fromkeys(keeper.disks, "backup")}
        roles[keeper.disks[0]] = "primary"
        for label in dict.fromkeys([MATCHMAKER, *keeper.disks, *fleet.nodes()]):
            member = fleet.members.get(label) if fleet.is_alive(label) else None
            report = reports.get(member.name) if member else None
            if not member or member.paused:
                state = "paused" if member else "down"
            else:
                state = "up" if label == MATCHMAKER else state_of(report)
            name, pid = (member.name, member.pid) if member else (None, None)
            role = roles.get(label, "deposed")
            say(status_line(label, name, role, state, report) | {"pid": pid})


_DONE = {
    "crash": "crashed",
    "pause": "paused",
    "resume": "resumed",
    "partition": "cut off",
    "heal": "reconnected",
}

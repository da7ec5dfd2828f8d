"""`durcut cluster init`, `matchmaker` and `node`: one process, with no supervisor above it."""

import asyncio
import ipaddress
import re
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from .addresses import Door, address_of, listen_tcp, split_address
from .cluster import step_to_stop
from .device import Device, Trusted, new_device
from .errors import NodeFailed, SetupError, Unreachable
from .events import Alarm, Narrator, Say, event
from .host import Host, Tuning, start_host
from .matchmaking import MatchmakerServer
from .network import new_name
from .operator import Operator
from .protocol_log import check_log_folder
from .signals import on_stop_signal

_WATCH_SECONDS = 1.0
_STOP_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class NodeOptions:
    label: str
    disk: Path
    listen: str
    matchmaker: str
    socket: Path | None
    tuning: Tuning


def create_device(folder: Path, size: int, f: int, etcd: str) -> Device:
    device = new_device(size, f, etcd)
    _require_etcd(folder, device)
    return Trusted.create(folder, device).device


def _require_etcd(folder: Path, device: Device) -> None:
    """Copies of a folder with the state in it would go stale, which is a rollback."""
    if not device.etcd:
        raise SetupError(f"a cluster keeps the matchmaker's state in etcd, and {folder} names none")


async def run_matchmaker(trusted: Trusted, listen: str, log: Path | None, say: Say) -> None:
    _require_etcd(trusted.folder, trusted.device)
    stop = asyncio.Event()
    on_stop_signal(stop.set)
    if log:
        check_log_folder(log)
    server = MatchmakerServer(trusted, log)
    listener = listen_tcp(listen)
    address = address_of(listener)
    say(event("listening", f"the matchmaker listens on {address}", address=address))
    await server.run(listener, stop)


async def run_node(trusted: Trusted, options: NodeOptions, say: Say) -> None:
    """Returns when the device no longer needs this node. Raises `NodeFailed` if it fails."""
    _check(options)
    stop = asyncio.Event()
    on_stop_signal(stop.set)
    with ExitStack() as stack:
        listener = None
        if options.socket:
            door = Door(options.socket)
            door.check()
            stack.callback(door.remove)
            listener = stack.enter_context(door.prepare())
            door.publish()
        narrator, name = Narrator(say), new_name(options.label)

        def wait_for_key(reason: str) -> None:
            if stop.is_set():
                raise _Interrupted
            narrator.waiting(f"waiting for {reason}")

        with suppress(_Interrupted):
            host = await start_host(
                trusted,
                name,
                options.disk,
                options.listen,
                options.matchmaker,
                options.tuning,
                listener,
                wait_for_key,
            )
            address = host.address
            say(event("listening", f"{name} listens on {address}", node=name, address=address))
            await _attend(host, Operator(trusted, options.matchmaker), stop, say)


class _Interrupted(Exception):
    pass


def _check(options: NodeOptions) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}", options.label):
        raise SetupError(f"bad node name {options.label!r}; use letters, digits, '.', '_' and '-'")
    split_address(options.matchmaker)
    with suppress(ValueError):
        if ipaddress.ip_address(split_address(options.listen)[0]).is_unspecified:
            raise SetupError(
                f"other nodes could not connect to {options.listen}; give this host's own address"
            )
    if options.tuning.log_folder:
        check_log_folder(options.tuning.log_folder)


async def _attend(host: Host, operator: Operator, stop: asyncio.Event, say: Say) -> None:
    watch = asyncio.create_task(_watch(host, operator, stop, say))
    try:
        trouble = await host.run()
    finally:
        watch.cancel()
        await operator.close()
    name = host.node.name
    if trouble:
        raise NodeFailed(f"{name} has failed: {trouble}")
    if host.node.halting:
        say(event("stopped", "stopped in order"))
    else:
        say(event("left", f"{name} has left: the device does not need it"))


async def _watch(host: Host, operator: Operator, stop: asyncio.Event, say: Say) -> None:
    alarm, narrator = Alarm(say), Narrator(say)
    while not stop.is_set():
        alarm.sound(host.trouble)
        with suppress(Unreachable, SetupError):
            if await _is_replaced(host, operator):
                host.leave()
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), _WATCH_SECONDS)
    while True:
        waiting = await _step_to_leave(host, operator)
        narrator.waiting(f"stopping: {waiting} (SIGKILL would count as a failure)")
        await asyncio.sleep(_STOP_POLL_SECONDS)


async def _is_replaced(host: Host, operator: Operator) -> bool:
    """A node that was cut off hears of its replacement in no other way."""
    node = host.node
    if not (ballot := node.seen_ballot):
        return False
    state = await operator.state()
    is_kept = any(node.name in config.members for _, config in state.all_conf)
    return not is_kept and ballot == node.seen_ballot <= state.newest


async def _step_to_leave(host: Host, operator: Operator) -> str:
    """To leave while a ballot counts on this node would be a failure, so it stops the device."""
    node = host.node
    if not node.seen_ballot:
        host.leave()
        return "leaving"
    try:
        view = await operator.look()
        if node.name in view.proposers:
            return "waiting for the matchmaker to register a ballot"
        if view.config and node.name in view.config.members and view.is_open:
            return await step_to_stop(operator, view)
        if node.name in view.needed:
            return f"ballot {view.state.newest} may yet need this node's copy"
        if view.state.record and node.active(view.state.newest):
            return await step_to_stop(operator, view)
    except (Unreachable, SetupError) as error:
        return str(error)
    host.leave()
    return "leaving"

"""What our own processes run: `member ORDERS`, `heir FOLDER` or `serve FOLDER OPTIONS`."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from ..core.messages import MATCHMAKER
from . import locks
from .device import Trusted
from .errors import Refused, SetupError, Unreachable
from .events import Event, event
from .fleet import SUPERVISOR_LOCK, Orders, child_command
from .host import start_host
from .layout import Layout
from .matchmaking import MatchmakerServer
from .signals import on_stop_signal
from .supervisor import Options, inherit, serve

_WATCH_SECONDS = 0.5


async def _member(orders: Orders) -> str:
    layout = Layout(Path(os.fsdecode(orders.root)))
    supervisor_lock = locks.open_lock(layout.run / SUPERVISOR_LOCK)
    on_stop_signal(lambda: _pass_on_stop(supervisor_lock))
    own_lock = locks.open_lock(layout.run / f"{orders.label}.name")
    if not locks.take(own_lock):
        return f"process {locks.holder(own_lock)} is already running as {orders.label}"
    os.pwrite(own_lock, orders.name.encode(), 0)
    os.ftruncate(own_lock, len(orders.name))
    work = asyncio.create_task(_work(layout, orders))
    heir = None
    while not (await asyncio.wait([work], timeout=_WATCH_SECONDS))[0]:
        if locks.holder(supervisor_lock) is None and (not heir or heir.poll() is not None):
            if not layout.trusted.exists() or not layout.run.exists():
                return f"{layout.root} is gone, and so is the supervisor"
            with suppress(OSError):
                heir = subprocess.Popen(child_command("heir", str(layout.root)))
    return work.result()


def _pass_on_stop(supervisor_lock: int) -> None:
    """A signal to every process at once, as at a shutdown, must not become more than f failures."""
    if pid := locks.holder(supervisor_lock):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)


async def _work(layout: Layout, orders: Orders) -> str:
    trusted = Trusted(layout.trusted, orders.run.etcd)
    listener = None if orders.listener is None else socket.socket(fileno=orders.listener)
    if orders.label == MATCHMAKER:
        assert listener
        await MatchmakerServer(trusted, orders.run.tuning.log_folder).run(listener, asyncio.Event())
        return ""
    disk = layout.disks / orders.label
    host = await start_host(
        trusted,
        orders.name,
        disk,
        "127.0.0.1:0",
        orders.run.matchmaker,
        orders.run.tuning,
        listener,
    )
    return await host.run()


async def _serve_for_parent(folder: Path, options: Options) -> None:
    """The parent holds our standard input open, so its end is noticed however it comes."""
    loop = asyncio.get_running_loop()

    def stop() -> None:
        loop.remove_reader(sys.stdin)
        signal.raise_signal(signal.SIGTERM)

    loop.add_reader(sys.stdin, stop)
    await serve(folder, options, _print)


def _print(told: Event) -> None:
    with suppress(OSError):
        os.write(sys.stdout.fileno(), json.dumps(told).encode() + b"\n")


def main(role: str, *arguments: str) -> str | None:
    """Returns the last words of a process that has failed."""
    try:
        if role == "member":
            return asyncio.run(_member(msgspec.json.decode(arguments[0], type=Orders))) or None
        if role == "heir":
            return asyncio.run(inherit(Path(arguments[0])))
        options = msgspec.json.decode(arguments[1], type=Options)
        return asyncio.run(_serve_for_parent(Path(arguments[0]), options))
    except (SetupError, Refused, Unreachable) as error:
        if role != "serve":
            return str(error)
        _print(event(type(error).__name__, str(error)))
        return None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

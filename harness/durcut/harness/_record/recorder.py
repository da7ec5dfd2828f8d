"""The proxy as a whole: accepts clients, and outlives any number of servers."""

import asyncio
import itertools
import os
import secrets
import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from durcut.model._dog.gate import Gate
from durcut.model._dog.stores import Store
from durcut.model._dog.trace import IfExists
from durcut.model.dog import ObserverError, Trace

from .._nbd import sockets, wire
from .._nbd.errors import CONNECTION_LOST, ProtocolError, SetupError, cause
from .._nbd.uri import Uri, parse_uri
from . import resume
from .caches import Caches
from .handshake import Handshake, Peer
from .journal import SECTOR, Journal
from .logfile import Line, LogFile
from .outlet import Direct, Outlet
from .relay import Relay
from .upstream import Upstream

WAIT_SECONDS = 5.0
_STREAM_BUFFER = 1 << 20
_NO_MULTI_CONN = (
    "warning: the server does not advertise CAN_MULTI_CONN, so blocks that connections share, "
    "or that one leaves unflushed for the next, go unchecked"
)


@dataclass(frozen=True)
class Summary:
    connections: int = 0
    requests: int = 0
    crashes: int = 0


def record(
    listen: str,
    upstream: str,
    output: Path,
    *,
    block_size: int = SECTOR,
    wait: float = WAIT_SECONDS,
    if_exists: IfExists = "refuse",
    store: Store | None = None,
    say: Callable[[str], None],
) -> Summary:
    """Record until SIGINT or SIGTERM. Raises `SetupError`."""
    front, back = parse_uri(listen), parse_uri(upstream)
    if front.same_address(back):
        raise SetupError(f"--listen and --upstream are the same address, {front}")
    if block_size.bit_count() != 1 or not 1 <= block_size <= 65536:
        raise SetupError(f"the block size {block_size} is not a power of two up to 65536")
    recorder = _Recorder(front, back, wait, say)
    if store is None:
        if if_exists == "append":
            raise SetupError("--append needs --trusted-store, which knows where the history ends")
        with LogFile(output, overwrite=if_exists == "overwrite") as file:
            return asyncio.run(recorder.run(_History(output, block_size, Direct(file))))
    try:
        with Trace(output, store, if_exists=if_exists) as trace:
            # Two idle runs would otherwise be alike, and each pass with the other's store.
            header = {"run": secrets.token_hex(8)}
            resumed_at = resume.time_so_far(trace, block_size)
            history = _History(output, block_size, Gate(trace), header, resumed_at, trace)
            return asyncio.run(recorder.run(history))
    except ObserverError as error:
        raise SetupError(str(error)) from None


@dataclass(frozen=True)
class _History:
    path: Path
    block_size: int
    outlet: Outlet
    header: Line | None = None
    resumed_at: int | None = None
    trace: Trace | None = None


class _Recorder:
    _journal: Journal
    _caches: Caches
    _outlet: Outlet

    def __init__(self, front: Uri, back: Uri, wait: float, say: Callable[[str], None]) -> None:
        self._front = front
        self._back = back
        self._wait = wait
        self._say = say
        self._warn_once = cache(lambda: say(_NO_MULTI_CONN))
        self._upstream = Upstream(back, self._on_crash)
        self._numbers = itertools.count(1)
        self._connections = 0
        self._served: set[asyncio.StreamWriter] = set()

    async def run(self, history: _History) -> Summary:
        self._outlet = history.outlet
        work = asyncio.create_task(self._serve(history))
        for stop in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop, work.cancel)
        try:
            with suppress(asyncio.CancelledError):
                await work
        except* (SetupError, ObserverError) as errors:
            raise errors.exceptions[0] from None
        self._outlet.finish()
        if not hasattr(self, "_journal"):
            return Summary()
        return Summary(self._connections, self._journal.requests, self._journal.crashes)

    async def _serve(self, history: _History) -> None:
        with ExitStack() as cleanup:
            listener = cleanup.enter_context(await sockets.listen(self._front))
            if isinstance(self._front.address, str):
                cleanup.callback(Path(os.path.abspath(self._front.address)).unlink, missing_ok=True)
            try:
                if history.resumed_at is not None:
                    await resume.flush(self._back, self._wait)
                await self._upstream.wait_for_server(self._wait)
            except OSError as error:
                raise SetupError(f"cannot connect to {self._back}: {cause(error)}") from None
            self._begin(history)
            cleanup.callback(self._upstream.close)
            listener.setblocking(False)
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._upstream.watch())
                tasks.create_task(self._outlet.watch())
                while True:
                    tasks.create_task(self._session(await self._accept(listener)))

    def _begin(self, history: _History) -> None:
        self._journal = Journal(
            self._outlet,
            block_size=history.block_size,
            header=history.header,
            resumed_at=history.resumed_at,
        )
        if history.resumed_at is not None:
            self._journal.gap(resume.WHY)
        self._outlet.finish()
        self._caches = Caches(self._journal, self._warn_once)
        self._say(f"recording {self._back} into {history.path}; listening on {self._front}")
        if history.trace and history.trace.set_aside:
            self._say(f"lines that were never committed have moved to {history.trace.set_aside}")

    async def _accept(self, listener: socket.socket) -> socket.socket:
        while True:
            try:
                sock, _ = await asyncio.get_running_loop().sock_accept(listener)
                if sock.family != socket.AF_UNIX:
                    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                return sock
            except OSError as error:
                self._say(f"cannot accept a client: {cause(error)}")
                await asyncio.sleep(1)

    def _on_crash(self) -> None:
        self._outlet.settle()  # nothing of the old era may leave after its end is logged
        self._journal.crash()
        self._caches = Caches(self._journal, self._warn_once)
        for client in self._served:
            client.transport.abort()
        self._say(f"crash {self._journal.crashes}: the server went away")

    async def _session(self, sock: socket.socket) -> None:
        number = next(self._numbers)
        client = Peer(*await asyncio.open_connection(sock=sock, limit=_STREAM_BUFFER))
        try:
            await self._connect(number, client)
        except OSError as error:
            self._say(f"connection {number}: cannot connect to {self._back}: {cause(error)}")
        except ProtocolError as error:
            self._say(f"connection {number} closed: {error}")
        finally:
            self._served.discard(client.writer)
            client.writer.close()

    async def _connect(self, number: int, client: Peer) -> None:
        link = await self._upstream.borrow(self._wait)
        self._served.add(client.writer)
        crashes, caches = self._journal.crashes, self._caches
        server = Peer(*await asyncio.open_connection(sock=link, limit=_STREAM_BUFFER))
        dropped = False
        try:
            await self._upstream.keep_spare()
            flags = await wire.receive_greeting(server.reader)
            if crashes == self._journal.crashes:
                self._upstream.greeted()
            handshake = Handshake(client, server, self._front.export, self._back.export)
            terms = await handshake.relay(flags)
            if terms and crashes == self._journal.crashes:
                self._connections += 1
                relay = Relay(number, client, server, terms, self._journal, caches, self._outlet)
                await relay.run()
                dropped = not relay.client_left
        except CONNECTION_LOST:
            dropped = sockets.has_hung_up(link)
        finally:
            server.writer.close()
            self._upstream.give_back(link, dropped=dropped)

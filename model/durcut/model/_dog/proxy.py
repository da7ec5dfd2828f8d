"""The observer as the paper's TLS reverse proxy before an HTTP server."""

import asyncio
import itertools
import secrets
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlsplit

from .._cause import cause
from .._rollbaccine.runtime.addresses import address_of, listen_tcp
from .._rollbaccine.runtime.errors import SetupError
from .._rollbaccine.runtime.signals import on_stop_signal
from .errors import ObserverError, failing_to
from .exchange import PIECE, Session, Upstream
from .gate import Gate
from .trace import Trace

_FORMAT = "durcut_http"
_VERSION = 1


@dataclass(frozen=True)
class Settings:
    listen: str
    upstream: str
    certificate: Path
    key: Path | None = None
    connections: int = 256
    timeout: float = 60


class Proxy:
    def __init__(self, settings: Settings, say: Callable[[str], None]) -> None:
        self._settings = settings
        self._say = say
        self._upstream = _parse_upstream(settings.upstream)
        self._tls = _tls_context(settings.certificate, settings.key)

    def run(self, trace: Trace) -> None:
        """Serves until a signal. Raises `ObserverError`."""
        if trace.ends and f'{{"{_FORMAT}":{_VERSION},'.encode() not in trace.ends[0]:
            raise ObserverError(f"{trace.path} is not a trace of HTTP in format {_VERSION}")
        try:
            with listen_tcp(self._settings.listen) as listener:
                asyncio.run(self._run(listener, trace))
        except* (ObserverError, SetupError) as errors:
            raise ObserverError(str(errors.exceptions[0])) from None

    async def _run(self, listener: socket.socket, trace: Trace) -> None:
        self._gate = gate = Gate(trace)
        # An exchange has at least one line, so no earlier run has used these.
        self._ids = itertools.count(trace.committed + 1)
        opening = {"type": "restart"} if trace.ends else {_FORMAT: _VERSION}
        gate.append([{**opening, "run": secrets.token_hex(8), "upstream": self._settings.upstream}])
        gate.finish()
        stop = asyncio.Event()
        on_stop_signal(stop.set)
        self._say(
            f"observing {self._settings.upstream} into {trace.path}; "
            f"listening on https://{address_of(listener)}"
        )
        if trace.set_aside:
            self._say(f"lines that were never committed have moved to {trace.set_aside}")
        async with asyncio.TaskGroup() as tasks:
            work = [tasks.create_task(gate.watch()), tasks.create_task(self._accept(listener))]
            await stop.wait()
            for task in work:
                task.cancel()
        gate.finish()

    async def _accept(self, listener: socket.socket) -> NoReturn:
        listener.setblocking(False)
        room = asyncio.Semaphore(self._settings.connections)
        async with asyncio.TaskGroup() as sessions:
            while True:
                await room.acquire()
                try:
                    sock, _ = await asyncio.get_running_loop().sock_accept(listener)
                except OSError as error:
                    self._say(f"cannot accept a client: {cause(error)}")
                    await asyncio.sleep(1)
                    room.release()
                else:
                    session = sessions.create_task(self._serve(sock))
                    session.add_done_callback(lambda _: room.release())

    async def _serve(self, sock: socket.socket) -> None:
        loop, timeout = asyncio.get_running_loop(), self._settings.timeout
        reader = asyncio.StreamReader(PIECE)
        protocol = asyncio.StreamReaderProtocol(reader)
        try:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            transport, _ = await loop.connect_accepted_socket(
                lambda: protocol, sock, ssl=self._tls, ssl_handshake_timeout=timeout
            )
            streams = reader, asyncio.StreamWriter(transport, protocol, reader, loop)
            await Session(streams, self._upstream, self._gate, self._ids, timeout).run()
        except OSError:
            pass  # a failed handshake has said nothing to log
        except Exception as error:  # one client must not end the service of all
            self._say(f"a connection was closed on an internal error: {error!r}")


def _parse_upstream(url: str) -> Upstream:
    with suppress(ValueError):
        parts = urlsplit(url)
        is_bare = parts.path in ("", "/") and not (parts.query or parts.username)
        if parts.scheme == "http" and parts.hostname and is_bare and parts.netloc.encode("idna"):
            return Upstream(parts.hostname, 80 if parts.port is None else parts.port, parts.netloc)
    raise ObserverError(f"bad upstream {url!r}; write http://HOST[:PORT]")


def _tls_context(certificate: Path, key: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.set_alpn_protocols(["http/1.1"])
    files = f"{certificate} and {key}" if key else certificate
    with failing_to(f"read {files}"):
        try:
            context.load_cert_chain(certificate, key)
        except ssl.SSLError:
            raise ObserverError(
                f"cannot use {files}: a certificate and its own private key are needed, in PEM"
            ) from None
    return context

"""Connecting to and listening on the address of an NBD URI."""

import asyncio
import errno
import os
import select
import socket
import stat
from contextlib import suppress

from .errors import SetupError, cause
from .uri import Uri

CONNECT_SECONDS = 5.0
_HUNG_UP = select.POLLHUP | select.POLLERR | getattr(select, "POLLRDHUP", 0)
# A host that loses power says nothing, so ask it every second, and give up after 15.
_KEEPALIVE = {"TCP_KEEPIDLE": 1, "TCP_KEEPINTVL": 1, "TCP_KEEPCNT": 15}


async def connect(uri: Uri) -> socket.socket:
    """A connected, non-blocking socket. Raises `OSError`."""
    if isinstance(uri.address, str):
        return _connect_unix(uri.address)
    failure = OSError("the host has no address")
    loop = asyncio.get_running_loop()
    for family, _, _, _, address in await loop.getaddrinfo(*uri.address, type=socket.SOCK_STREAM):
        try:
            return await _connect_tcp(family, address)
        except OSError as error:
            if not isinstance(failure, ConnectionError):  # says more than a missing IPv6 does
                failure = error
    raise failure


def _connect_unix(path: str) -> socket.socket:
    # Never waits: a full backlog is EAGAIN, which asyncio would take for a success to come.
    sock = socket.socket(socket.AF_UNIX)
    try:
        sock.setblocking(False)
        sock.connect(path)
    except OSError:
        sock.close()
        raise
    return sock


async def _connect_tcp(family: int, address: tuple[object, ...]) -> socket.socket:
    sock = socket.socket(family)
    try:
        sock.setblocking(False)
        async with asyncio.timeout(CONNECT_SECONDS):
            await asyncio.get_running_loop().sock_connect(sock, address)
        # Polling a free local port can draw that same port as its source.
        if sock.getsockname() == sock.getpeername():
            raise ConnectionRefusedError(errno.ECONNREFUSED, "connected to itself")
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEPALIVE.items():
            if hasattr(socket, name):
                sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    except BaseException:
        sock.close()
        raise
    return sock


async def is_served(uri: Uri) -> bool:
    """Whether anything listens at the address."""
    try:
        (await connect(uri)).close()
    except BlockingIOError:
        return True
    except (ConnectionError, FileNotFoundError):
        return False
    except OSError as error:
        if error.errno in (errno.EADDRNOTAVAIL, errno.ENOTSOCK):
            return False
        raise SetupError(f"cannot reach {uri}: {cause(error)}") from None
    return True


async def remove_stale_socket(uri: Uri) -> None:
    """Remove the socket file that a killed server left, and nothing else."""
    if not isinstance(uri.address, str):
        return
    try:
        if not stat.S_ISSOCK(os.stat(uri.address).st_mode):
            raise SetupError(f"{uri.address} exists and is not a socket; it was left alone")
        if not await is_served(uri):
            os.unlink(uri.address)
    except FileNotFoundError:
        pass
    except OSError as error:
        raise SetupError(f"cannot use the socket {uri.address}: {cause(error)}") from None


async def listen(uri: Uri) -> socket.socket:
    await remove_stale_socket(uri)
    try:
        if isinstance(uri.address, str):
            return _listen_unix(uri.address)
        # IPv4 first: a client of `localhost` tries both families, one of 127.0.0.1 only that.
        family, _, _, _, address = min(socket.getaddrinfo(*uri.address, type=socket.SOCK_STREAM))
        return socket.create_server(address, family=family)
    except OSError as error:
        raise SetupError(f"cannot listen on {uri}: {cause(error)}") from None


def _listen_unix(path: str) -> socket.socket:
    # `socket.create_server` loses the reason when the path is too long.
    sock = socket.socket(socket.AF_UNIX)
    try:
        sock.bind(path)
        sock.listen()
    except OSError:
        sock.close()
        raise
    return sock


def _events(sock: socket.socket) -> int:
    with suppress(ValueError):  # closed on our side, after an error
        poller = select.poll()
        poller.register(sock, select.POLLIN | _HUNG_UP)
        return sum(events for _, events in poller.poll(0))
    return select.POLLHUP


def has_hung_up(sock: socket.socket) -> bool:
    """Whether the peer has closed, even if data that it sent is still unread."""
    return bool(_events(sock) & _HUNG_UP)


def has_spoken(sock: socket.socket) -> bool:
    """Whether a peer that is still there has sent data that is unread."""
    return _events(sock) == select.POLLIN

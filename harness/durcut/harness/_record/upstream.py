"""The connections to the server, and the judgement that it has crashed.

A client's own connection cannot tell: it also ends when the client leaves, and between two
clients there is none. So one spare connection always waits, unanswered, at the server's greeting.
The next client is given that one, which suits servers that take one client at a time. The server
has crashed when it has hung up on the spare and on every client. A new connection is trusted to
reach the same server only while an older one is still open, so no restart is too quick to see.
"""

import asyncio
import errno
import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress

from .._nbd import sockets, wire
from .._nbd.uri import Uri

TICK_SECONDS = 0.02
# Servers time out a handshake, and nbdkit's orderly shutdown waits for every connection.
SPARE_SECONDS = 1.0
# A dying server closes its sockets one by one, but all within this time.
DYING_SECONDS = 0.5
_BUSY = (errno.EAGAIN, errno.EMFILE, errno.ENFILE)
_GOODBYE = wire.U32.pack(wire.FIXED_NEWSTYLE) + wire.option(wire.Option.ABORT)


class Upstream:
    def __init__(self, uri: Uri, on_crash: Callable[[], None]) -> None:
        self._uri = uri
        self._on_crash = on_crash
        self._lock = asyncio.Lock()
        self._lent: set[socket.socket] = set()
        self._spare: socket.socket | None = None
        self._spare_since = 0.0
        self._retired: socket.socket | None = None
        self._inode: int | None = None
        self._alive = False  # a server has greeted us since the last crash
        self._suspected_since: float | None = None
        self._spare_unwelcome = False  # the server has no room for one beside its clients

    async def wait_for_server(self, seconds: float) -> None:
        """Returns with a spare in hand, or raises the last `OSError` after that time."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                async with self._lock:
                    self._look()
                    if self._spare is None:
                        await self._new_spare()
                    return
            except OSError:
                if time.monotonic() >= deadline:
                    raise
            await asyncio.sleep(TICK_SECONDS)

    async def borrow(self, seconds: float) -> socket.socket:
        """A connection with the server's greeting unread. It must come back to `give_back`."""
        await self.wait_for_server(seconds)
        assert self._spare
        sock, self._spare = self._spare, None
        self._lent.add(sock)
        self._spare_unwelcome = False
        return sock

    def greeted(self) -> None:
        """A borrower has read the greeting."""
        self._alive = True

    def give_back(self, sock: socket.socket, *, dropped: bool) -> None:
        """`dropped` says that the server ended the connection without being asked to."""
        if sock in self._lent:
            self._lent.remove(sock)
            if dropped and self._spare is None:
                self._suspect()

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            await self.keep_spare()

    async def keep_spare(self) -> None:
        async with self._lock:
            self._look()
            if self._spare is None:
                wanted = not self._lent or not (self._suspected_since or self._spare_unwelcome)
            else:
                is_old = time.monotonic() - self._spare_since > SPARE_SECONDS
                wanted = is_old and sockets.has_spoken(self._spare)
            try:
                if wanted:
                    await self._new_spare()
            except OSError as error:
                if error.errno in _BUSY:
                    return
                # No longer listening. Do not be the connection that its shutdown waits for.
                self._retire_spare()
                self._suspect()
                self._look()

    def close(self) -> None:
        self._look()
        self._retire_spare()
        if self._retired:
            self._retired.close()

    async def _new_spare(self) -> None:
        sock = await sockets.connect(self._uri)
        try:
            self._look_for_successor()
        except BaseException:
            sock.close()
            raise
        self._retire_spare()
        self._spare, self._spare_since = sock, time.monotonic()

    def _look_for_successor(self) -> None:
        """The connection just made reached a new server, unless the old one is still there."""
        if self._spare is None and self._lent and all(map(sockets.has_hung_up, self._lent)):
            self._suspect()
        self._look()
        # A new server can replace a socket file while the old one is still dying.
        if isinstance(self._uri.address, str):
            known, self._inode = self._inode, os.stat(self._uri.address).st_ino
            if known not in (None, self._inode):
                self._crashed()

    def _retire_spare(self) -> None:
        # Closed only next time round: a server that cannot send its farewell logs an error.
        if self._retired:
            self._retired.close()
        self._retired, self._spare = self._spare, None
        if self._retired:
            with suppress(OSError):
                self._retired.send(_GOODBYE)
                self._retired.shutdown(socket.SHUT_WR)

    def _suspect(self) -> None:
        if self._suspected_since is None:
            self._suspected_since = time.monotonic()

    def _look(self) -> None:
        if self._spare and sockets.has_hung_up(self._spare):
            self._spare.close()
            self._spare = None
            self._suspect()
        elif self._spare and sockets.has_spoken(self._spare):
            self._alive = True
        if self._suspected_since is None:
            return
        if all(map(sockets.has_hung_up, self._lent)):
            self._crashed()
        elif time.monotonic() - self._suspected_since > DYING_SECONDS:
            self._suspected_since = None
            self._spare_unwelcome = True

    def _crashed(self) -> None:
        self._suspected_since = None
        self._lent.clear()
        if self._alive:
            self._alive = False
            self._on_crash()

"""Listening on TCP and on Unix sockets."""

import os
import secrets
import socket
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..._cause import cause
from .errors import SetupError

_MAX_SOCKET_PATH = 107


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    with suppress(ValueError):
        if host.encode("idna") and 0 <= int(port) < 1 << 16:
            return host.strip("[]"), int(port)
    raise SetupError(f"bad address {address!r}; write HOST:PORT")


def listen_tcp(address: str) -> socket.socket:
    try:
        found = socket.getaddrinfo(*split_address(address), type=socket.SOCK_STREAM)
        family, _, _, _, place = min(found)
        return socket.create_server(place, family=family)
    except OSError as error:
        reason = (
            os.strerror(error.errno) if (error.errno or 0) > 0 and error.errno else cause(error)
        )
        raise SetupError(f"cannot listen on {address}: {reason}") from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@contextmanager
def short_path(path: Path) -> Iterator[str]:
    """Another name for the path, that fits in a socket address however deep its folder is."""
    if not hasattr(os, "O_PATH"):  # only Linux has such names
        yield os.fspath(path)
        return
    folder = os.open(path.parent, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


def listen_unix(path: Path) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    try:
        with short_path(path) as short:
            listener.bind(short)
        listener.listen()
    except OSError as error:
        listener.close()
        raise SetupError(f"cannot listen in {path.parent}: {cause(error)}") from None
    return listener


class Door:
    """The path that NBD clients use. Each primary has a socket of its own, which is moved there."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._draft = path.parent / f".durcut-{secrets.token_hex(4)}"

    def check(self) -> None:
        """Raises `SetupError` unless the path is free, or a dead server's."""
        if len(os.fsencode(self.path)) > _MAX_SOCKET_PATH:
            raise SetupError(
                f"the socket path {self.path} is longer than {_MAX_SOCKET_PATH} bytes, "
                "so no client could connect"
            )
        if os.path.lexists(self.path) and not self._is_socket():
            raise SetupError(f"{self.path} exists and is not a socket; it was left alone")
        if self._is_served():
            raise SetupError(f"another server is listening on {self.path}")
        self.prepare().close()
        self._draft.unlink()

    def prepare(self) -> socket.socket:
        self.discard()
        return listen_unix(self._draft)

    def discard(self) -> None:
        """Clients stay with the socket that was published last."""
        with suppress(OSError):
            self._draft.unlink()

    def publish(self) -> None:
        """From now on, clients reach the socket that was prepared last."""
        try:
            with suppress(FileNotFoundError):
                self._draft.replace(self.path)
        except OSError as error:
            raise SetupError(f"cannot listen on {self.path}: {cause(error)}") from None

    def remove(self) -> None:
        with suppress(OSError):
            self._draft.unlink(missing_ok=True)
            if self._is_socket() and not self._is_served():
                self.path.unlink()

    def _is_socket(self) -> bool:
        return stat.S_ISSOCK(self.path.lstat().st_mode)

    def _is_served(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            try:
                probe.connect(os.fspath(self.path))
            except OSError as error:
                return isinstance(error, BlockingIOError)  # its backlog is full
        return True

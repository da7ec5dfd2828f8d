"""A mounted file system. It caches nothing, and holds no key but its session's."""

import errno
import os
import threading
from collections.abc import Callable

import msgspec

from .channel import Channel, Message, Op
from .files import NO_ENTRY, Stat
from .inodes import MAX_FILE_SIZE

StrPath = str | os.PathLike[str]
_MAX_OFFSET = (1 << 63) - 1
_MAX_USER = (1 << 32) - 1
_BLOCKS_PER_CALL = 256  # other clients are served in between


class Client:
    """`Server.mount` makes one. Each call is atomic, and raises `OSError` as `os` does."""

    def __init__(self, channel: Channel, exchange: Callable[[bytes], bytes]) -> None:
        self._channel = channel
        self._exchange = exchange
        self._lock = threading.Lock()
        self._is_in_step = True

    def create(self, path: StrPath, mode: int = 0o644) -> None:
        """Makes an empty file, which must not exist."""
        self._call(Message(Op.CREATE, _text(path), mode=_mode(mode)))

    def mkdir(self, path: StrPath, mode: int = 0o755) -> None:
        self._call(Message(Op.MKDIR, _text(path), mode=_mode(mode)))

    def read(self, path: StrPath, offset: int = 0, length: int | None = None) -> bytes:
        """Without a length, up to the end."""
        length = MAX_FILE_SIZE if length is None else _whole("length", length)
        offset = _whole("offset", offset)
        return self._call(Message(Op.READ, _text(path), offset=offset, length=length))

    def write(self, path: StrPath, data: bytes, offset: int = 0) -> None:
        """As `os.pwrite`: the file must exist, and is never made shorter."""
        data, offset = bytes(memoryview(data)), _whole("offset", offset)
        self._call(Message(Op.WRITE, _text(path), offset=offset, data=data))

    def truncate(self, path: StrPath, size: int) -> None:
        self._call(Message(Op.TRUNCATE, _text(path), length=_whole("size", size)))

    def unlink(self, path: StrPath) -> None:
        self._call(Message(Op.UNLINK, _text(path)))

    def rmdir(self, path: StrPath) -> None:
        self._call(Message(Op.RMDIR, _text(path)))

    def rename(self, path: StrPath, target: StrPath) -> None:
        """Replaces a file, or an empty directory."""
        self._call(Message(Op.RENAME, _text(path), _text(target)))

    def listdir(self, path: StrPath = "/") -> list[str]:
        """In order."""
        return msgspec.msgpack.decode(self._call(Message(Op.LISTDIR, _text(path))), type=list[str])

    def stat(self, path: StrPath) -> Stat:
        return msgspec.msgpack.decode(self._call(Message(Op.STAT, _text(path))), type=Stat)

    def chmod(self, path: StrPath, mode: int) -> None:
        """For the owner. It is durable when it returns."""
        self._call(Message(Op.CHMOD, _text(path), mode=_mode(mode)))

    def setfacl(self, path: StrPath, user: int, rights: int | None) -> None:
        """Gives one user rights from 0 to 7 in place of the others', or with None ends that."""
        mode = NO_ENTRY if rights is None else _whole("rights", rights, 7)
        self._call(Message(Op.SETFACL, _text(path), mode=mode, user=user_id(user)))

    def fsync(self) -> None:
        """Makes all that any client has done durable."""
        self._call(Message(Op.FSYNC))

    def rotate_key(self) -> None:
        """For user 0. All later writes are under a new key."""
        self._call(Message(Op.ROTATE))

    def reencrypt(self) -> None:
        """For user 0. Moves every block to the newest key, and forgets the older ones."""
        first = 0
        while self._call(Message(Op.REENCRYPT, offset=first, length=_BLOCKS_PER_CALL)):
            first += _BLOCKS_PER_CALL
        self.fsync()

    def _call(self, request: Message) -> bytes:
        with self._lock:
            reply = None
            if self._is_in_step:
                frame = self._channel.send(request)
                self._is_in_step = False
                reply = self._channel.receive(self._exchange(frame))
            if reply is None:
                raise OSError(errno.EIO, "the server did not answer; mount again")
            self._is_in_step = True
        if reply.status:
            reason = os.strerror(reply.status)
            raise OSError(reply.status, reason, request.path or None, None, request.target or None)
        return reply.data


def user_id(user: int) -> int:
    return _whole("user", user, _MAX_USER)


def _mode(mode: int) -> int:
    if isinstance(mode, int) and not 0 <= mode <= 0o777:
        raise ValueError(f"mode must be from 0 to 0o777, not {mode}, which is {mode:#o}")
    return _whole("mode", mode)


def _whole(name: str, number: int, most: int = _MAX_OFFSET) -> int:
    if not isinstance(number, int):
        raise TypeError(f"{name} must be an int, not {type(number).__name__}")
    if not 0 <= number <= most:
        raise ValueError(f"{name} must be from 0 to {most}, not {number}")
    return int(number)


def _text(path: StrPath) -> str:
    text = os.fspath(path)
    if not isinstance(text, str):
        raise TypeError(f"a path must be text, not {type(text).__name__}")
    text.encode()  # a lone surrogate fails here, before it costs a sequence number
    return text

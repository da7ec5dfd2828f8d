"""The server in its TEE: one request at a time, from an authenticated user. Module `Bfs`."""

import errno
from collections import deque

from .._trusted import Tampered
from .channel import Message, Op
from .files import Handler
from .inodes import ROOT, Change, Inode
from .storage import failure
from .volume import BLANK, Volume

ADMINISTRATOR = 0
_ALARMS_KEPT = 100


def make_root(volume: Volume) -> None:
    with Change(volume) as change:
        address = change.add(Inode(is_directory=True, owner=ADMINISTRATOR, mode=0o777))
    assert address == ROOT
    volume.checkpoint()


class Core:
    # A revocation that a crash could undo is none, since the host can crash the server (B3).
    synchronous = frozenset({Op.FSYNC, Op.ROTATE, Op.CHMOD, Op.SETFACL})

    def __init__(self, volume: Volume) -> None:
        self.volume = volume
        self.alarms: deque[str] = deque(maxlen=_ALARMS_KEPT)

    def execute(self, user: int, request: Message) -> Message:
        if self.volume.failed:
            return request.reply(status=errno.EIO)
        try:
            result = self._perform(user, request)
            if request.op in self.synchronous:
                self.volume.checkpoint()
        except Tampered as alarm:
            self.alarms.append(str(alarm))
            return request.reply(status=errno.EIO)
        except OSError as error:
            return request.reply(status=error.errno or errno.EIO)
        return request.reply(result)

    def handle(self, user: int, request: Message) -> bytes:
        with Change(self.volume) as change:
            return Handler(change, user).handle(request)

    def _perform(self, user: int, request: Message) -> bytes:
        if request.op in (Op.ROTATE, Op.REENCRYPT) and user != ADMINISTRATOR:
            raise failure(errno.EPERM)
        match request.op:
            case Op.FSYNC:
                return b""
            case Op.ROTATE:
                self.volume.rotate()
                return b""
            case Op.REENCRYPT:
                return self._reencrypt(request.offset, request.length)
        return self.handle(user, request)

    def _reencrypt(self, first: int, count: int) -> bytes:
        """Answers whether there are blocks after these."""
        blocks = self.volume.layout.blocks
        for address in range(first, min(first + count, blocks)):
            if self.volume.leaf(address) != BLANK:
                self.volume.write(address, self.volume.read(address))
        return b"more" if first + count < blocks else b""

"""The storage node, and the server's guarded calls to it (sections V-A2 and V-B3)."""

import errno
import os
from typing import Protocol

from .._rollbaccine.runtime.tee import AttestationError
from .channel import Channel, Enclave, Hello, Message, Op, Service
from .devices import BlockDevice

_ATTEMPTS = 3


def failure(code: int) -> OSError:
    return OSError(code, os.strerror(code))


class Host(Protocol):
    """All that the server can say to the storage node goes through these two."""

    def greet(self, hello: Hello) -> Hello: ...

    def exchange(self, frame: bytes) -> tuple[int, bytes]:
        """A return code, which nothing authenticates, and the reply."""


class StorageNode:
    """It keeps one session, so a request that was held back dies with the next greeting."""

    def __init__(
        self, device: BlockDevice, enclave: Enclave, channel: type[Channel] = Channel
    ) -> None:
        self._device = device
        self._enclave = enclave
        self._kind = channel
        self._channel: Channel | None = None

    def greet(self, hello: Hello) -> Hello:
        self._channel, answer = self._kind.accept(self._enclave, hello, Service.BLOCKS)
        return answer

    def exchange(self, frame: bytes) -> tuple[int, bytes]:
        if not self._channel or not (request := self._channel.receive(frame)):
            return errno.EBADMSG, b""
        try:
            return 0, self._channel.send(request.reply(self._perform(request)))
        except OSError as error:
            return error.errno or errno.EIO, b""

    def _perform(self, request: Message) -> bytes:
        if request.op == Op.READ:
            return self._device.read(request.offset, request.length)
        if request.op == Op.WRITE:
            self._device.write(request.offset, request.data)
        else:
            self._device.flush()
        return b""


class RemoteDisk:
    """Raises EIO, whatever the host says."""

    def __init__(self, host: Host, enclave: Enclave, channel: type[Channel] = Channel) -> None:
        self._host = host
        self._enclave = enclave
        self._kind = channel
        self._channel: Channel | None = None
        self.last_code = 0  # for the operator, never for a client

    def read(self, offset: int, length: int) -> bytes:
        return self._call(Message(Op.READ, offset=offset, length=length), _ATTEMPTS)

    def write(self, offset: int, data: bytes) -> None:
        self._call(Message(Op.WRITE, offset=offset, data=data), _ATTEMPTS)

    def flush(self) -> None:
        # Linux drops the pages that a flush failed to write, and the next flush succeeds.
        self._call(Message(Op.FSYNC), attempts=1)

    def guarded(self, code: int) -> int:
        return errno.EIO

    def _dial(self) -> Channel:
        return self._kind.dial(self._enclave, 0, self._host.greet, Service.BLOCKS)

    def _call(self, request: Message, attempts: int) -> bytes:
        for _ in range(attempts):
            # After a failure nobody knows the node's sequence number, so start a new session.
            channel, self._channel = self._channel, None
            try:
                channel = channel or self._dial()
            except AttestationError:
                self.last_code = errno.EBADMSG
                continue
            code, frame = self._host.exchange(channel.send(request))
            if not code and (reply := channel.receive(frame)):
                self._channel = channel
                return reply.data
            self.last_code = code or errno.EBADMSG
        raise failure(self.guarded(self.last_code))

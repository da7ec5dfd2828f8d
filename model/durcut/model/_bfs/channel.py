"""Figure 5: calls under a session key and a sequence number. Module `Messages` of the spec.

The key comes from X25519, and each side's quote covers its share. So it is new at each mount.
The quotes also name the service, or the host could join a client to the storage node.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import Self

import msgspec
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from .._rollbaccine.runtime.tee import Quote, Tee
from .._trusted import Sealer, Tampered
from .._trusted.sealer import NONCE_SIZE

Entropy = Callable[[int], bytes]


class Service(StrEnum):
    FILES = "files"
    BLOCKS = "blocks"


class Op(IntEnum):
    READ = 0
    WRITE = 1
    FSYNC = 2
    CHMOD = 3
    SETFACL = 4
    CREATE = 5
    MKDIR = 6
    UNLINK = 7
    RMDIR = 8
    RENAME = 9
    TRUNCATE = 10
    LISTDIR = 11
    STAT = 12
    ROTATE = 13
    REENCRYPT = 14


class Message(msgspec.Struct, array_like=True, frozen=True):
    """A request, or its reply: the same with the result in `data`, or an errno in `status`."""

    op: Op
    path: str = ""
    target: str = ""  # of a rename
    offset: int = 0
    length: int = 0
    mode: int = 0
    user: int = 0
    data: bytes = b""
    status: int = 0

    def reply(self, data: bytes = b"", status: int = 0) -> "Message":
        return msgspec.structs.replace(self, data=data, status=status)


@dataclass(frozen=True)
class Enclave:
    """What trusted code gets from its hardware."""

    tee: Tee
    entropy: Entropy

    def sealer(self, key: bytes) -> Sealer:
        # A counter would start again after a rollback, and repeat its nonces.
        return Sealer(key, lambda: self.entropy(NONCE_SIZE))

    def sealing_key(self) -> bytes:
        """Only code with our measurement gets it, and only on this platform."""
        secret = self.tee.release_key(self.tee.quote(b"seal"), b"seal")
        return _derive(secret, b"durcut bfs seal", self.tee.measurement)


@dataclass(frozen=True)
class Hello:
    user: int
    share: bytes
    quote: Quote


class Channel:
    """One end. The caller's end sends requests, and the other end replies."""

    def __init__(self, enclave: Enclave, key: bytes, user: int, is_caller: bool) -> None:
        self.user = user
        self._sealer = enclave.sealer(key)
        self._out, self._in = (b"request", b"reply") if is_caller else (b"reply", b"request")
        self._sent = self._received = 0

    @classmethod
    def dial(
        cls,
        enclave: Enclave,
        user: int,
        greet: Callable[[Hello], Hello],
        service: Service = Service.FILES,
    ) -> Self:
        """`greet` takes our hello to the other side, through the host, and brings back theirs."""
        secret, ours = _greeting(enclave, service, user, answering=b"")
        theirs = greet(ours)
        enclave.tee.verify(theirs.quote, _report(service, user, theirs.share, ours.share))
        return cls(enclave, cls.agree(secret, ours, theirs, theirs), user, is_caller=True)

    @classmethod
    def accept(
        cls, enclave: Enclave, theirs: Hello, service: Service = Service.FILES
    ) -> tuple[Self, Hello]:
        enclave.tee.verify(theirs.quote, _report(service, theirs.user, theirs.share, b""))
        secret, ours = _greeting(enclave, service, theirs.user, answering=theirs.share)
        key = cls.agree(secret, theirs, ours, theirs)
        return cls(enclave, key, theirs.user, is_caller=False), ours

    @staticmethod
    def agree(secret: X25519PrivateKey, first: Hello, second: Hello, theirs: Hello) -> bytes:
        shared = secret.exchange(X25519PublicKey.from_public_bytes(theirs.share))
        return _derive(shared, b"durcut bfs key", first.share + second.share)

    def send(self, message: Message) -> bytes:
        self._sent += 1
        return self.seal(msgspec.msgpack.encode(message), self.context(self._out, self._sent))

    def receive(self, frame: bytes) -> Message | None:
        """None, and no change, unless this is the other end's next message."""
        try:
            plain = self.open(frame, self.context(self._in, self._received + 1))
        except Tampered:
            return None
        self._received += 1
        return msgspec.msgpack.decode(plain, type=Message)

    def context(self, direction: bytes, sequence: int) -> bytes:
        return sequence.to_bytes(8) + direction

    def seal(self, plain: bytes, context: bytes) -> bytes:
        return self._sealer.seal(plain, context)

    def open(self, frame: bytes, context: bytes) -> bytes:
        return self._sealer.open(frame, context, "a message")


def _greeting(
    enclave: Enclave, service: Service, user: int, answering: bytes
) -> tuple[X25519PrivateKey, Hello]:
    secret = X25519PrivateKey.from_private_bytes(enclave.entropy(32))
    share = secret.public_key().public_bytes_raw()
    return secret, Hello(user, share, enclave.tee.quote(_report(service, user, share, answering)))


def _report(service: Service, user: int, share: bytes, answering: bytes) -> bytes:
    return hashlib.sha256(msgspec.msgpack.encode((service, user, share, answering))).digest()


def _derive(secret: bytes, purpose: bytes, context: bytes) -> bytes:
    return hashlib.blake2b(context, key=secret, person=purpose, digest_size=32).digest()

"""Readings of the paper, and cores with a defence taken out. No real data comes near them.

Most mirror a definition of module `BfsVariants`.
"""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from .._trusted.sealer import NONCE_SIZE
from .channel import Channel, Enclave, Hello, Message, Op
from .core import Core, make_root
from .devices import BlockDevice
from .files import Handler
from .inodes import Change, Inode
from .storage import RemoteDisk, StorageNode
from .volume import Leaf, Volume

OPCODE_AT = 1  # in a message's plaintext


@dataclass(frozen=True)
class Parts:
    """What a server is built from. By default, the real ones."""

    channel: type[Channel] = Channel  # to clients
    disk: type[RemoteDisk] = RemoteDisk
    volume: type[Volume] = Volume
    core: type[Core] = Core

    def format(self, device: BlockDevice, enclave: Enclave) -> None:
        make_root(self.volume.blank(self._disk(device, enclave), enclave, device.size))

    def load(self, device: BlockDevice, enclave: Enclave) -> Volume:
        return self.volume.load(self._disk(device, enclave), enclave)

    def _disk(self, device: BlockDevice, enclave: Enclave) -> RemoteDisk:
        return self.disk(StorageNode(device, enclave), enclave)


class NoDirection(Channel):
    def context(self, direction: bytes, sequence: int) -> bytes:
        return super().context(b"", sequence)


class PreShared(Channel):
    @staticmethod
    def agree(secret: X25519PrivateKey, first: Hello, second: Hello, theirs: Hello) -> bytes:
        return hashlib.sha256(b"the key of user %d" % first.user).digest()


class OpcodeInClear(Channel):
    """The opcode has its usual place in the frame, but is not under the MAC."""

    def seal(self, plain: bytes, context: bytes) -> bytes:
        at = NONCE_SIZE + OPCODE_AT
        frame = super().seal(plain[:OPCODE_AT] + plain[OPCODE_AT + 1 :], context)
        return frame[:at] + plain[OPCODE_AT : OPCODE_AT + 1] + frame[at:]

    def open(self, frame: bytes, context: bytes) -> bytes:
        at = NONCE_SIZE + OPCODE_AT
        plain = super().open(frame[:at] + frame[at + 1 :], context)
        return plain[:OPCODE_AT] + frame[at : at + 1] + plain[OPCODE_AT:]


class Unguarded(RemoteDisk):
    def guarded(self, code: int) -> int:
        return code


class NoTree(Volume):
    """Takes any version of a block, as if its nonce and tag were stored beside it."""

    @cached_property
    def _versions(self) -> dict[int, list[Leaf]]:
        return defaultdict(list)

    def write(self, address: int, data: bytes) -> None:
        self._versions[address].append(self.leaf(address))
        super().write(address, data)

    def verified(self, address: int, leaf: Leaf, page: bytes) -> bytes | None:
        tries = (self.decrypt(address, each, page) for each in [leaf, *self._versions[address]])
        return next(filter(None, tries), None)


class TagsAsLeaves(Volume):
    def verified(self, address: int, leaf: Leaf, page: bytes) -> bytes | None:
        return self.decrypt(address, leaf, page)


class InPlace(Volume):
    def slot_for(self, address: int) -> int:
        return self.leaf(address).slot


class NoBarrier(Volume):
    def barrier(self) -> None:
        pass


class LazyRevocation(Core):
    synchronous = frozenset({Op.FSYNC, Op.ROTATE})


class _Trusting(Handler):
    def permits(self, inode: Inode, wanted: int) -> bool:
        return True


class RightsAtOpen(Core):
    """A user who has once been served has the file open, and is not tested again."""

    @cached_property
    def _open(self) -> set[tuple[int, Op, str]]:
        return set()

    def handle(self, user: int, request: Message) -> bytes:
        use = (user, request.op, request.path)
        with Change(self.volume) as change:
            result = (_Trusting if use in self._open else Handler)(change, user).handle(request)
        self._open.add(use)
        return result


# The readings that the paper's text allows. It is silent on crashes, so the two slots stay.
AS_PUBLISHED = Parts(channel=NoDirection, volume=TagsAsLeaves, core=LazyRevocation)

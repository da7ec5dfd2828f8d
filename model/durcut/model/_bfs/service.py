"""A server, its storage node and an honest host between them, in one process."""

import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from .._cause import cause
from .._rollbaccine.runtime.errors import SetupError
from .._rollbaccine.runtime.tee import SimulatedTee
from .._trusted import StorageError, Tampered
from .channel import Channel, Enclave, Hello
from .client import Client, StrPath, user_id
from .core import Core, make_root
from .devices import BlockDevice
from .layout import BLOCK_SIZE, Layout
from .storage import RemoteDisk, StorageNode
from .volume import Volume

# Stands for the code. The sealing key depends on it, so it can never change.
IMAGE = "durcut bfs"


def format(device: BlockDevice, trusted: StrPath, *, overwrite: bool = False) -> None:
    """Makes an empty file system. `trusted` stands for the TEE's hardware, and is made if need be.

    Without `overwrite`, a device whose first block is not zeroes is refused.
    """
    Layout.fitting(_size_of(device))
    try:
        is_used = any(device.read(0, BLOCK_SIZE))
    except OSError as error:
        raise StorageError(f"cannot read the device: {cause(error)}") from None
    if is_used and not overwrite:
        raise StorageError("the device is not blank; pass overwrite=True to lose what it holds")
    enclave = _enclave(Path(trusted), provision=True)
    disk = RemoteDisk(StorageNode(device, enclave), enclave)
    with _using(disk):
        make_root(Volume.blank(disk, enclave, device.size))


class Server:
    """Boots from the device's last checkpoint. Raises `Tampered` or `StorageError`.

    Threads may share it. One that is dropped without `close` has crashed.
    """

    def __init__(self, device: BlockDevice, trusted: StrPath) -> None:
        size = _size_of(device)
        self._enclave = _enclave(Path(trusted), provision=False)
        self._disk = RemoteDisk(StorageNode(device, self._enclave), self._enclave)
        with _using(self._disk):
            volume = Volume.load(self._disk, self._enclave)
        if size < volume.layout.size:
            raise Tampered("the device", f"it has {size} bytes of {volume.layout.size}")
        self._core = Core(volume)
        self._lock = threading.Lock()
        self._is_open = True

    @property
    def alarms(self) -> list[str]:
        """The last integrity checks that failed. Clients are told only EIO."""
        with self._lock:
            return list(self._core.alarms)

    def mount(self, user: int) -> Client:
        """A new session for this user. User 0 owns "/", and administers the keys."""
        if not self._is_open:
            raise ValueError("the server is closed")
        session: Channel

        def greet(hello: Hello) -> Hello:
            nonlocal session
            session, answer = Channel.accept(self._enclave, hello)
            return answer

        channel = Channel.dial(self._enclave, user_id(user), greet)
        return Client(channel, lambda frame: self._serve(session, frame))

    def close(self) -> None:
        """Makes all durable, or raises `StorageError`. The device stays open."""
        with self._lock:
            was_open, self._is_open = self._is_open, False
            if not was_open:
                return
            if self._core.volume.failed:
                raise StorageError("a write has failed, so all since the last fsync may be lost")
            with _using(self._disk):
                self._core.volume.checkpoint()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        try:
            self.close()
        except StorageError:
            if kind is None:  # else it would hide the first error
                raise

    def _serve(self, session: Channel, frame: bytes) -> bytes:
        with self._lock:
            if not self._is_open or not (request := session.receive(frame)):
                return b""
            return session.send(self._core.execute(session.user, request))


def _size_of(device: BlockDevice) -> int:
    try:
        return device.size
    except AttributeError:
        kind = type(device).__name__
        raise TypeError(f"expected a device, such as FileDevice(path), not {kind}") from None
    except OSError as error:
        raise StorageError(f"cannot use the device: {cause(error)}") from None


def _enclave(folder: Path, provision: bool) -> Enclave:
    try:
        if provision and not any(folder.glob("*-key.json")):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            SimulatedTee.provision(folder)
        enclave = Enclave(SimulatedTee(folder, IMAGE), secrets.token_bytes)
        enclave.sealing_key()
    except SetupError as error:
        raise StorageError(str(error)) from None
    except OSError as error:
        raise StorageError(f"cannot make the trusted folder {folder}: {cause(error)}") from None
    return enclave


@contextmanager
def _using(disk: RemoteDisk) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = os.strerror(disk.last_code) if disk.last_code else cause(error)
        raise StorageError(f"the device has failed: {reason}") from None

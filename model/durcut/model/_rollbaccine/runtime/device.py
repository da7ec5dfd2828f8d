"""A device's trusted folder: what it is, its keys, and by default the matchmaker's state."""

import secrets
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from ..._cause import cause
from ..._files import sync
from . import stored
from .errors import SetupError
from .stores import EtcdStore, FileStore, Store
from .tee import IMAGE, SimulatedTee, Tee

BLOCK_SIZE = 4096
MAX_F = 2


@dataclass(frozen=True)
class Device:
    """What is fixed when a device is created."""

    id: str
    blocks: int
    f: int
    etcd: str = ""  # where the matchmaker's state is, if not in the trusted folder

    @property
    def size(self) -> int:
        return self.blocks * BLOCK_SIZE


def new_device(size: int, f: int, etcd: str = "") -> Device:
    if size <= 0 or size % BLOCK_SIZE:
        raise SetupError(f"the size must be a multiple of {BLOCK_SIZE} bytes, and {size} is not")
    if not 0 <= f <= MAX_F:
        raise SetupError(f"f must be from 0 to {MAX_F}, not {f}")
    return Device(secrets.token_hex(8), size // BLOCK_SIZE, f, etcd)


def check_node_count(f: int, count: int) -> None:
    if not f + 1 <= count <= 2 * f + 1:
        allowed = f"{f + 1} to {2 * f + 1} nodes" if f else "exactly 1 node"
        raise SetupError(f"with f = {f} a device has {allowed}, not {count}")


class Trusted:
    def __init__(self, folder: Path, etcd: str = "") -> None:
        """`etcd` is where the device's etcd has moved to, if it has."""
        self.folder = folder
        self.device = stored.read(folder / "device.json", Device)
        if etcd and not self.device.etcd:
            raise SetupError(f"{folder} keeps the matchmaker's state itself, not in etcd")
        self.device = replace(self.device, etcd=etcd or self.device.etcd)

    @classmethod
    def create(cls, folder: Path, device: Device) -> "Trusted":
        if folder.exists():
            raise SetupError(f"{folder} already exists; it was left alone")
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            draft = Path(tempfile.mkdtemp(prefix=f".{folder.name}-", dir=folder.parent))
            try:
                stored.write(draft / "device.json", device)
                SimulatedTee.provision(draft)
                cls(draft).store().create()
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
            sync(folder.parent)
        except OSError as error:
            raise SetupError(f"cannot create {folder}: {cause(error)}") from None
        return cls(folder)

    def tee(self, image: str = IMAGE) -> Tee:
        device = self.device
        return SimulatedTee(self.folder, f"{image}; {device.id} {device.blocks} {device.f}")

    def store(self) -> Store:
        if self.device.etcd:
            return EtcdStore(self.device.etcd, f"durcut/{self.device.id}")
        return FileStore(self.folder / "matchmaker.json")

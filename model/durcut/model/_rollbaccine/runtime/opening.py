"""Opens the device in the folder of `durcut serve`, or creates it there."""

import shutil
from contextlib import suppress
from typing import TYPE_CHECKING

from ..core.messages import MATCHMAKER
from .device import Trusted, check_node_count, new_device
from .disk import FILES
from .errors import SetupError
from .layout import Layout, disks_in_use, spare_disks
from .matchmaking import Registrar
from .protocol_log import ProtocolLog

if TYPE_CHECKING:
    from .supervisor import Options


def undo_creation(layout: Layout, disks: list[str]) -> None:
    """Removes only what this run has made. A disk's folder may be a link or a mount point."""
    for disk in (layout.disks / label for label in disks):
        with suppress(OSError):
            for file in FILES:
                (disk / file).unlink(missing_ok=True)
            disk.rmdir()
    with suppress(OSError):
        layout.disks.rmdir()
    shutil.rmtree(layout.trusted)


def plan_device(layout: Layout, options: "Options") -> tuple[int, int]:
    """The size and f of a device that is yet to be created."""
    if any(layout.disks.glob("*/*")):
        raise SetupError(
            f"{layout.disks} holds disks, but {layout.trusted} is missing, and they cannot be read "
            "without it. Put it back, or use another folder; nothing was changed"
        )
    if options.size is None:
        raise SetupError(f"{layout.root} holds no device yet; give --size to create one")
    f = 1 if options.f is None else options.f
    new_device(options.size, f)
    check_node_count(f, f + 1 if options.nodes is None else options.nodes)
    return options.size, f


def open_device(layout: Layout, options: "Options") -> tuple[Trusted, list[str]]:
    """The device, and the disks to serve it from."""
    if not layout.trusted.exists():
        size, f = plan_device(layout, options)
        need, free = size * (options.nodes or f + 1), shutil.disk_usage(layout.root).free
        if need > free and not layout.disks.exists():
            raise SetupError(f"the disks need {need} bytes, and {layout.root} has {free} free")
        ProtocolLog(options.tuning.log_folder, MATCHMAKER, f).check_ends_by(0)
        Trusted.create(layout.trusted, new_device(size, f, options.etcd))
    trusted = Trusted(layout.trusted, options.etcd)
    device = trusted.device
    for what, given, fixed in (("size", options.size, device.size), ("f", options.f, device.f)):
        if given not in (None, fixed):
            raise SetupError(f"the {what} of {layout.root} is {fixed}, and cannot become {given}")
    disks = disks_in_use(
        Registrar(device.f, trusted.store(), options.tuning.log_folder).load().state
    )
    count = (len(disks) or device.f + 1) if options.nodes is None else options.nodes
    check_node_count(device.f, count)
    return trusted, (disks + spare_disks(disks))[:count]

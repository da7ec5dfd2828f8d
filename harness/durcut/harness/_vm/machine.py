"""What a guest is made of, and QEMU's command line for it."""

import json
from dataclasses import dataclass
from pathlib import Path

from .._nbd.errors import SetupError
from .._tools.programs import QEMU, ToolMissing
from .image import kernel, store, system

MONITOR, AGENT, CONSOLE, MEMORY = "monitor.sock", "agent.sock", "console.log", "memory"
_KERNEL_OPTIONS = (
    *("console=ttyS0", "loglevel=5", "panic=-1", "mitigations=off"),
    "nvme_core.io_timeout=3600",  # a disk may be held still while a replicator recovers
    "no_timer_check",  # on a busy host the timer seems dead, and Linux would panic
    "norandmaps",  # so the emulator translates a program once, and not at each start
)


@dataclass(frozen=True)
class Machine:
    kernel: str | Path = kernel.DEFAULT
    kernel_modules: Path | None = None
    packages: tuple[str, ...] = ()
    memory: int = 512  # MiB
    cpus: int = 1
    kvm: bool = False

    def command(self, say: store.Say) -> list[str]:
        """Builds what is missing. `ram` completes it. Both name files from QEMU's own folder."""
        try:
            qemu = QEMU.path()
        except ToolMissing as missing:
            raise SetupError(str(missing)) from None
        boot = kernel.kernel(self.kernel, self.kernel_modules, say)
        root = system.system(self.packages, say)
        return [
            qemu,
            *("-nodefaults", "-no-user-config", "-no-reboot"),
            *("-display", "none", "-nic", "none"),
            *("-machine", "pc,memory-backend=ram"),
            *("-accel", "kvm" if self.kvm else "tcg,tb-size=256"),
            *("-m", str(self.memory), "-smp", str(self.cpus)),
            *("-kernel", str(boot / "vmlinuz"), "-append", " ".join(_KERNEL_OPTIONS)),
            *("-initrd", str(kernel.initramfs(boot, root))),
            *_read_only_disk("root", root / "root.img"),
            *_read_only_disk("modules", boot / "modules.img"),
            *("-chardev", f"file,id=console,path={CONSOLE},append=on"),
            *("-serial", "chardev:console"),
            *("-chardev", f"socket,id=agent,path={AGENT}"),
            *("-device", "virtio-serial-pci", "-device", "virtserialport,chardev=agent"),
            *("-device", "virtio-scsi-pci,id=scsi"),
            *("-qmp", f"unix:{MONITOR}"),
        ]

    def ram(self, shared: bool) -> list[str]:
        """Memory is a file. Unless it is shared, the guest's writes go to a private copy."""
        size, share = f"size={self.memory}M", f"share={'on' if shared else 'off'}"
        return ["-object", f"memory-backend-file,id=ram,mem-path={MEMORY},{size},{share}"]


def _read_only_disk(name: str, image: Path) -> list[str]:
    node = {"driver": "file", "node-name": name, "filename": str(image), "read-only": True}
    return ["-blockdev", json.dumps(node), "-device", f"virtio-blk-pci,drive={name}"]

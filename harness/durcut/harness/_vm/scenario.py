"""A scenario: a machine, a disk under test, a workload and its faults."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .._nbd.errors import SetupError
from .faults import Fault
from .machine import Machine

TARGETS = ("replicator", "plain", "ignores-flush")


@dataclass(frozen=True)
class Disk:
    """The target is the user's own server if there is a command to `serve` it."""

    target: str = "replicator"
    size: int = 32 << 20
    device: str = "virtio-blk"
    sector: int = 4096
    f: int | None = None
    nodes: int | None = None
    serve: str = ""
    uri: str = ""
    destroy_data: bool = False

    @property
    def is_replicated(self) -> bool:
        return self.target == "replicator" and not self.serve

    @property
    def can_be_attacked(self) -> bool:
        return not self.serve or "IMAGE" in self.serve

    @property
    def is_private(self) -> bool:
        """Whether each run is sure to have an export of its own."""
        return self.can_be_attacked and not self.uri

    def validate(self) -> None:
        if self.uri and not self.serve:
            raise SetupError("a `uri` needs the command that is to `serve` it")
        if not self.is_replicated and (self.f, self.nodes) != (None, None):
            raise SetupError(f"`f` and `nodes` are the replicator's, and the disk is {self}")

    def __str__(self) -> str:
        if self.is_replicated:
            return f"the replicator with f = {1 if self.f is None else self.f}"
        names = {"plain": "a plain disk", "ignores-flush": "a server that ignores flush"}
        return "your server" if self.serve else names[self.target]


@dataclass(frozen=True)
class Scripts:
    setup: str
    recover: str
    check: str
    run: str


@dataclass(frozen=True)
class Scenario:
    """The workload is the `scripts`, or if there are none, `probe_rounds` of the probe."""

    name: str
    description: str = ""
    machine: Machine = field(default_factory=Machine)
    disk: Disk = field(default_factory=Disk)
    scripts: Scripts | None = None
    probe_rounds: int = 0
    faults: tuple[Fault, ...] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)  # under /work
    modules: tuple[str, ...] = ()  # names, or `files` that end in .ko
    extra_disks: Mapping[str, int] = field(default_factory=dict)
    timeout: float = field(default=600, repr=False)  # so that a campaign can resume with more

    def validate(self) -> None:
        self.disk.validate()
        if not self.scripts and self.faults:
            raise SetupError(f"{self.name} is a probe, which chooses its own faults")
        for fault in self.faults:
            if fault.node == "backup" and (not self.disk.is_replicated or self.disk.f == 0):
                raise SetupError(f"the fault `{fault}` needs a backup, and {self.disk} has none")
            needs_image = fault.attack or fault.kind == "second-primary"
            if needs_image and not self.disk.can_be_attacked:
                raise SetupError(
                    f"the fault `{fault}` works on $IMAGE, which your command does not serve; "
                    "choose another fault, such as --fault power-cut"
                )

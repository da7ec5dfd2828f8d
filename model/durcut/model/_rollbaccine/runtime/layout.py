"""Where `durcut serve` keeps what."""

import string
from dataclasses import dataclass
from pathlib import Path

from ..core.matchmaker import State
from .device import Trusted
from .errors import SetupError
from .network import label_of

DISK_LABELS = string.ascii_lowercase


@dataclass(frozen=True)
class Layout:
    root: Path

    @property
    def trusted(self) -> Path:
        return self.root / "trusted"

    @property
    def disks(self) -> Path:
        return self.root / "disks"

    @property
    def snapshots(self) -> Path:
        return self.root / "snapshots"

    @property
    def run(self) -> Path:
        """Locks and the control socket. Only its owner may enter."""
        return self.root / "run"

    @property
    def control_socket(self) -> Path:
        return self.run / "control.sock"

    @property
    def run_file(self) -> Path:
        return self.run / "run.json"

    def open_trusted(self, etcd: str = "") -> Trusted:
        if not self.trusted.is_dir():
            raise SetupError(f"{self.root} holds no device: {self.trusted} is missing")
        return Trusted(self.trusted, etcd)


def disks_in_use(state: State) -> list[str]:
    """Those of the newest configuration, the primary's first."""
    if not state.all_conf:
        return []
    config = state.all_conf[-1][1]
    return [label_of(name) for name in (config.primary, *config.backups)]


def spare_disks(taken: list[str]) -> list[str]:
    return [label for label in DISK_LABELS if label not in taken]


def resolve(target: str, disks: list[str], others: list[str]) -> str:
    """The label that `primary`, `backup`, a label or a node's name stands for."""
    roles = dict(zip(("primary", "backup"), disks, strict=False))
    known = list(dict.fromkeys([*disks, *others]))
    label = roles.get(target) or label_of(target) or target
    if label not in known:
        raise SetupError(f"there is no node {target!r}; name one of {', '.join([*roles, *known])}")
    return label

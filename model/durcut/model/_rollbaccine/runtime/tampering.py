"""The attacker's part: copies of a node's disk, put back whole or in part, and damaged pages.

Files are changed in place, so a running node meets the change at once.
"""

import os
import re
import shutil
from pathlib import Path

from ..._cause import cause
from . import stored
from .device import BLOCK_SIZE
from .disk import FILES, HEADER_SIZE
from .errors import SetupError
from .fleet import Run
from .layout import Layout, disks_in_use, resolve
from .stores import Store

_CHUNK = 1 << 20


class Attacker:
    def __init__(self, folder: Path) -> None:
        self._layout = Layout(folder)
        self._trusted = self._layout.open_trusted()

    def disks(self, targets: tuple[str, ...]) -> list[str]:
        """The labels that the targets stand for; without any, all that are in use."""
        others = sorted(path.name for path in self._layout.disks.glob("*"))
        if targets and {*targets} <= {*others}:  # then etcd may be down
            return list(targets)
        in_use = disks_in_use(self._store().load().state)
        return [resolve(target, in_use, others) for target in targets] or in_use

    def _store(self) -> Store:
        """The last run knows where etcd has moved to."""
        if self._trusted.device.etcd and self._layout.run_file.exists():
            return self._layout.open_trusted(stored.read(self._layout.run_file, Run).etcd).store()
        return self._trusted.store()

    def snapshot(self, label: str, name: str) -> Path:
        disk, snapshot = self._layout.disks / label, self._snapshot(label, name)
        draft = snapshot.with_suffix(".new")
        try:
            shutil.rmtree(draft, ignore_errors=True)
            shutil.copytree(disk, draft)
            shutil.rmtree(snapshot, ignore_errors=True)
            draft.rename(snapshot)
        except OSError as error:
            raise SetupError(f"cannot copy {disk} to {snapshot}: {cause(error)}") from None
        return snapshot

    def roll_back(self, label: str, name: str, blocks: range | None = None) -> None:
        disk, snapshot = self._layout.disks / label, self._snapshot(label, name)
        if not (snapshot / "pages").is_file():
            raise SetupError(f"there is no snapshot {name!r} of disk {label} in {snapshot.parent}")
        if blocks is not None:
            _copy(snapshot / "pages", disk / "pages", self._span(blocks))
            return
        disk.mkdir(parents=True, exist_ok=True)
        for file in (snapshot / name for name in FILES):
            if file.exists():
                _copy(file, disk / file.name, range(file.stat().st_size))

    def corrupt(self, label: str, blocks: range) -> None:
        span, path = self._span(blocks), self._layout.disks / label / "pages"
        try:
            with open(path, "r+b") as pages:
                pages.seek(span.start)
                for _ in blocks:
                    pages.write(os.urandom(BLOCK_SIZE))
        except OSError as error:
            raise SetupError(f"cannot write to {path}: {cause(error)}") from None

    def _span(self, blocks: range) -> range:
        if blocks.stop > (count := self._trusted.device.blocks):
            raise SetupError(f"block {blocks[-1]} is outside the device, whose last is {count - 1}")
        start, stop = (HEADER_SIZE + block * BLOCK_SIZE for block in (blocks.start, blocks.stop))
        return range(start, stop)

    def _snapshot(self, label: str, name: str) -> Path:
        if not re.fullmatch(r"\w[\w.-]{0,99}", name):
            raise SetupError(f"bad snapshot name {name!r}; use letters, digits, '.', '_' and '-'")
        return self._layout.snapshots / name / label


def _copy(source: Path, target: Path, span: range) -> None:
    with (
        open(source, "rb") as old,
        open(os.open(target, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as new,
    ):
        old.seek(span.start)
        new.seek(span.start)
        for at in span[::_CHUNK]:
            new.write(old.read(min(_CHUNK, span.stop - at)))

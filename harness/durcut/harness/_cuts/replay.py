"""Rebuilds a disk in a file."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from .disk import created
from .log import Log, Loss


def replay(log: Log, output: Path, size: int, end: int, lost: Iterable[Loss] = ()) -> None:
    """Applies the first `end` entries. The output appears whole or not at all."""
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=".partial-") as folder:
        partial = Path(folder, "image")
        with created(partial, size, log.base) as disk:
            log.apply(disk, log.entries[:end], lost)
        partial.replace(output)

"""The attacker's part: a copy of a node's files, and what it does with that.

Files are changed in place, so a running server meets the change. Each attack returns how many
pages it changed, since one that changes none has tested nothing.
"""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

_PAGE = 4096
_CHUNK = 1 << 20


class Snapshot:
    def __init__(self, files: Sequence[Path], folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._copies = {file: Path(shutil.copy(file, folder)) for file in files}

    def roll_back(self) -> int:
        changed = self._restore(list(self._differences()))
        for file, copy in self._copies.items():
            os.truncate(file, copy.stat().st_size)
        return changed

    def roll_back_half(self, random: Random) -> int:
        pages = list(self._differences())
        return self._restore(random.sample(pages, (len(pages) + 1) // 2))

    def corrupt(self, random: Random) -> int:
        """One of the pages that were written since the copy, so one that is in use."""
        blocks = next(iter(self._copies))
        offsets = [offset for file, offset, _ in self._differences() if file == blocks]
        if not offsets:
            return 0
        return self._restore([(blocks, random.choice(offsets), random.randbytes(_PAGE))])

    def _differences(self) -> Iterator[tuple[Path, int, bytes]]:
        """Each page that has changed, with what it held."""
        for file, copy in self._copies.items():
            with open(file, "rb") as new, open(copy, "rb") as old:
                while now := new.read(_CHUNK):
                    start, then = new.tell() - len(now), old.read(_CHUNK).ljust(len(now), b"\0")
                    for at in range(0, len(now), _PAGE) if now != then else ():
                        if now[at : at + _PAGE] != then[at : at + _PAGE]:
                            yield file, start + at, then[at : at + _PAGE]

    @staticmethod
    def _restore(pages: Sequence[tuple[Path, int, bytes]]) -> int:
        for file in {file for file, _, _ in pages}:
            with open(file, "r+b", buffering=0) as attacked:
                for offset, content in (page[1:] for page in pages if page[0] == file):
                    os.pwrite(attacked.fileno(), content, offset)
        return len(pages)

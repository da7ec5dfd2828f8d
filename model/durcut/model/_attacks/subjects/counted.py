"""What the designs with trusted counters share: the host's files, and the counters' hardware."""

import copy
from typing import Self

from ..._trusted import KEEP_ALL, Attacker, Counters, Storage
from ..._trusted.log import split_entries
from ..subject import Disk, Subject

SECRET = bytes(range(32))


class Counted(Subject):
    def __init__(self) -> None:
        self._storage, self._counters = Storage(), Counters()

    def crash(self) -> None:
        self._storage.crash(KEEP_ALL)
        self._counters.crash()

    def fork(self, same_disk: bool) -> Self:
        twin = copy.copy(self)
        twin._storage = Storage(self._storage.medium) if same_disk else self._storage.copy()
        twin._counters = self._counters.fork()
        return twin

    def disk(self) -> Disk:
        return {name: self._records(name) for name in self._storage.names()}

    def overwrite(self, disk: Disk) -> None:
        files = {name: b"".join(records) for name, records in disk.items()}
        Attacker(self._storage).roll_back(files)

    def _records(self, name: str) -> list[bytes]:
        """A log's entries, and any rest that a changed length has left."""
        file = self._storage.read(name)
        entries = list(split_entries(file))
        rest = file[sum(map(len, entries)) :]
        return [*entries, rest] if rest else entries

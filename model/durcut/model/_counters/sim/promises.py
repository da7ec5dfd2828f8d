"""What the clients were promised, judged from their own reads and writes alone."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..core import Txn

NOBODY = "nobody"
Table = Mapping[str, str]  # each key's last writer


def told(table: Table) -> str:
    return ", ".join(f"{key} by {writer}" for key, writer in table.items())


@dataclass(eq=False)
class Client:
    """One transaction. Each value that it writes is its own name."""

    name: str
    txn: Txn
    invocation: dict[str, Any]  # its entry in the history, which grows as it touches keys
    saw: dict[str, str] = field(default_factory=dict)
    operations: list[list[str | None]] = field(default_factory=list)
    is_stable: bool = False


class Promises:
    def __init__(self, keys: Iterable[str], fail: Callable[[str, str], None]) -> None:
        self._empty = dict.fromkeys(keys, NOBODY)
        self._fail = fail
        self.commits: dict[str, Client] = {}  # those that stand, in order

    def committed(self, client: Client) -> None:
        for other in self.commits.values():
            common = sorted(other.saw.keys() & client.saw.keys())
            if common and other.txn.timestamp == client.txn.timestamp:
                self._fail(
                    "DistinctTimestamps",
                    f"{other.name} and {client.name} both touch {common[0]}, "
                    f"and have timestamp {client.txn.timestamp}",
                )
        self.commits[client.name] = client

    def recovered(self, table: Table) -> list[str]:
        """Returns the writers that were lost."""
        kept = self._sources(table.values())
        for client in self.commits.values():
            needed = {client.name} if client.txn.writes else {*client.saw.values()} - {NOBODY}
            if client.is_stable and not needed <= kept:
                self._fail("StableSurvives", f"{client.name} was stable, and has been lost")
        if strangers := sorted(kept - self.commits.keys()):
            self._fail("RecoversPossibleState", f"{strangers[0]} had been lost, and is back")
        elif self._run(c for name, c in self.commits.items() if name in kept) != table:
            self._fail("RecoversPossibleState", f"no serial run leaves {told(table)}")
        lost = [name for name, c in self.commits.items() if c.txn.writes and name not in kept]
        self.commits = {n: c for n, c in self.commits.items() if n in kept or c.is_stable}
        return lost

    def _sources(self, writers: Iterable[str]) -> set[str]:
        """These, and all that they read from. Each reads what it overwrites, so none is hidden."""
        found: set[str] = set()
        pending = list(writers)
        while pending:
            if (name := pending.pop()) != NOBODY and name not in found:
                found.add(name)
                pending += self.commits[name].saw.values() if name in self.commits else ()
        return found

    def _run(self, clients: Iterable[Client]) -> Table | None:
        table = dict(self._empty)
        for client in clients:
            if any(table[key] != writer for key, writer in client.saw.items()):
                return None
            table.update(dict.fromkeys(client.txn.writes, client.name))
        return table

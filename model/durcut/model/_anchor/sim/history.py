"""The clients' history, and the pool as the checker is to see it."""

from collections.abc import Iterator
from typing import Any

from .names import FREE, INITIAL, OBJECTS

State = tuple[str, ...]
FIRST: State = (INITIAL, *[FREE] * (OBJECTS - 1))


class PoolModel:
    """A transaction is atomic. One that a crash cuts off takes effect before the restart, or never.

    That is stricter than linearizability, under which it could still appear at any later time. So
    the state counts restarts, and each transaction says how many it has seen.
    """

    initial = (0, FIRST)

    def step(self, state: tuple[int, State], op: Any) -> Iterator[tuple[int, State]]:
        restarts, before = state
        if op.f == "restart":
            yield restarts + 1, before
            return
        era, *accesses = op.value
        objects = list(before)
        for verb, oid, value in accesses:
            if verb == "read":
                if objects[oid] != value:
                    return
            elif (objects[oid] == FREE) != (verb == "allocate"):
                return
            else:
                objects[oid] = value
        if era == restarts:
            yield restarts, tuple(objects) if op.f == "commit" else before


class History:
    """Transactions run one at a time, so each is recorded whole when its end is asked for."""

    def __init__(self, entries: list[dict[str, Any]]) -> None:
        self._entries = entries
        self._restarts = 0
        self._accesses: list[list[object]] = []
        self._pending: dict[str, Any] | None = None

    def access(self, verb: str, oid: int, value: str) -> None:
        self._accesses.append([verb, oid, value])

    def ask(self, end: str) -> None:
        self._pending = {"process": self._restarts, "f": end}
        self._entries.append(
            {**self._pending, "type": "invoke", "value": [self._restarts, *self._accesses]}
        )
        self._accesses = []

    def answer(self, outcome: str = "ok") -> None:
        if self._pending:
            self._entries.append({**self._pending, "type": outcome})
        self._pending = None

    def abort(self) -> None:
        """Its reads still count."""
        if self._accesses:
            self.ask("abort")
            self.answer()

    def restart(self) -> None:
        self.answer("info")
        self.abort()
        self._restarts += 1
        self.ask("restart")
        self.answer()

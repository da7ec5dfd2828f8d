"""What a sequential model in Python is, and what it is given."""

from collections.abc import Iterable
from typing import Any, NoReturn, Protocol


class _Unknown:
    """Equal to everything, so that `op.result == expected` also allows a call that timed out."""

    def __eq__(self, other: object) -> bool:
        return True

    def __repr__(self) -> str:
        return "UNKNOWN"

    def __bool__(self) -> NoReturn:
        raise TypeError("the result is unknown; test op.ok first")

    def __hash__(self) -> NoReturn:
        raise TypeError("the result is unknown; test op.ok first")


UNKNOWN: Any = _Unknown()


class Op:
    """A call that did not fail. `value` is the invocation's, and `result` the response's.

    Unless it is `ok`, its outcome is unknown and `result` is `UNKNOWN`.
    """

    __slots__ = ("f", "key", "ok", "process", "result", "value")

    f: str
    key: Any
    value: Any
    ok: bool
    result: Any
    process: Any

    def __init__(self, f: str, key: Any, value: Any, ok: bool, result: Any) -> None:
        self.f, self.key, self.value, self.ok = f, key, value, ok
        self.result = result if ok else UNKNOWN

    def __getattr__(self, name: str) -> NoReturn:
        hint = "; set needs_process = True in the model" if name == "process" else ""
        raise AttributeError(f"an operation has no {name!r}{hint}")

    def __repr__(self) -> str:
        return f"Op(f={self.f!r}, key={self.key!r}, value={self.value!r}, result={self.result!r})"


class SequentialModel(Protocol):
    """An object's specification. See docs/linearizability.md for the optional members."""

    def step(self, state: Any, op: Op, /) -> Iterable[Any]:
        """Yield each state that `op` can leave: none if it cannot happen in `state`."""


class ModelError(Exception):
    """The model could not be loaded, raised an exception, or broke its contract."""

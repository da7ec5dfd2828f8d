"""Numbers a Python model's states and operations for the search, and holds it to its contract."""

import importlib.util
import os
import re
import sys
import traceback
from collections.abc import Generator, Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any, NoReturn

from durcut.checker._model import ModelError, Op, SequentialModel
from durcut.checker._words import printable

# A state's entries in the list and the dictionary, and its number.
_OVERHEAD = 120
_LONGEST_TEXT = 100
_MOST_REPEATED = 1000


def load(spec: str) -> SequentialModel | type[SequentialModel]:
    """Runs the file of `file.py:Name`, with its folder first on the path, as `python` would."""
    path, _, name = spec.rpartition(":")
    module_spec = importlib.util.spec_from_file_location("durcut_model", path)
    if not os.path.isfile(path) or module_spec is None or module_spec.loader is None:
        raise ModelError(f"{path} is not a Python file")
    module = sys.modules[module_spec.name] = importlib.util.module_from_spec(module_spec)
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
    try:
        module_spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise ModelError(f"cannot load {path}: {_told(error)}") from error
    if not hasattr(module, name):
        raise ModelError(f"{path} has no {name!r}")
    model: SequentialModel = getattr(module, name)
    return model


class Adaptor:
    """The native search calls all but `__init__` and `confirm`. State 0 is the initial one."""

    def __init__(self, model: Any, *initial: object) -> None:
        self.name = printable(getattr(model, "__name__", type(model).__name__))
        if not callable(getattr(model, "step", None)):
            raise ModelError(f"{self.name} is not a model: it has no step(state, op)")
        try:
            self._model = model() if isinstance(model, type) else model
        except (Exception, SystemExit) as error:
            raise ModelError(f"{self.name}() failed: {_told(error)}") from error
        self.needs_process = getattr(self._model, "needs_process", False)
        self._initial = initial[0] if initial else getattr(self._model, "initial", None)
        self._states: list[object] = []
        self._numbers: dict[object, int] = {}
        self._ops: list[tuple[Op, int, bool]] = []
        self._parts: dict[object, int] = {}
        self._first_steps: list[tuple[int, int, list[int]]] = []
        self._bytes = 0

    def start(self, *initial: object) -> None:
        state = initial[0] if initial else self._initial
        if callable(state):
            raise ModelError(f"{self.name}.initial must be a state, not a function")
        try:
            self._number(state)
        except TypeError as error:
            raise ModelError(f"{self.name}.initial: {error}") from None

    def add(
        self, line: int, f: str, key: object, value: object, ok: bool, result: object, process: Any
    ) -> tuple[int, bool, int, str | None]:
        """An operation's number, whether it only reads, and its part's number and name."""
        op = Op(f, key, value, ok, result)
        if self.needs_process:
            op.process = process
        model, member = self._model, "is_read_only"
        try:
            is_read_only = hasattr(model, member) and bool(model.is_read_only(op))
            member = "part"
            part = model.part(op) if hasattr(model, member) else None
            number = self._parts.setdefault(part, len(self._parts))
        except (Exception, SystemExit) as error:
            self._fail(member, line, error)
        self._ops.append((op, line, is_read_only))
        return len(self._ops) - 1, is_read_only, number, None if part is None else _brief(part)

    def step(self, state: int, operation: int) -> tuple[list[int], int]:
        """The next states, and the bytes that all states take."""
        op, line, is_read_only = self._ops[operation]
        try:
            states = self._model.step(self._states[state], op)
            # A tuple or a string would pass for several states, and None for a violation.
            if not isinstance(states, list | Iterator):
                raise TypeError(f"it must yield the next states, not return {_brief(states)}")
            if isinstance(states, Generator):
                states = _yielded(states)
            numbers = [self._number(after) for after in states]
            if is_read_only and any(number != state for number in numbers):
                raise ValueError("it changed the state, and yet is_read_only")
        except (Exception, SystemExit) as error:
            self._fail("step", line, error)
        if len(self._first_steps) < _MOST_REPEATED:
            self._first_steps.append((state, operation, numbers))
        return numbers, self._bytes

    def confirm(self) -> None:
        """Asks the first steps again, last first.

        The search remembers each answer, so a model that changes a state in place, or keeps one of
        its own, could pass any history.
        """
        for state, operation, numbers in self._first_steps[::-1]:
            again, _ = self.step(state, operation)
            if set(again) != set(numbers) or self._numbers.get(self._states[state]) != state:
                line = self._ops[operation][1]
                raise ModelError(
                    f"{self.name}.step gave two answers for the operation on line {line} in one "
                    "state: it must depend on its arguments alone, and change neither"
                )

    def describe(self, state: int) -> str:
        return _brief(self._states[state])

    @staticmethod
    def number(text: str) -> object:
        if re.fullmatch(r"-?\d+", text):
            return int(Decimal(text))  # int alone refuses long numbers
        try:
            if "/" in text:
                return Fraction(text)
            return Decimal(text[:-1]) if text.endswith("M") else float(text)
        except (ArithmeticError, ValueError):
            return text

    @staticmethod
    def mapping(pairs: list[tuple[object, object]]) -> object:
        return FrozenDict(pairs)

    def _number(self, state: object) -> int:
        try:
            number = self._numbers.setdefault(state, len(self._states))
        except TypeError as error:
            cause = f"a state must be hashable, such as a tuple or a frozenset ({error})"
            raise TypeError(cause) from None
        if number == len(self._states):
            if _hides_its_fields(state):
                raise TypeError(
                    "a state must be equal by value, such as a tuple or a frozen dataclass, "
                    f"and a {type(state).__name__} is not"
                )
            self._states.append(state)
            self._bytes += _OVERHEAD + _size(state)
        return number

    def _fail(self, member: str, line: int, error: BaseException) -> NoReturn:
        what = f"{self.name}.{member} failed on the operation on line {line}"
        raise ModelError(f"{what}: {_told(error)}") from error


class FrozenDict(dict[object, object]):
    """A map from a history. It is shared between steps, so it must not change."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("a map from the history cannot be changed; copy it with dict()")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse


def _yielded(states: Generator[object, None, object]) -> Iterator[object]:
    returned = yield from states
    if returned is not None:
        raise TypeError(f"it must yield the next states, not return {_brief(returned)}")


def _hides_its_fields(state: object) -> bool:
    """Is it hashed by its identity, so that a change to it would go unseen?"""
    is_by_identity = type(state).__hash__ is object.__hash__ and not isinstance(state, type)
    return is_by_identity and bool(getattr(state, "__dict__", None))


def _size(state: object) -> int:
    """One level deep, and by a sample: states share most of what they hold."""
    size = sys.getsizeof(state)
    if isinstance(state, tuple) and len(state) <= 8:
        size += sum(map(sys.getsizeof, state))
    elif hasattr(state, "__dict__"):
        size += sum(map(sys.getsizeof, vars(state).values()))
    return size


def _brief(value: object) -> str:
    text, half = printable(repr(value)), _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}...{text[-half:]}"


def _told(error: BaseException) -> str:
    """The exception, and the last place in the user's code that it passed."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = (os.path.dirname(__file__), "<frozen")
    theirs = [frame for frame in frames if not frame.filename.startswith(ours)]
    place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{place}"

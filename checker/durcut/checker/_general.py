"""Linearizability of a general history: `check_linearizable` and `assert_linearizable`."""

import json
import sys
from typing import Any

from durcut.checker import _native
from durcut.checker._api import (
    MODELS,
    History,
    Progress,
    block_result,
    check,
    naming,
    refuse_bad_limits,
    source_of,
)
from durcut.checker._general_result import (
    Call,
    Fault,
    GeneralResult,
    GeneralStep,
    GeneralTested,
    GeneralUndecided,
    GeneralViolation,
    Listing,
)
from durcut.checker._general_text import general_text
from durcut.checker._model import SequentialModel
from durcut.checker._result import Result

GENERAL_MODELS = ("register", "cas-register", "kv", "multi-register", "mutex")

GeneralModel = str | SequentialModel | type[SequentialModel]


class Written(str):
    """An initial value as the text of its EDN or JSON. Raises `ValueError` if it is neither."""

    def __init__(self, text: str) -> None:
        _native.require_value(text)


def check_linearizable(
    history: History,
    model: GeneralModel | None = None,
    *,
    initial: object = None,
    timeout: float | None = None,
    memory: int | None = None,
    progress: Progress | None = None,
    listing: bool = False,
) -> GeneralResult:
    """Decide whether a history in Jepsen's EDN, JSON or log format is linearizable.

    `history` is a path, "-" for the standard input, or the entries themselves. `model` is a
    built-in one's name, or a class or object with `step`; by default it is the first built-in one
    that fits. `initial` replaces its initial value. With `listing`, the result lists every call.
    The limits and `progress` are those of `check`.

    Raises `HistoryError` on bad input, and `ModelError` if the model fails.
    """
    result = _check(history, True, model, initial, listing, timeout, memory, progress)
    assert isinstance(result, GeneralResult)
    return result


def assert_linearizable(
    history: History,
    model: GeneralModel | None = None,
    *,
    initial: object = None,
    timeout: float | None = None,
    memory: int | None = None,
) -> GeneralResult:
    """Like `check_linearizable`, but raises `AssertionError` with the explanation.

    An undecided history fails too, and so does one in which nothing was tested.
    """
    __tracebackhide__ = True
    result = check_linearizable(history, model, initial=initial, timeout=timeout, memory=memory)
    if not result or any(warning.startswith("nothing was tested") for warning in result.warnings):
        raise AssertionError(general_text(result))
    return result


def check_any(
    history: History,
    model: GeneralModel | None = None,
    *,
    initial: object = None,
    timeout: float | None = None,
    memory: int | None = None,
    progress: Progress | None = None,
    listing: bool = False,
) -> Result | GeneralResult:
    """A history of either kind. The model says which, or else the content."""
    for block_model in MODELS:
        if model == block_model:
            return check(history, block_model, timeout=timeout, memory=memory, progress=progress)
    general = model is not None or initial is not None
    return _check(history, general, model, initial, listing, timeout, memory, progress)


def _check(
    history: History,
    general: bool,
    model: GeneralModel | None,
    initial: object,
    listing: bool,
    timeout: float | None,
    memory: int | None,
    progress: Progress | None,
) -> Result | GeneralResult:
    refuse_bad_limits(timeout, memory)
    file, source = source_of(history)
    rest = (listing, timeout, memory and min(memory, sys.maxsize), progress)
    written = initial if isinstance(initial, Written) else None
    with naming(file):
        if model is None or isinstance(model, str):
            text = json.dumps(initial) if written is None else written
            answer = _native.check_builtin(source, general, model, text, *rest)
        else:
            from durcut.checker._adaptor import Adaptor  # a plain check must not wait for it

            given = () if initial is None or written is not None else (initial,)
            adaptor = Adaptor(model, *given)
            answer = _native.check_custom(source, adaptor, written, *rest)
            adaptor.confirm()
    is_general, report, rows = answer
    if not is_general:
        return block_result(file, json.loads(report))
    return _result(file, json.loads(report), None if rows is None else _listing(json.loads(rows)))


def _result(file: str, report: dict[str, Any], listing: Listing | None) -> GeneralResult:
    report.update(
        violations=tuple(map(_violation, report["violations"])),
        undecided=report["undecided"] and GeneralUndecided(**report["undecided"]),
        tested=GeneralTested(**report["tested"]),
        warnings=tuple(report["warnings"]),
    )
    return GeneralResult(file=file, listing=listing, **report)


def _violation(found: dict[str, Any]) -> GeneralViolation:
    found.update(
        lines=tuple(found["lines"]),
        stuck=GeneralStep(**found["stuck"]),
        order=tuple(GeneralStep(**step) for step in found["order"]),
        next=tuple(GeneralStep(**step) for step in found["next"]),
    )
    return GeneralViolation(**found)


def _listing(rows: dict[str, Any]) -> Listing:
    calls, faults = map(Call._make, rows["calls"]), map(Fault._make, rows["faults"])
    return Listing(rows["entries"], tuple(calls), tuple(faults))

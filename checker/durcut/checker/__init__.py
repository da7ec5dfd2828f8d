"""The checkers of block histories and of general ones."""

from durcut.checker._api import MODELS, HistoryError, check
from durcut.checker._general import GENERAL_MODELS, assert_linearizable, check_linearizable
from durcut.checker._general_result import GeneralResult, GeneralStep, GeneralViolation
from durcut.checker._model import UNKNOWN, ModelError, Op
from durcut.checker._result import (
    CertifiedResult,
    Model,
    Result,
    Step,
    Tested,
    Undecided,
    Verdict,
    Violation,
)

__all__ = [
    "GENERAL_MODELS",
    "MODELS",
    "UNKNOWN",
    "CertifiedResult",
    "GeneralResult",
    "GeneralStep",
    "GeneralViolation",
    "HistoryError",
    "Model",
    "ModelError",
    "Op",
    "Result",
    "Step",
    "Tested",
    "Undecided",
    "Verdict",
    "Violation",
    "assert_linearizable",
    "check",
    "check_linearizable",
]

"""The checker of block histories."""

from durcut.checker._api import MODELS, HistoryError, check
from durcut.checker._general_result import GeneralResult, GeneralStep, GeneralViolation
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
    "MODELS",
    "CertifiedResult",
    "GeneralResult",
    "GeneralStep",
    "GeneralViolation",
    "HistoryError",
    "Model",
    "Result",
    "Step",
    "Tested",
    "Undecided",
    "Verdict",
    "Violation",
    "check",
]

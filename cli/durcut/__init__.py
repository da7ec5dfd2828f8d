"""Does a disk keep its promises across a crash? See `durcut.check`."""

from typing import TYPE_CHECKING

from durcut.checker import (
    UNKNOWN,
    CertifiedResult,
    GeneralResult,
    HistoryError,
    ModelError,
    Op,
    Result,
    Violation,
    assert_linearizable,
    check,
    check_linearizable,
)

if TYPE_CHECKING:
    from durcut.harness._certify import CannotCertify, certify

__all__ = [
    "UNKNOWN",
    "CannotCertify",
    "CertifiedResult",
    "GeneralResult",
    "HistoryError",
    "ModelError",
    "Op",
    "Result",
    "Violation",
    "assert_linearizable",
    "certify",
    "check",
    "check_linearizable",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Certifying needs the harness, which a plain check must not wait for."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from durcut.harness import _certify

        return getattr(_certify, name)

"""Does a disk keep its promises across a crash? See `durcut.check`."""

from typing import TYPE_CHECKING

from durcut.checker import CertifiedResult, HistoryError, Result, Violation, check

if TYPE_CHECKING:
    from durcut.harness._certify import CannotCertify, certify

__all__ = [
    "CannotCertify",
    "CertifiedResult",
    "HistoryError",
    "Result",
    "Violation",
    "certify",
    "check",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Certifying needs the harness, which a plain check must not wait for."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from durcut.harness import _certify

        return getattr(_certify, name)

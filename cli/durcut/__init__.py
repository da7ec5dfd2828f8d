"""Does a disk keep its promises across a crash? See `durcut.check`."""

from durcut.checker import HistoryError, Result, Violation, check

__all__ = ["HistoryError", "Result", "Violation", "check"]

"""What a run has shown."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from durcut.checker import Result

Verdict = Literal["holds", "violation", "refused", "undecided"]
PROPERTIES = {
    "history": "The block history at the NBD server is crash consistent.",
    "application": "After each recovery, the workload's own check passes.",
    "availability": "The disk comes back after each fault.",
}


@dataclass
class Outcome:
    """A run fills it in as it goes, so that what it has found stands however it ends."""

    seed: int
    folder: Path | None = None
    history: Result | None = None
    guest_history: Result | None = None  # of a probe, for which it is the application's verdict
    acknowledged: int = 0
    checked: int = 0  # of those, how many a check after a crash has answered for
    broken_promise: str = ""
    refusal: str = ""
    doubts: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    story: list[str] = field(default_factory=list)

    @property
    def broken(self) -> list[str]:
        is_broken = {
            "history": self.history is not None and self.history.verdict == "violation",
            "application": bool(self.broken_promise),
            "availability": bool(self.refusal),
        }
        return [name for name in PROPERTIES if is_broken[name]]

    @property
    def verdict(self) -> Verdict:
        if self.broken:
            return "refused" if self.broken == ["availability"] else "violation"
        return "undecided" if self.doubts else "holds"

    @property
    def reasons(self) -> list[str]:
        """Why it is not a pass."""
        violations = self.history.violations[:1] if self.history is not None else ()
        reasons = [*(f"{found.kind}: {found.summary}" for found in violations), self.broken_promise]
        return [*filter(None, [*reasons, self.refusal]), *self.doubts]

    @property
    def application(self) -> str:
        return "broken" if self.broken_promise else "kept" if self.checked else "unchecked"

"""A claim as it stands in one tree: how it is written, what goes into it, and what it says."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from durcut.harness._claims import cache, record
from durcut.harness._claims.claim import Check, ClaimError, Clause


@dataclass(frozen=True)
class Version:
    """Each property is None if it cannot be known, which is never taken for "unchanged"."""

    id: str
    file: Path
    table: Mapping[str, Any]
    check: Check | None  # None if this durcut cannot read it

    @staticmethod
    def of(check: Check) -> "Version":
        return Version(check.claim.id, check.claim.file, check.claim.table, check)

    @cached_property
    def inputs(self) -> Mapping[str, str] | None:
        try:
            inputs = self.check.inputs() if self.check else None
        except (ClaimError, OSError):
            return None
        if self.check and inputs and self.check.recorded:
            vouching = record.vouching_tool(self.check.claim, cache.digest(inputs))
            return {**inputs, record.path(self.check.claim).name: vouching or ""}
        return inputs

    @cached_property
    def clauses(self) -> Mapping[str, Clause] | None:
        try:
            return self.check.clauses() if self.check else None
        except (ClaimError, OSError, RecursionError):
            return None

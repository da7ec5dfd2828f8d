"""Splits claims among machines. Nothing but the claims themselves decides who gets which."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from durcut.harness._claims.claim import Check


@dataclass(frozen=True)
class Shard:
    number: int = 1
    count: int = 1

    @staticmethod
    def parse(text: str) -> "Shard":
        """Raises `ValueError`."""
        match = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise ValueError(f"{text!r} is not I/N with I from 1 to N, such as 2/4")
        return Shard(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"

    def of(self, checks: Sequence[Check]) -> list[Check]:
        """Claims of one kind cost about the same, so each kind is dealt out like cards."""
        ours = set(sorted(checks, key=_kind)[self.number - 1 :: self.count])
        return [check for check in checks if check in ours]


def _kind(check: Check) -> tuple[str, int, str, str, str, str]:
    claim = check.claim
    form = str(claim.table.get("form", ""))
    return claim.tier, check.cores, claim.engine, form, claim.expect, claim.id

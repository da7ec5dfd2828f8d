"""Engines whose names are taken, but which this version does not have."""

from pathlib import Path

from durcut.harness._claims.claim import Check, Claim, Outcome
from durcut.harness._claims.fields import Fields
from durcut.harness._tools.process import Deadline
from durcut.harness._tools.programs import ToolMissing


class ReservedCheck(Check):
    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim)
        self._reason = f"this version of durcut has no {claim.engine} engine"
        for key in fields.unread():  # only the engine could tell which keys are wrong
            fields.has(key)

    def tool(self) -> str:
        raise ToolMissing(self._reason)

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        return Outcome("not-run", self._reason)

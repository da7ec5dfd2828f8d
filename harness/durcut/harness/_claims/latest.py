"""Each claim's most recent result on this machine, pass or not. No verdict is taken from here."""

import contextlib
import dataclasses
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from durcut.harness._claims import cache
from durcut.harness._claims.claim import Claim, Outcome
from durcut.harness._tools import folders


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    inputs: str  # the digest of `Check.inputs`, or empty if it has none
    tool: str
    seconds: float
    date: str  # ISO 8601, in UTC


def note(claim: Claim, outcome: Outcome, inputs: str, tool: str, seconds: float) -> None:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    result = Result(outcome, inputs, tool, round(seconds, 3), now)
    with contextlib.suppress(OSError):
        folders.write_atomically(_file(claim), json.dumps(dataclasses.asdict(result)).encode())


def recall(claim: Claim) -> Result | None:
    try:
        saved = json.loads(_file(claim).read_bytes())
        outcome = saved["outcome"] | {"warnings": tuple(saved["outcome"]["warnings"])}
        return Result(**saved | {"outcome": Outcome(**outcome)})
    except (OSError, ValueError, TypeError, KeyError):
        return None


def _file(claim: Claim) -> Path:
    # Two projects may share a cache, and an id.
    project = cache.digest({"file": str(claim.file.resolve())})[:16]
    return folders.cache() / "latest" / project / f"{claim.id}.json"

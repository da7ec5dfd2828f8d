"""Each claim's most recent result on this machine, pass or not. No verdict is taken from here."""

import contextlib
import dataclasses
import json
import shutil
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
    _write(claim, Result(outcome, inputs, tool, round(seconds, 3), _date(datetime.now(UTC))))


def note_cached(claim: Claim, found: cache.Pass, inputs: str, tool: str) -> None:
    """Puts a pass back in the place of whatever came after it, with the date of its real run."""
    known = recall(claim)
    if not known or (known.outcome, known.inputs, known.tool) != (found.outcome, inputs, tool):
        _write(claim, Result(found.outcome, inputs, tool, found.seconds, _date(found.moment)))


def seconds(claim: Claim) -> float | None:
    """How long the claim took when it last ran. It only orders the work."""
    known = recall(claim)
    return known.seconds if known and isinstance(known.seconds, int | float) else None


def forget(claims_file: Path) -> None:
    shutil.rmtree(_folder(claims_file), ignore_errors=True)


def _date(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")


def _write(claim: Claim, result: Result) -> None:
    with contextlib.suppress(OSError):
        folders.write_atomically(_file(claim), json.dumps(dataclasses.asdict(result)).encode())


def recall(claim: Claim) -> Result | None:
    try:
        saved = json.loads(_file(claim).read_bytes())
        return Result(**saved | {"outcome": Outcome.from_json(saved["outcome"])})
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return None


def _file(claim: Claim) -> Path:
    return _folder(claim.file) / f"{claim.id}.json"


def _folder(claims_file: Path) -> Path:
    # Two projects may share a cache, and an id.
    project = cache.digest({"file": str(claims_file.resolve())})[:16]
    return folders.cache() / "latest" / project

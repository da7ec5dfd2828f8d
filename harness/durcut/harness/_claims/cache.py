"""Passes, remembered by the content of all that went into them."""

import contextlib
import dataclasses
import hashlib
import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from durcut.harness._claims.claim import Claim, Outcome
from durcut.harness._tools import folders


def digest(content: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


@cache
def _runner() -> str:
    """A change to how outcomes are judged must not inherit the old judgements."""
    package = Path(__file__).parents[1]
    return digest(
        {
            str(file.relative_to(package)): file.read_text(encoding="utf-8")
            for part in ("_claims", "_engines", "_tla", "_tools")
            for file in (package / part).rglob("*")
            if file.suffix in (".py", ".tla")
        }
    )


def entry(inputs: str, tool: str) -> Path:
    key = digest({"inputs": inputs, "tool": tool, "runner": _runner()})
    return folders.cache() / "claims" / f"{key}.json"


def recall(entry: Path) -> Outcome | None:
    try:
        saved = json.loads(entry.read_bytes())
        outcome = Outcome(**saved | {"warnings": tuple(saved["warnings"])})
    except (OSError, ValueError, TypeError, KeyError):
        return None
    return outcome if outcome.status == "passed" else None


def remember(entry: Path, outcome: Outcome) -> None:
    with contextlib.suppress(OSError):  # a cache that cannot be written only costs time
        if outcome.status == "passed":
            folders.write_atomically(entry, json.dumps(dataclasses.asdict(outcome)).encode())
        elif outcome.status == "failed":
            entry.unlink(missing_ok=True)


def last_duration(claim: Claim) -> float | None:
    """How long the claim took when it last ran. It only orders the work."""
    try:
        return float(_duration_file(claim).read_text())
    except (OSError, ValueError):
        return None


def note_duration(claim: Claim, seconds: float) -> None:
    with contextlib.suppress(OSError):
        folders.write_atomically(_duration_file(claim), f"{seconds:.1f}".encode())


def _duration_file(claim: Claim) -> Path:
    return folders.cache() / "durations" / f"{claim.id}.txt"

"""The committed record of real runs, for tools that most machines lack."""

import json
import threading
from pathlib import Path

from durcut.harness._claims.claim import Claim, ClaimError
from durcut.harness._claims.text import read_text
from durcut.harness._tools import folders

_writing = threading.Lock()


def path(claim: Claim) -> Path:
    return claim.folder / "last-run.json"


def vouching_tool(claim: Claim, inputs: str) -> str | None:
    """The version of the tool that last passed this claim, if it did so on these inputs."""
    run = _read(claim).get(claim.id)
    if isinstance(run, dict) and run.get("inputs") == inputs and run.get("tool"):
        return str(run["tool"])
    return None


def why_stale(claim: Claim) -> str:
    if claim.id in _read(claim):
        return f"its inputs have changed since the run recorded in {path(claim)}"
    return f"{path(claim)} records no run of it"


def note_pass(claim: Claim, inputs: str, tool: str) -> None:
    _update(claim, {"inputs": inputs, "tool": tool})


def withdraw(claim: Claim) -> None:
    _update(claim, None)


def _update(claim: Claim, run: dict[str, str] | None) -> None:
    with _writing:
        before = _read(claim)
        after = {name: kept for name, kept in (before | {claim.id: run}).items() if kept}
        if after != before:
            text = json.dumps(after, indent=2, sort_keys=True) + "\n"
            folders.write_atomically(path(claim), text.encode())


def _read(claim: Claim) -> dict[str, object]:
    """A record that cannot be read vouches for nothing."""
    try:
        runs = json.loads(read_text(path(claim)))
    except (ClaimError, ValueError):
        return {}
    return runs if isinstance(runs, dict) else {}

"""Passes, remembered by the content of all that went into them."""

import contextlib
import dataclasses
import hashlib
import json
import platform
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TypeVar

from durcut.harness._claims import code
from durcut.harness._claims.claim import Outcome
from durcut.harness._tools import folders

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Pass:
    outcome: Outcome
    seconds: float  # that its real run took
    moment: datetime  # when that ended


def digest(content: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


@cache
def _runner() -> str:
    """A change to how outcomes are judged must not inherit the old judgements."""
    return digest(code.runner() | _libraries() | {"python": platform.python_version()})


def _libraries() -> dict[str, str]:
    versions = {}
    with contextlib.suppress(metadata.PackageNotFoundError):
        for requirement in ["durcut", *(metadata.requires("durcut") or ())]:
            name = re.split(r"[^\w.-]", requirement)[0]
            with contextlib.suppress(metadata.PackageNotFoundError):
                versions[f"library {name}"] = metadata.version(name)
    return versions


def entry(inputs: str, tool: str) -> Path:
    key = digest({"inputs": inputs, "tool": tool, "runner": _runner()})
    return folders.cache() / "claims" / f"{key}.json"


def recall(entry: Path) -> Pass | None:
    try:
        saved = json.loads(entry.read_bytes())
        moment = datetime.fromtimestamp(entry.stat().st_mtime, UTC)
        found = Pass(Outcome.from_json(saved["outcome"]), float(saved["seconds"]), moment)
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return None
    return found if found.outcome.status == "passed" else None


def remember(entry: Path, outcome: Outcome, seconds: float) -> None:
    with contextlib.suppress(OSError):  # a cache that cannot be written only costs time
        if outcome.status == "passed":
            saved = {"outcome": dataclasses.asdict(outcome), "seconds": round(seconds, 3)}
            folders.write_atomically(entry, json.dumps(saved).encode())
        elif outcome.status == "failed":
            entry.unlink(missing_ok=True)


def derived(
    content: Mapping[str, str],
    compute: Callable[[], T],
    is_final: Callable[[], bool] = lambda: True,
) -> T:
    """What `compute` gave before for this `content`, which is all that it reads. It gives JSON."""
    file = folders.cache() / "derived" / f"{digest({**content, ' runner': _runner()})}.json"
    value: T
    try:
        value = json.loads(file.read_bytes())
    except (OSError, ValueError):
        value = compute()
        with contextlib.suppress(OSError):
            if is_final():
                folders.write_atomically(file, json.dumps(value).encode())
    return value

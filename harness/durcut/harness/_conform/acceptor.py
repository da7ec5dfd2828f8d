"""Follows protocol logs with the step function that Theorem 1 is proved of, extracted from Coq."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from durcut.harness._claims.claim import ClaimError
from durcut.harness._conform.entries import Entries
from durcut.harness._conform.log import Step
from durcut.harness._engines.coq.extraction import build_program
from durcut.harness._engines.coq.project import Project, closure
from durcut.harness._tools import folders, process
from durcut.harness._tools.process import Deadline


@dataclass(frozen=True)
class Followed:
    steps: Sequence[Step]  # those that the system took
    refused: Step | None
    guards: tuple[str, ...]  # those that are false at the refused step, or the field that differs
    history: list[dict[str, Any]]  # what the system's clients saw, with numbers for all names


def _folder() -> Path:
    return folders.suite_root() / "proofs" / "coq" / "Protocol"


def sources(deadline: Deadline) -> dict[str, str]:
    """All that the acceptor is made of, for the cache."""
    folder = _folder()
    proofs = closure(Project(folder).sources([folder / "Acceptor.v"], deadline))
    driver = (folder / "accept.ml").read_text(encoding="utf-8")
    return {str(source.staged): source.text for source in proofs} | {"accept.ml": driver}


def build(deadline: Deadline) -> Path:
    """The program. Raises what `build_program` does."""
    return build_program(_folder() / "Acceptor.v", [_folder() / "accept.ml"], deadline)


def follow(
    program: Path, logs: Sequence[tuple[int, Sequence[Step]]], scratch: Path, deadline: Deadline
) -> list[Followed]:
    """Each log is its f, and its steps in one order."""
    encoded = [Entries(steps).lines for _, steps in logs]
    file = scratch / "entries"
    with file.open("w", encoding="ascii") as out:
        for (f, _), lines in zip(logs, encoded, strict=True):
            out.write(f"log {f}\n")
            out.writelines(f"{line}\n" for _, line in lines)
    finished = process.run([str(program), str(file)], deadline)
    reports = finished.output.splitlines()
    if finished.status or len(reports) != len(logs):
        last = finished.last_lines(1)[:300]
        raise ClaimError(f"the extracted acceptor ended with status {finished.status}: {last}")
    results = []
    for (_, steps), lines, report in zip(logs, encoded, map(json.loads, reports), strict=True):
        refused = None if report["followed"] == len(lines) else lines[report["followed"]][0]
        taken = steps[: steps.index(refused)] if refused else steps
        results.append(Followed(taken, refused, tuple(report["guards"]), report["history"]))
    return results

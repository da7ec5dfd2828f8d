"""The checker on real file systems' histories, which repeat values, as generated ones do not.

Each is recorded by a guest on first use, and kept under .cache/bench. The exit status is 0 if each
gets its known verdict under every model, and otherwise 2: none may be undecided.
"""

import asyncio
import json
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from measure import BenchError, Limits, measure
from prepare import CACHE
from rich import box
from rich.console import Console
from rich.table import Table

from durcut.checker import MODELS
from durcut.harness._nbd.errors import SetupError
from durcut.harness._vm import scenario_file
from durcut.harness._vm.faults import parse_fault
from durcut.harness._vm.guest import prepare
from durcut.harness._vm.run import HISTORY, run

DURCUT = Path(sys.executable).with_name("durcut")
RUNS = 3
LIMITS = Limits(30, 8 * 10**9)
CRASHES = 4


@dataclass(frozen=True)
class Recording:
    """On a plain disk with 512-byte sectors, most of which a file system rewrites unchanged."""

    scenario: str
    flushes: int  # between two crashes
    last_fault: str = "power-cut"

    @property
    def name(self) -> str:
        return f"{self.scenario}-{self.last_fault}"

    @property
    def verdict(self) -> str:
        return "consistent" if self.last_fault == "power-cut" else "violation"


RECORDINGS = [
    Recording("ext4", 400),
    Recording("xfs", 400),
    Recording("sqlite", 1000),
    Recording("postgres", 100),
    Recording("mail", 1000),
    Recording("mail", 1000, "partial-rollback"),
]


def record(recording: Recording) -> Path:
    history = CACHE / f"{recording.name}-{recording.flushes}.jsonl"
    if history.exists():
        return history
    print(f"recording {recording.name}", file=sys.stderr)
    scenario = scenario_file.load(scenario_file.bundled()[recording.scenario])
    kinds = ["power-cut"] * (CRASHES - 1) + [recording.last_fault]
    scenario = replace(
        scenario,
        disk=replace(scenario.disk, target="plain", sector=512, size=300 << 20),
        faults=tuple(parse_fault(f"{kind} at flush {recording.flushes}") for kind in kinds),
    )
    saved = prepare(scenario.machine, lambda step: print(step, file=sys.stderr))
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        outcome = asyncio.run(run(scenario, saved, 1, Path(folder)))
        if outcome.history is None or outcome.history.tested.crashes != CRASHES:
            raise BenchError(f"could not record {recording.name}: {outcome.reasons}")
        return Path(folder, HISTORY).rename(history)


def repetition(history: Path) -> tuple[int, float]:
    """How many block writes there are, and what share repeats a value that its block has had."""
    writes: Counter[tuple[int, str]] = Counter()
    with history.open() as lines:
        for event in map(json.loads, lines):
            if event.get("op") == "write":
                values = event.get("values") or [event["value"]] * event["count"]
                writes.update(enumerate(values, event["block"]))
    return writes.total(), 1 - len(writes) / writes.total()


def row(recording: Recording) -> list[str]:
    history = record(recording)
    runs = [
        measure([DURCUT, "check", history, "--model", m, "--json"], RUNS, LIMITS) for m in MODELS
    ]
    for model, measured in zip(MODELS, runs, strict=True):
        if (verdict := measured.report.get("verdict", "no answer")) != recording.verdict:
            raise BenchError(f"{recording.name} under {model}: {verdict}, not {recording.verdict}")
    writes, repeated = repetition(history)
    return [
        *(recording.name, recording.verdict, f"{runs[0].report['tested']['requests']:,}"),
        *(f"{writes:,}", f"{repeated:.0%}", f"{max(each.seconds for each in runs):.2f}"),
    ]


def main() -> None:
    table = Table("history", "verdict", box=box.MARKDOWN)
    for heading in ("requests", "block writes", "repeats", "process, s"):
        table.add_column(heading, justify="right")
    try:
        for recording in RECORDINGS:
            table.add_row(*row(recording))
    except (BenchError, SetupError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    console = Console(width=110, highlight=False)
    console.print(f"\nThe slowest of the three models; median of {RUNS}", table)


if __name__ == "__main__":
    main()

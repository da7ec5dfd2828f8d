"""Has TLC follow logs through module `TraceReplication`."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from durcut.harness._conform import reports, spec
from durcut.harness._conform.encode import Encoded, logs_module
from durcut.harness._conform.guards import Diagnosis, Guard
from durcut.harness._conform.log import Log
from durcut.harness._conform.merge import Merged, merge
from durcut.harness._conform.reports import Progress
from durcut.harness._conform.verdict import READINGS, Difference, Refusal, Verdict
from durcut.harness._engines.tlc.launch import Model
from durcut.harness._tla.config import Constant
from durcut.harness._tla.names import Names
from durcut.harness._tools.process import Deadline

TRACE = "TraceReplication"
_ROOT = "Conform"

_Reports = dict[str, list[list[Any]]]  # by kind: the position, and the rest


@dataclass(frozen=True)
class Case:
    log: Log
    readings: Collection[str] = ()


class Validator:
    def __init__(self, memory: int = 2048) -> None:
        """`memory` is TLC's heap, in MiB."""
        self._memory = memory
        self.modules = spec.modules(TRACE)
        self.config = spec.config(TRACE)

    @cached_property
    def _diagnosis(self) -> Diagnosis:
        names = Names(self.modules, TRACE, self.config)
        step = names.top("TraceStep")
        assert step
        return Diagnosis(names, step)

    def validate(
        self,
        cases: Sequence[Case],
        scratch: Path,
        deadline: Deadline,
        progress: Progress | None = None,
    ) -> list[Verdict]:
        """All logs with the same f share one run of TLC. `progress` follows the last of them."""
        runs = [_Run(case) for case in cases]
        for f in sorted({run.merged.f for run in runs}):
            if batch := [run for run in runs if run.merged.f == f and run.merged.steps]:
                self._follow(batch, scratch / f"f{f}", deadline, progress)
        return [run.verdict(self._diagnosis.guards) for run in runs]

    def _follow(
        self, runs: list["_Run"], folder: Path, deadline: Deadline, progress: Progress | None
    ) -> None:
        total = len(runs[-1].merged.steps)
        limit = reports.run(self._model(runs), folder, deadline, total, progress)
        for number, position, kind, *rest in spec.reports(reports.printed(folder)):
            runs[number - 1].reports[kind].append([position, *rest])
        for run in runs:
            if not run.reports["end"] and not run.reports["refused"]:
                run.limit = limit or "TLC stopped before the end of the log"

    def _model(self, runs: list["_Run"]) -> Model:
        root = f"---- MODULE {_ROOT} ----\nEXTENDS {TRACE}\n{self._diagnosis.definitions}\n====\n"
        files = spec.texts(self.modules) | {
            f"{_ROOT}.tla": root,
            "Logs.tla": logs_module(runs[0].merged.f, [run.encoded for run in runs]),
        }
        config = self.config.with_constant(
            Constant("FalseGuards", "", "<-", self._diagnosis.operator)
        )
        steps = sum(len(run.merged.steps) for run in runs)
        return reports.model(files, _ROOT, config, self._memory, steps)


class _Run:
    """One log on its way through TLC."""

    def __init__(self, case: Case) -> None:
        if unknown := set(case.readings) - READINGS.keys():
            raise ValueError(f"there is no reading {min(unknown)}")
        self._total = len(case.log)
        self._readings = tuple(name for name in READINGS if name in case.readings)
        self.merged: Merged = merge(case.log)
        self.encoded = Encoded(self.merged.steps, self._readings)
        self.reports: _Reports = defaultdict(list)
        self.limit = ""

    def verdict(self, guards: Sequence[Guard]) -> Verdict:
        checked = max((each[0] - 1 for kind in self.reports.values() for each in kind), default=0)
        return Verdict(
            self._readings,
            self._total,
            checked,
            Counter(step.action for step in self.merged.steps[:checked]),
            tuple(self.merged.gaps),
            tuple(self.merged.silent),
            self._refusal(guards) if self.reports["refused"] else None,
            self.limit,
        )

    def _refusal(self, guards: Sequence[Guard]) -> Refusal:
        position, path, state = self.reports["refused"][0]
        step, decode = self.merged.steps[position - 1], self.encoded.decode
        difference = None
        for _, field, value in self.reports["differs"][:1]:
            logged = step[field]
            logged = (
                sorted(logged) if field == "prior" else [*logged] if field == "copy" else logged
            )
            difference = Difference(field, logged, decode(field, value))
        tried = [set(readings) for _, readings in self.reports["accepted"]]
        switched = [r for r in READINGS if {r} ^ set(self._readings) in tried]
        return Refusal(
            step,
            () if difference else _in_the_spec([guards[number] for number in path]),
            difference,
            {"up": state[0], "seenBallot": decode("ballot", state[1])}
            | {"copy": decode("copy", state[2])}
            if state
            else {},
            tuple(reading for reading in switched if reading not in self._readings),
            tuple(reading for reading in switched if reading in self._readings),
        )


def _in_the_spec(path: list[Guard]) -> tuple[Guard, ...]:
    """Leaves out the trace module's wrappers and switches, unless the false guard is theirs."""
    return tuple(guard for guard in path if guard.module != TRACE) or tuple(path[1:])

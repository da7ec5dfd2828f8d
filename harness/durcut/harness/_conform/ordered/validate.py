"""Has TLC follow totally ordered logs through a trace spec."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from durcut.harness._claims.fields import suggestion
from durcut.harness._conform import reports, spec
from durcut.harness._conform.encode import sequence
from durcut.harness._conform.guards import Diagnosis, Guard
from durcut.harness._conform.lines import LogError, shown
from durcut.harness._conform.ordered.literals import as_logged
from durcut.harness._conform.ordered.log import OrderedLog, as_record
from durcut.harness._conform.ordered.trace_spec import DRIVER, TraceSpec
from durcut.harness._conform.reports import Progress, TlcFailed
from durcut.harness._conform.verdict import Difference, Refusal, Verdict
from durcut.harness._engines.tlc.launch import Model
from durcut.harness._tla.config import Config, Constant
from durcut.harness._tla.names import Names
from durcut.harness._tla.values import Function, Value, to_python
from durcut.harness._tools.process import Deadline

_ROOT = "DurcutConform"


class OrderedValidator:
    def __init__(self, trace: TraceSpec, memory: int = 2048) -> None:
        """`memory` is TLC's heap, in MiB."""
        self._trace, self._memory = trace, memory

    def validate(
        self,
        logs: Iterable[OrderedLog],
        readings: Collection[str],
        scratch: Path,
        deadline: Deadline,
        progress: Progress | None = None,
    ) -> list[Verdict]:
        """Logs with the same constants and readings share one run of TLC."""
        runs = [_Run(log, self._trace, readings) for log in logs]
        batches = defaultdict(list)
        for run in runs:
            if run.log.steps:
                batches[run.readings, frozenset(run.log.constants.items())].append(run)
        for number, batch in enumerate(batches.values()):
            self._follow(batch, scratch / f"batch-{number}", deadline, progress)
        return [run.verdict() for run in runs]

    def _follow(
        self, runs: list["_Run"], folder: Path, deadline: Deadline, progress: Progress | None
    ) -> None:
        config, total = self._config(runs[0]), len(runs[-1].log.steps)
        names = Names(self._trace.modules, self._trace.root, config)
        step = names.top(self._trace.step)
        assert step
        diagnosis: Diagnosis | None = Diagnosis(names, step)
        while True:
            model = self._model(runs, config, diagnosis)
            try:
                limit = reports.run(model, folder, deadline, total, progress)
                break
            except TlcFailed as failure:
                if diagnosis is None:
                    raise _placed(failure, runs, folder) from None
                # The explanation is generated from any user's spec, and may be the one at fault.
                diagnosis, folder = None, folder.with_name(f"{folder.name}-plain")
        for number, position, kind, rest in _reports(folder):
            runs[number - 1].hear(position, kind, rest)
        for run in runs:
            run.limit, run.guards = limit, diagnosis.guards if diagnosis else []

    def _config(self, run: "_Run") -> Config:
        constants = [Constant(name, "", "<-", f"Durcut_{name}") for name in self._trace.constants]
        constants += [
            each for name in run.readings for each in self._trace.readings[name].overrides
        ]
        config = self._trace.config
        for constant in constants:
            config = config.with_constant(constant)
        return config.with_sections(
            INIT=("DurcutInit",), NEXT=("DurcutNext",), CHECK_DEADLOCK=("FALSE",)
        )

    def _model(self, runs: list["_Run"], config: Config, diagnosis: Diagnosis | None) -> Model:
        trace = self._trace
        logged = ["EXTENDS Integers, Sequences, TLC"]
        logged += [f"Durcut_{name} == {runs[0].log.constants[name]}" for name in trace.constants]
        whole = sequence([sequence(run.records, logged) for run in runs], logged)
        why = diagnosis.operator if diagnosis else "<<>>"
        root = [
            f"EXTENDS {trace.root}",
            diagnosis.definitions if diagnosis else "",
            f"DurcutInit == {trace.init} /\\ DurcutStart",
            f"DurcutNext == DurcutFollow({trace.step}, {why})",
        ]
        files = spec.texts(trace.modules)
        files |= _module("DurcutLogged", [*logged, f"DurcutLogs == {whole}"]) | _module(_ROOT, root)
        return reports.model(
            files, _ROOT, config, self._memory, sum(len(r.log.steps) for r in runs)
        )


class _Run:
    """One log on its way through TLC."""

    def __init__(self, log: OrderedLog, trace: TraceSpec, readings: Collection[str]) -> None:
        self.log, self._trace = log, trace
        try:
            self.readings = trace.chosen([*log.readings, *readings])
        except ValueError as error:
            raise log.header_error(str(error)) from None
        if log.steps:
            self._require_known_names()
        self.records = [as_record(step, trace.actions[step.action]) for step in log.steps]
        self.limit = ""
        self.guards: Sequence[Guard] = ()
        self._furthest = 0
        self._reports: dict[str, Sequence[Value]] = {}  # the first of each kind, made there

    def _require_known_names(self) -> None:
        log, trace = self.log, self._trace
        for name in log.constants:
            if name not in trace.constants:
                known = ", ".join(trace.constants) or "none"
                raise log.header_error(f"the constants to set are {known}, not {shown(name)}")
        if missing := [name for name in trace.constants if name not in log.constants]:
            raise log.header_error(f"`constants` lacks {', '.join(missing)}")
        for step in log.steps:
            if step.action not in trace.actions:
                hint = suggestion(step.action, trace.actions)
                cause = f"{trace.root} has no action {shown(step.action)}{hint}"
                raise LogError(step.file, step.line, cause)

    def hear(self, position: int, kind: str, rest: Sequence[Value]) -> None:
        if position > self._furthest:
            self._furthest, self._reports = position, {}
        if position == self._furthest:
            self._reports.setdefault(kind, rest)

    def verdict(self) -> Verdict:
        steps, checked = self.log.steps, max(self._furthest - 1, 0)
        # After a limit, a state that TLC did not get to may allow the step.
        is_refused = "refused" in self._reports and not self.limit
        is_settled = is_refused or "end" in self._reports or not steps
        unchecked = {
            f"{step.action}.{name}"
            for step in steps
            for name in step.fields.keys() - self._trace.actions[step.action]
        }
        return Verdict(
            self.readings,
            len(steps),
            checked,
            Counter(step.action for step in steps[:checked]),
            tuple(self.log.gaps),
            (),
            self._refusal() if is_refused else None,
            "" if is_settled else self.limit or "TLC stopped before the end of the log",
            tuple(sorted(unchecked)),
            "" if self._trace.is_bundled else self._trace.root,
        )

    def _refusal(self) -> Refusal:
        step = self.log.steps[self._furthest - 1]
        if "differs" in self._reports:
            name, value = map(as_logged, self._reports["differs"])
            difference = Difference(str(name), step.fields.get(str(name)), value)
            return Refusal(step, (), difference, {}, (), ())
        path = [self.guards[number] for number in to_python(self._reports["refused"][0])]
        # The dispatch is left out, unless the false guard is its own.
        own = [guard for guard in path if guard.module not in (self._trace.root, DRIVER)]
        return Refusal(step, tuple(own or path[1:] or path), None, {}, (), ())


def _module(name: str, lines: Iterable[str]) -> dict[str, str]:
    return {f"{name}.tla": "\n".join([f"---- MODULE {name} ----", *lines, "====", ""])}


def _reports(folder: Path) -> Iterable[tuple[int, int, str, Sequence[Value]]]:
    """The number of a log, a position in it, the kind of report, and the rest."""
    for report in spec.printed_values(reports.printed(folder)):
        assert isinstance(report, Function)
        _, number, position, kind, *rest = (item for _, item in report.entries)
        yield to_python(number), to_python(position), to_python(kind), rest


def _placed(failure: TlcFailed, runs: Sequence[_Run], folder: Path) -> Exception:
    """An error in the middle of a log is most likely a missing field, or one of the wrong type."""
    for number, position, kind, _ in list(_reports(folder))[-1:]:
        if kind != "end":
            step = runs[number - 1].log.steps[position - 1]
            cause = f"the spec cannot evaluate this {step.action}: {_cause(str(failure))}"
            return LogError(step.file, step.line, cause)
    return failure


def _cause(report: str) -> str:
    """TLC's own words, without its preamble and its stack."""
    told = report.partition("\n")[2].partition("The error occurred when")[0]
    return " ".join(told.rpartition("Exception\n: ")[2].split())

"""Code to spec, for a protocol of the user's own: its logs, held to its trace spec."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from durcut.harness._claims.claim import Check, Claim, ClaimError, Clause, Outcome, Property
from durcut.harness._claims.fields import Fields
from durcut.harness._conform.lines import LogError, read_files
from durcut.harness._conform.ordered.log import OrderedLog, parse_ordered
from durcut.harness._conform.ordered.trace_spec import TraceSpec
from durcut.harness._conform.ordered.validate import OrderedValidator
from durcut.harness._conform.reports import TlcFailed
from durcut.harness._conform.verdict import Verdict
from durcut.harness._engines.files import file_clause
from durcut.harness._engines.shell import Command
from durcut.harness._engines.sim import keys
from durcut.harness._engines.sim.conform import CONFORMS, taken, unless_all_conform
from durcut.harness._engines.sim.sources import digests
from durcut.harness._engines.sim.system_conform import trace_clauses
from durcut.harness._engines.tlc.launch import tlc_version
from durcut.harness._tools.process import Deadline


class OwnLogs(Check):
    """Each file is one run. They are kept beside the claim, or a command writes them."""

    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim)
        if fields.has("system"):
            raise fields.error("the form `logs` takes no `system`: its `spec` says what is allowed")
        if fields.has("command") == fields.has("logs"):
            raise fields.error("the logs come from exactly one of `logs` and `command`")
        keys.read_broken(claim, fields, [CONFORMS])
        self.memory = fields.integer("memory", 2048, least=16)
        self.spec = fields.file("spec")
        self._command = Command(claim, fields) if fields.has("command") else None
        self._files = [] if self._command else fields.files("logs")
        self.repeatable = not self._command
        self._readings = fields.texts("readings")
        self._guard = fields.text("guard") if claim.named else ""
        self._idle = () if claim.named else fields.texts("idle")
        self._unchecked = () if claim.named else fields.texts("unchecked")
        self._least_steps = 1
        if not claim.named:
            at_least = fields.table("at_least")
            self._least_steps = at_least.integer("steps", 1)
            at_least.finish()

    @cached_property
    def _trace(self) -> TraceSpec:
        return TraceSpec(self.spec)

    @cached_property
    def _kept(self) -> dict[str, str]:
        return _read(self._files, self.claim.folder)

    def validate(self) -> None:
        trace = self._trace
        if problem := keys.bad_idle(self._idle, trace.actions):
            raise ClaimError(problem)
        try:
            trace.chosen(self._readings)
        except ValueError as error:
            raise ClaimError(f"`readings`: {error}") from None
        _parse(self._kept)

    def properties(self) -> list[Property]:
        return [Property(self.spec.stem, CONFORMS)]

    def inputs(self) -> Mapping[str, str] | None:
        logs = self._command.inputs() if self._command else self._kept
        if logs is None:
            return None
        settings = [self._readings, self._guard, self._idle, self._unchecked, self._least_steps]
        own = {f"logs: {name}": text for name, text in logs.items()} | {"claim": repr(settings)}
        return digests("durcut.harness._conform") | self._trace.inputs() | own

    def clauses(self) -> Mapping[str, Clause]:
        trace, folder = self._trace, self.claim.folder
        kept = {os.path.relpath(file, folder): file_clause("bounds", file) for file in self._files}
        logs = self._command.clauses() if self._command else kept
        return {**trace_clauses(trace, self._readings), **logs}

    def tool(self) -> str:
        needed = self._command.tools() if self._command else []
        return ", ".join([tlc_version(), *needed])

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        logs = _parse(self._texts(scratch, deadline))
        validator = OrderedValidator(self._trace, self.memory)
        try:
            verdicts = validator.validate(logs, self._readings, scratch, deadline)
        except (LogError, TlcFailed) as error:
            raise ClaimError(str(error)) from None
        # Few of a program's runs may meet its flaw, but each log that is kept as bad must be so.
        if self._guard and not self._command:
            for log, verdict in zip(logs, verdicts, strict=True):
                outcome = unless_all_conform([verdict], self._guard)
                if outcome and outcome.status != "passed":
                    reason = f"{log.file}: {outcome.reason}"
                    return Outcome(outcome.status, reason, counterexample=outcome.counterexample)
        return unless_all_conform(verdicts, self._guard) or self._unless_vacuous(verdicts)

    def _texts(self, scratch: Path, deadline: Deadline) -> Mapping[str, str]:
        if not self._command:
            return self._kept
        folder = scratch / "logs"
        folder.mkdir()
        finished = self._command.run(scratch, deadline, LOGS=str(folder))
        if finished.status:
            problem = f"the command exited with {finished.status}\n{finished.last_lines()}"
            raise ClaimError(problem.strip())
        # Whatever its name: a log that was passed over could hide a violation.
        files = sorted(file for file in folder.rglob("*") if file.is_file())
        if not files:
            raise ClaimError("the command wrote no log into $LOGS")
        return _read(files, folder)

    def _unless_vacuous(self, verdicts: Sequence[Verdict]) -> Outcome:
        actions, steps = taken(verdicts)
        summary = f"{steps:,} steps in {len(verdicts):,} log{'s' * (len(verdicts) != 1)}"
        unchecked = {name for each in verdicts for name in each.unchecked} - {*self._unchecked}
        if steps < self._least_steps:
            return Outcome("failed", f"vacuous: only {summary}", steps)
        if vacuous := keys.vacuity(actions, self._idle, self._trace.actions):
            unfired = keys.unfired(actions, self._idle, self._trace.actions)
            return Outcome("failed", vacuous, steps, unfired=unfired)
        if unchecked:
            reason = (
                f"vacuous: the trace spec does not read {', '.join(sorted(unchecked))}. "
                "Compare it, or list under `unchecked` what is meant not to be."
            )
            return Outcome("failed", reason, steps)
        return Outcome("passed", summary, steps)


def _read(files: Sequence[Path], folder: Path) -> dict[str, str]:
    """The texts, by names that do not depend on where the folder lies."""
    try:
        return {os.path.relpath(name, folder): text for name, text in read_files(files)}
    except LogError as error:
        raise ClaimError(str(error)) from None


def _parse(texts: Mapping[str, str]) -> list[OrderedLog]:
    try:
        return [parse_ordered(name, text) for name, text in texts.items()]
    except LogError as error:
        raise ClaimError(str(error)) from None

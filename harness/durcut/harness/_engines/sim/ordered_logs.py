"""What the claims about totally ordered logs share: a trace spec, and how its verdicts count."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from durcut.harness._claims.claim import Check, Claim, ClaimError, Clause, Outcome
from durcut.harness._claims.fields import Fields
from durcut.harness._conform.lines import LogError
from durcut.harness._conform.ordered.log import OrderedLog
from durcut.harness._conform.ordered.trace_spec import TraceSpec
from durcut.harness._conform.ordered.validate import OrderedValidator
from durcut.harness._conform.reports import TlcFailed
from durcut.harness._conform.verdict import Verdict
from durcut.harness._engines import tla_clauses
from durcut.harness._engines.sim import keys
from durcut.harness._engines.sim.conform import CONFORMS, taken, unless_all_conform
from durcut.harness._tools.process import Deadline


class OrderedLogs(Check):
    def __init__(self, claim: Claim, fields: Fields, trace_spec: Path) -> None:
        super().__init__(claim)
        keys.read_broken(claim, fields, [CONFORMS])
        self.memory = fields.integer("memory", 2048, least=16)
        self._file = trace_spec
        self._readings = fields.texts("readings")
        self._guard = fields.text("guard") if claim.named else ""
        self._idle = () if claim.named else fields.texts("idle")
        self._unchecked = () if claim.named else fields.texts("unchecked")
        at_least = fields.table("at_least")
        self._least_steps = at_least.integer("steps", 1)
        at_least.finish()

    @cached_property
    def _trace(self) -> TraceSpec:
        return TraceSpec(self._file)

    @property
    def _settings(self) -> str:
        return repr([self._readings, self._guard, self._idle, self._unchecked, self._least_steps])

    def validate(self) -> None:
        trace = self._trace
        if problem := keys.bad_idle(self._idle, trace.actions):
            raise ClaimError(problem)
        try:
            trace.chosen(self._readings)
        except ValueError as error:
            raise ClaimError(f"`readings`: {error}") from None

    def clauses(self) -> Mapping[str, Clause]:
        trace = self._trace
        config = trace.config
        for name, reading in trace.readings.items():
            for override in reading.overrides if name in self._readings else ():
                config = config.with_constant(override)
        return tla_clauses.of_trace_spec(trace.modules, trace.root, config)

    def _follow(
        self, logs: Iterable[OrderedLog], scratch: Path, deadline: Deadline
    ) -> list[Verdict]:
        validator = OrderedValidator(self._trace, self.memory)
        try:
            return validator.validate(logs, self._readings, scratch, deadline)
        except (LogError, TlcFailed) as error:
            raise ClaimError(str(error)) from None

    def _judge(self, verdicts: Sequence[Verdict]) -> Outcome:
        if outcome := unless_all_conform(verdicts, self._guard):
            return outcome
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

"""Code to spec, for a system under the shared simulator."""

import platform
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from durcut.harness._claims.claim import Check, Claim, ClaimError, Clause, Outcome, Property
from durcut.harness._claims.fields import Fields
from durcut.harness._conform.lines import LogError
from durcut.harness._conform.ordered.log import OrderedLog, parse_ordered
from durcut.harness._conform.ordered.trace_spec import TraceSpec, bundled
from durcut.harness._conform.ordered.validate import OrderedValidator
from durcut.harness._conform.reports import TlcFailed
from durcut.harness._engines import tla_clauses
from durcut.harness._engines.sim import keys
from durcut.harness._engines.sim.conform import CONFORMS, taken, unless_all_conform
from durcut.harness._engines.tlc.launch import tlc_version
from durcut.harness._tools.process import Deadline
from durcut.model._sim.trial import EXCEPTION


class SystemLogs(Check):
    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim)
        keys.read_broken(claim, fields, [CONFORMS])
        self.memory = fields.integer("memory", 2048, least=16)
        self._runs = keys.Runs.read(fields)
        self._file = fields.file("spec") if fields.has("spec") else bundled(self._runs.system)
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

    def validate(self) -> None:
        trace = self._trace
        if problem := keys.bad_idle(self._idle, trace.actions):
            raise ClaimError(problem)
        try:
            trace.chosen(self._readings)
        except ValueError as error:
            raise ClaimError(f"`readings`: {error}") from None

    def properties(self) -> list[Property]:
        return [Property(f"conform of {self._runs.system}", CONFORMS)]

    def inputs(self) -> Mapping[str, str]:
        settings = [self._readings, self._guard, self._idle, self._unchecked, self._least_steps]
        own = {"conform": f"{self._runs} {settings}"}
        return keys.code(self._runs.system) | self._trace.inputs() | own

    def clauses(self) -> Mapping[str, Clause]:
        return trace_clauses(self._trace, self._readings)

    def tool(self) -> str:
        return f"{tlc_version()}, Python {platform.python_version()}"

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        validator = OrderedValidator(self._trace, self.memory)
        try:
            verdicts = validator.validate(self._logs(deadline), self._readings, scratch, deadline)
        except (LogError, TlcFailed) as error:
            raise ClaimError(str(error)) from None
        if outcome := unless_all_conform(verdicts, self._guard):
            return outcome
        actions, steps = taken(verdicts)
        summary = f"{steps:,} steps in {len(verdicts):,} logs"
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

    def _logs(self, deadline: Deadline) -> Iterator[OrderedLog]:
        for seed in self._runs.seeds:
            keys.keep(deadline)
            run = self._runs.trial.simulate(seed)
            # A core that is wrong on purpose may well go on to raise, after the step that counts.
            if EXCEPTION in run.failures and not self._guard:
                raise ClaimError(f"seed {seed} raises {run.failures[EXCEPTION]}")
            log = parse_ordered(f"seed {seed}", run.protocol_log)
            if log.steps:  # a seed may draw no step at all
                yield log


def trace_clauses(trace: TraceSpec, readings: Collection[str]) -> dict[str, Clause]:
    config = trace.config
    for name, reading in trace.readings.items():
        for override in reading.overrides if name in readings else ():
            config = config.with_constant(override)
    return tla_clauses.of_trace_spec(trace.modules, trace.root, config)

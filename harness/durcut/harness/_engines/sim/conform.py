"""Code to spec: a claim that protocol logs are behaviours of the spec."""

import platform
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from durcut.harness._claims.claim import Check, Claim, ClaimError, Clause, Outcome, Property
from durcut.harness._claims.fields import Fields
from durcut.harness._conform import spec, story
from durcut.harness._conform.lines import LogError
from durcut.harness._conform.log import parse_log, read_log
from durcut.harness._conform.reports import TlcFailed
from durcut.harness._conform.validate import TRACE, Case, Validator
from durcut.harness._conform.verdict import READINGS, Verdict
from durcut.harness._engines import tla_clauses
from durcut.harness._engines.shell import Command
from durcut.harness._engines.sim import keys
from durcut.harness._engines.tlc.launch import tlc_version
from durcut.harness._tools.process import Deadline
from durcut.model._rollbaccine.sim import Run

CONFORMS = "Conforms"


class _ConformCheck(Check):
    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim)
        keys.read_broken(claim, fields, [CONFORMS])
        self.memory = fields.integer("memory", 2048, least=16)
        self._readings = fields.texts("readings")
        if unknown := [name for name in self._readings if name not in READINGS]:
            raise fields.error(f"`readings`: {unknown[0]} is none of {', '.join(READINGS)}")
        self._guard = fields.text("guard") if claim.named else ""
        self._coverage = keys.Coverage.read(claim, fields)

    @cached_property
    def _validator(self) -> Validator:
        return Validator(self.memory)

    @abstractmethod
    def _cases(self, scratch: Path, deadline: Deadline) -> list[Case]: ...

    def properties(self) -> list[Property]:
        return [Property("conform", CONFORMS)]

    def _inputs_beside(self, logs: str) -> dict[str, str]:
        settings = [self._readings, self._guard, self._coverage]
        own = {"conform": f"{logs} {settings}", "config": str(self._validator.config)}
        return keys.code() | spec.texts(self._validator.modules) | own

    def clauses(self) -> Mapping[str, Clause]:
        return tla_clauses.of_trace_spec(self._validator.modules, TRACE, self._validator.config)

    def tool(self) -> str:
        return f"{tlc_version()}, Python {platform.python_version()}"

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        try:
            verdicts = self._validator.validate(self._cases(scratch, deadline), scratch, deadline)
        except (LogError, TlcFailed) as error:
            raise ClaimError(str(error)) from None
        return unless_all_conform(verdicts, self._guard) or self._coverage.outcome(*taken(verdicts))


class SimulatedLogs(_ConformCheck):
    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim, fields)
        self._runs = keys.Runs.read(fields)

    def inputs(self) -> Mapping[str, str]:
        return self._inputs_beside(str(self._runs))

    def _cases(self, scratch: Path, deadline: Deadline) -> list[Case]:
        cases = []
        for seed in self._runs.seeds:
            keys.keep(deadline)
            run = self._runs.trial.simulate(seed)
            assert isinstance(run, Run)
            local = () if run.setup.settings.fenced_reads else ("R4",)
            log = parse_log([(f"seed {seed}", run.protocol_log)])
            cases.append(Case(log, {*self._readings, *local}))
        return cases


class CommandLogs(_ConformCheck):
    repeatable = False

    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim, fields)
        self._command = Command(claim, fields)

    def tool(self) -> str:
        needed = self._command.tools()
        return ", ".join([super().tool(), *needed])

    def inputs(self) -> Mapping[str, str] | None:
        declared = self._command.inputs()
        return declared and declared | self._inputs_beside("a command")

    def clauses(self) -> Mapping[str, Clause]:
        return {**super().clauses(), **self._command.clauses()}

    def _cases(self, scratch: Path, deadline: Deadline) -> list[Case]:
        logs = scratch / "logs"
        logs.mkdir()
        finished = self._command.run(scratch, deadline, LOGS=str(logs))
        if finished.status:
            problem = f"the command exited with {finished.status}\n{finished.last_lines()}"
            raise ClaimError(problem.strip())
        return [Case(read_log([logs]), self._readings)]


def taken(verdicts: Sequence[Verdict]) -> tuple[Counter[str], int]:
    """The steps that were allowed: by action, and in all."""
    actions = sum((Counter(verdict.actions) for verdict in verdicts), Counter[str]())
    return actions, actions.total()


def unless_all_conform(verdicts: Sequence[Verdict], guard: str) -> Outcome | None:
    """None if all conform and should. `guard` is the one that must refuse a step, if any must."""
    refused = [verdict for verdict in verdicts if verdict.refusal]
    wanted = [each for each in refused if each.refusal and guard in each.refusal.names]
    _, steps = taken(verdicts)
    if wanted:
        return Outcome("passed", f"{guard} is false", steps, None, (), _told(wanted))
    if refused:
        reason = "a step is refused" + f", but not by {guard}" * bool(guard)
        return Outcome("failed", reason, steps, counterexample=_told(refused))
    if doubtful := [verdict for verdict in verdicts if verdict.name != "conforms"]:
        return Outcome("undecided", "\n".join(_told(doubtful)), steps)
    if guard:
        return Outcome("failed", f"expected {guard} to be false, but all conforms", steps)
    return None


def _told(verdicts: list[Verdict]) -> list[str]:
    return story.tell(verdicts[0])

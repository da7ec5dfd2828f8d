"""Code to proof: a claim that the simulator's logs are runs of the system that Coq has proved."""

import platform
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from durcut.harness._claims.claim import Check, Claim, ClaimError, Outcome, Property
from durcut.harness._claims.fields import Fields
from durcut.harness._conform import acceptor
from durcut.harness._conform.lines import LogError
from durcut.harness._conform.log import parse_log
from durcut.harness._conform.merge import Merged, merge
from durcut.harness._engines.coq.build import CompileError, OutOfMemory
from durcut.harness._engines.sim import keys
from durcut.harness._tools.process import Deadline, OutOfTime
from durcut.harness._tools.programs import COQ, OCAML, ToolMissing

ACCEPTED = "Accepted"


class ExtractedCheck(Check):
    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim)
        keys.read_broken(claim, fields, [ACCEPTED])
        self._runs = keys.Runs.read(fields)
        self._guard = fields.text("guard") if claim.named else ""
        self._coverage = keys.Coverage.read(claim, fields)

    def properties(self) -> list[Property]:
        return [Property("extracted", ACCEPTED)]

    def tool(self) -> str:
        return f"Coq {COQ.version()}, OCaml {OCAML.version()}, Python {platform.python_version()}"

    def inputs(self) -> Mapping[str, str] | None:
        try:
            sources = acceptor.sources(Deadline(60))
        except ToolMissing:
            return None
        return keys.code() | sources | {"extracted": f"{self._runs} {self._guard} {self._coverage}"}

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        try:
            program = acceptor.build(deadline)
            logs = [self._log(seed, deadline) for seed in self._runs.seeds]
        except (CompileError, LogError) as error:
            raise ClaimError(str(error)) from None
        except OutOfMemory as error:
            return Outcome("undecided", str(error))
        results = acceptor.follow(program, [(log.f, log.steps) for log in logs], scratch, deadline)
        actions = Counter(step.action for result in results for step in result.steps)
        steps = actions.total()
        refused = [result for result in results if result.refused]
        if wanted := [result for result in refused if self._guard in result.guards]:
            return Outcome("passed", f"{self._guard} is false", steps, None, (), _told(wanted[0]))
        if refused:
            reason = "a step is refused" + f", but not by {self._guard}" * bool(self._guard)
            return Outcome("failed", reason, steps, counterexample=_told(refused[0]))
        if gaps := [gap for log in logs for gap in log.gaps]:
            return Outcome("undecided", f"{gaps[0].file or 'a run'}: {gaps[0].summary}", steps)
        if self._guard:
            return Outcome(
                "failed", f"expected {self._guard} to be false, but all is accepted", steps
            )
        return self._coverage.outcome(actions, steps)

    def _log(self, seed: int, deadline: Deadline) -> Merged:
        if not deadline.remaining():
            raise OutOfTime
        run = self._runs.trial.simulate(seed)
        return merge(parse_log([(f"seed {seed}", run.protocol_log)]))


def _told(result: acceptor.Followed) -> list[str]:
    step = result.refused
    assert step
    return [
        f"{step.file}, line {step.line}: after {len(result.steps):,} steps, "
        f"{step.node}'s {step.action} is refused by {' and '.join(result.guards)}",
        f"  {step.text}",
    ]

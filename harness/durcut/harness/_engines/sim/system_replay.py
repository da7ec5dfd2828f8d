"""Spec to code, for a system under the shared simulator: TLC's counterexample, on two cores."""

import platform
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from durcut.harness._claims.claim import Claim, ClaimError, Clause, Outcome, Property, Status
from durcut.harness._claims.fields import Fields
from durcut.harness._engines.sim import keys
from durcut.harness._engines.tla_check import TlaCheck
from durcut.harness._engines.tlc.judge import judge
from durcut.harness._engines.tlc.launch import Model, launch, tlc_version
from durcut.harness._engines.tlc.replay import Narrator, arguments_of, main_site, states_of
from durcut.harness._tla.actions import find_sites
from durcut.harness._tla.values import State, to_python
from durcut.harness._tools.process import Deadline
from durcut.model._sim import Run, SpecStep
from durcut.model._sim.system import SystemTrial
from durcut.model._sim.trial import EXCEPTION, UNDECIDED


class SystemReplay(TlaCheck):
    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim, fields, needs_config=True)
        if claim.expect != "refuted":
            raise fields.error('a replay of a counterexample has `expect = "refuted"`')
        self._system = keys.read_system(fields)
        self._broken = keys.read_trial(fields)
        shared = {**self._broken.fixed, **self._broken.core.settings}
        self._repaired = keys.read_trial(fields, "repaired_", shared)
        self._must_break = keys.read_broken(claim, fields, self._broken.properties)
        self._refuted = fields.text("counterexample")

    @cached_property
    def _model(self) -> Model:
        return Model(self.texts, self.spec.stem, self.checking_only(self._refuted), self.memory)

    def validate(self) -> None:
        super().validate()
        self.require_listed(self._refuted)

    def properties(self) -> list[Property]:
        return [Property(f"replay of {self._system}", self._must_break)]

    def inputs(self) -> Mapping[str, str]:
        settings = [self._broken.options(), self._repaired.options(), self._must_break]
        own = {"replay": f"{self.spec.stem} {settings}", "config": str(self._model.config)}
        return keys.code(self._system) | self.texts | own

    def clauses(self) -> Mapping[str, Clause]:
        return self.clauses_under(self._model.config)

    def tool(self) -> str:
        return f"{tlc_version()}, Python {platform.python_version()}"

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        found = judge(launch(self._model, scratch / "search", deadline), self._model, self._refuted)
        if found.status != "passed":
            return Outcome(found.status, found.reason)
        states = states_of(found.counterexample)
        steps = list(self._steps(states, scratch / "steps", deadline))
        status, reason, story = self.judge(steps)
        return Outcome(status, reason, found.states, len(states), found.warnings, story)

    def _steps(
        self, states: Sequence[State], folder: Path, deadline: Deadline
    ) -> Iterator[SpecStep]:
        sites = find_sites(self.names, self.config)
        replayed = Narrator(self._model, self.modules, sites, {}).replay(states, folder, deadline)
        keys.keep(deadline)
        for number in range(1, len(states)):
            if not (fired := replayed.get(number)):
                raise ClaimError(f"no named action explains step {number} of the counterexample")
            main = main_site(fired)
            around = {name: value for _, bound in fired for name, value in bound.items()}
            yield SpecStep(
                main.action,
                _plain(around | arguments_of(main, fired)),
                _plain(states[number - 1]),
                _plain(states[number]),
                tuple(dict.fromkeys(site.action for site, _ in fired)),
            )

    def judge(self, steps: Sequence[SpecStep]) -> tuple[Status, str, list[str]]:
        name = self._must_break
        broken, repaired = _play(self._broken, steps), _play(self._repaired, steps)
        for run in (broken, repaired):
            for trouble in (EXCEPTION, UNDECIDED):
                if trouble in run.failures:
                    reason = f"the {run.core.name} core's run could not be judged"
                    status: Status = "failed" if trouble == EXCEPTION else "undecided"
                    return status, reason, [*run.tell(trouble), *_listed(run.schedule)]
        # A broken property says nothing of the spec's behaviour once the core has left that.
        if broken.refusal:
            return "failed", f"the {broken.core.name} core {_followed(broken)}", _listed(steps)
        if name not in broken.failures:
            return "failed", f"{name} was expected to break, but it holds", _listed(steps)
        if name in _play(self._broken, []).failures:
            return "failed", f"vacuous: {name} breaks without the counterexample", broken.tell(name)
        for failure in repaired.failures:
            return "failed", f"{failure} breaks on the repaired side", repaired.tell(failure)
        ending = f"The repaired side {_followed(repaired)}, and breaks nothing."
        return "passed", f"{name} breaks", [*broken.tell(name), ending]


def _plain(values: State) -> dict[str, Any]:
    return {name: to_python(value) for name, value in values.items()}


def _play(trial: SystemTrial, steps: Sequence[SpecStep]) -> Run:
    return Run(trial.system, trial.core.name, trial.fixed).play(steps)


def _followed(run: Run) -> str:
    if not run.refusal:
        return "follows every step"
    step = f"step {len(run.schedule)}, {run.schedule[-1].action}"
    return f"refuses the counterexample's {step} ({run.refusal.rstrip('.')})"


def _listed(steps: Sequence[SpecStep]) -> list[str]:
    lines = ["The counterexample's steps:"]
    for number, step in enumerate(steps, 1):
        arguments = ", ".join(f"{name} = {value!r}" for name, value in step.arguments.items())
        lines.append(f"{number:3}. {step.action}({arguments})")
    return lines

"""A claim about what one attack does to some designs: the cells of the attack table."""

import platform
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from durcut.harness._claims.claim import Check, Claim, Outcome, Property
from durcut.harness._claims.fields import Fields
from durcut.harness._engines.sim import keys
from durcut.harness._engines.sim.sources import digests
from durcut.harness._tools.process import Deadline, OutOfTime
from durcut.model._attacks.attacks import ATTACKS
from durcut.model._attacks.cell import Cell, attack
from durcut.model._attacks.judge import BREACHES, OUTCOMES, NoVerdict, Verdict
from durcut.model._attacks.subjects import DESIGNS


class AttackCheck(Check):
    usual_seconds = 0.5

    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim)
        self.attack = fields.choice("attack", ATTACKS)
        self.designs = fields.texts("designs")
        if not self.designs or not {*self.designs} <= DESIGNS.keys():
            raise fields.error(f"`designs` must list some of {', '.join(DESIGNS)}")
        outcome = fields.choice("outcome", OUTCOMES)
        if not {*claim.named} <= {*BREACHES}:
            raise fields.error(f"`property` must be among {', '.join(BREACHES)}")
        if claim.expect == "holds" and claim.named:
            raise fields.error("a claim that holds checks every property, so it names none")
        if (outcome == "undetected") != bool({*claim.named} - {"NoFalseAlarm"}):
            raise fields.error(
                "`outcome` is undetected if, and only if, the claim refutes "
                "PromisesKept or AnswersKept"
            )
        self._expected = _describe(outcome, claim.named)

    def properties(self) -> list[Property]:
        return [Property("attack", name) for name in self.claim.named or BREACHES]

    def inputs(self) -> Mapping[str, str]:
        settings = f"{self.attack} {self.designs} {self._expected}"
        return digests("durcut.model._attacks") | {"attack": settings}

    def tool(self) -> str:
        return f"Python {platform.python_version()}"

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        return self.settle(
            lambda design: attack(DESIGNS[design], self.attack, lambda: keys.keep(deadline))
        )

    def settle(self, cell_of: Callable[[str], Cell]) -> Outcome:
        summaries, story = [], None
        for design in self.designs:
            try:
                cell = cell_of(design)
            except NoVerdict as error:
                return Outcome("failed", f"{design}: {error}")
            except OutOfTime:
                raise
            except Exception as error:  # a model that falls over has detected nothing
                return Outcome("failed", f"{design} raised {error!r}")
            found = _describe(cell.worst.outcome, cell.breaches)
            if found != self._expected:
                reason = f"{design}: {found}, not {self._expected}"
                return Outcome("failed", reason, counterexample=_story(cell.worst))
            summaries.append(f"{design}: {cell.summary}")
            story = story or (_story(cell.worst) if cell.breaches else None)
        return Outcome("passed", "; ".join(summaries), counterexample=story)


def _describe(outcome: str, broken: Iterable[str]) -> str:
    names = " and ".join(sorted(broken))
    return f"{outcome}, against {names}" if names else outcome


def _story(run: Verdict) -> list[str]:
    steps = [f"{number:2}. {event}" for number, event in enumerate(run.events, 1)]
    return [*steps, f"{run.breach} breaks: {run.evidence}."] if run.breach else steps

"""A claim about what one attack does to some designs: the cells of the attack table."""

import platform
from collections.abc import Callable, Mapping
from pathlib import Path

from durcut.harness._claims.claim import Check, Claim, Outcome, Property
from durcut.harness._claims.fields import Fields
from durcut.harness._engines.sim import keys
from durcut.harness._engines.sim.sources import digests
from durcut.harness._tools.process import Deadline, OutOfTime
from durcut.model._attacks.attacks import ATTACKS
from durcut.model._attacks.cell import Cell, attack
from durcut.model._attacks.judge import OUTCOMES, NoVerdict
from durcut.model._attacks.subjects import DESIGNS

PROPERTIES = ("PromisesKept", "AnswersKept")


class AttackCheck(Check):
    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim)
        self.attack = fields.choice("attack", ATTACKS)
        self.designs = fields.texts("designs")
        if not self.designs or not {*self.designs} <= DESIGNS.keys():
            raise fields.error(f"`designs` must list some of {', '.join(DESIGNS)}")
        outcome = fields.choice("outcome", OUTCOMES)
        must_break = keys.read_broken(claim, fields, PROPERTIES)
        if bool(must_break) != (outcome == "undetected"):
            raise fields.error("a claim is refuted if, and only if, its `outcome` is undetected")
        self._expected = _describe(outcome, must_break)

    def properties(self) -> list[Property]:
        return [Property("attack", name) for name in self.claim.named or PROPERTIES]

    def inputs(self) -> Mapping[str, str]:
        settings = f"{self.attack} {self.designs} {self._expected}"
        return digests("durcut.model._attacks") | {"attack": settings}

    def tool(self) -> str:
        return f"Python {platform.python_version()}"

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        def keep_time() -> None:
            if not deadline.remaining():
                raise OutOfTime

        return self.settle(lambda design: attack(DESIGNS[design], self.attack, keep_time))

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
            worst = cell.worst
            broken = "" if worst.outcome != "undetected" else PROPERTIES[not worst.breaks_promise]
            found = _describe(worst.outcome, broken)
            if found != self._expected:
                reason = f"{design}: {found}, not {self._expected}"
                return Outcome("failed", reason, counterexample=_story(cell, broken))
            summaries.append(f"{design}: {cell.summary}")
            story = story or (_story(cell, broken) if broken else None)
        return Outcome("passed", "; ".join(summaries), counterexample=story)


def _describe(outcome: str, broken: str) -> str:
    return f"{outcome}, against {broken}" if broken else outcome


def _story(cell: Cell, broken: str) -> list[str]:
    steps = [f"{number:2}. {event}" for number, event in enumerate(cell.worst.events, 1)]
    return [*steps, f"{broken} breaks: {cell.worst.evidence}."] if broken else steps

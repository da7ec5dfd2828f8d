"""The Coq file that holds a theorem to its claim.

It reads the pinned statement while only the pinned definitions are loaded, and loads the proof
afterwards. So no definition, notation or coercion in the proof's files can change what it says.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from durcut.harness._tools.process import Finished

MODULE = "DurcutAudit"

_CLOSED = "Closed under the global context"

# `concludes`: the property is in what remains of the goal after its premises.
# `denies`: the goal, or a conjunct of it under existentials, negates something that concludes so.
_TACTICS = """\
Ltac durcut_concludes p := intros; lazymatch goal with |- context [p] => idtac end.
Ltac durcut_denies p :=
  cbv beta zeta;
  lazymatch goal with
  | |- Coq.Init.Logic.ex _ => eexists; durcut_denies p
  | |- Coq.Init.Logic.and ?A ?B =>
      first [ assert A; [ durcut_denies p | ] | assert B; [ durcut_denies p | ] ]
  | |- Coq.Init.Logic.not ?A =>
      assert A;
      [ intros; lazymatch goal with |- Coq.Init.Logic.not _ => fail | _ => durcut_concludes p end
      | ]
  end."""


@dataclass(frozen=True)
class _Step:
    text: str
    failure: str
    quotes_coq: bool = True


class Audit:
    def __init__(
        self,
        imports: Sequence[str],
        statement: str,
        properties: Sequence[str],
        refuted: bool,
        module: str,
        theorem: str,
    ) -> None:
        self._theorem = theorem
        self._steps = [
            _Step(_TACTICS, "this version of Coq is not supported"),
            *(_Step(f"Require Import {name}.", f"cannot import {name}") for name in imports),
            _Step(
                f"Definition durcut_statement : Prop := (\n{statement}\n).",
                "`type` is no proposition, given only `definitions` and `imports`",
            ),
            *(step for name in properties for step in _shape(name, refuted)),
            _Step(f"Require {module}.", f"cannot load {module}"),
            _Step(f"Check @{module}.{theorem}.", f"{module} has no {theorem}", quotes_coq=False),
            _Step(
                f"Definition durcut_proof := (@{module}.{theorem} : {MODULE}.durcut_statement).",
                f"{theorem} does not prove the pinned `type`",
            ),
            _Step(
                f'Redirect "assumptions" Print Assumptions {MODULE}.durcut_proof.',
                f"cannot list the assumptions of {theorem}",
            ),
        ]

    def __str__(self) -> str:
        return "".join(f"{step.text}\n" for step in self._steps)

    def objection(self, finished: Finished, folder: Path) -> str | None:
        """Why Coq's run on this file, in `folder`, does not establish the claim."""
        if finished.status:
            return self._explain(finished)
        return unclosed(self._theorem, folder)

    def _explain(self, finished: Finished) -> str:
        if error := re.search(r'^File ".*", line (\d+).*\nError:((?s:.*))', finished.output, re.M):
            line = int(error[1])
            for step in self._steps:
                line -= step.text.count("\n") + 1
                if line <= 0:
                    return step.failure + (f":\n{error[2].strip()}" if step.quotes_coq else "")
        return f"coqc ended with status {finished.status}:\n{finished.last_lines()}"


def unclosed(theorem: str, folder: Path) -> str | None:
    """An objection, unless `Redirect "assumptions" Print Assumptions`, run there, found none."""
    listing = folder / "assumptions.out"
    assumptions = listing.read_text(encoding="utf-8").strip() if listing.exists() else ""
    if assumptions == _CLOSED:
        return None
    found = assumptions or "its assumptions are not listed"
    return f"{theorem} is not closed under the global context:\n{found}"


def _shape(name: str, refuted: bool) -> list[_Step]:
    tactic, failure = (
        ("durcut_denies", f"`type` is no counterexample to {name}: it must assert `~ {name} ...`")
        if refuted
        else ("durcut_concludes", f"the conclusion of `type` does not mention {name}")
    )
    goal = "Goal durcut_statement. cbv delta [durcut_statement]."
    return [
        _Step(f"Check @{name}.", f"`definitions` and `imports` define no {name}", quotes_coq=False),
        _Step(f"{goal} {tactic} (@{name}). Abort.", failure, quotes_coq=False),
    ]

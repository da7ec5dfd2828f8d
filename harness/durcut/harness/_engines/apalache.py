"""A claim that Apalache checks: an inductive invariant, or all behaviours up to a length."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from durcut.harness._claims.claim import Claim, Clause, Outcome, Property
from durcut.harness._claims.fields import Fields
from durcut.harness._engines.tla_check import TlaCheck, stage
from durcut.harness._tla import story
from durcut.harness._tla.config import Config, Constant
from durcut.harness._tla.values import Atom, Function, Set, Value, sequence, string
from durcut.harness._tools import process
from durcut.harness._tools.process import Deadline
from durcut.harness._tools.programs import APALACHE

_COUNTEREXAMPLE = 12
_OVERRIDES = "DurcutOverrides"
_TUNING = "--tuning-options="
_ALLOWED_OPTIONS = ("--smt-encoding=", "--smt-solver=", _TUNING)


@dataclass(frozen=True)
class _Obligation:
    formula: str
    init: str
    invariant: str
    length: int
    tuning: tuple[str, ...] = ()


class ApalacheCheck(TlaCheck):
    recorded = True

    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim, fields, needs_config=False)
        if not claim.named:
            raise fields.error("`property` is missing")
        if fields.has("inductive") == fields.has("length"):
            raise fields.error("an apalache claim has exactly one of `inductive` and `length`")
        self._next = fields.text("next", "Next")
        self._cinit = fields.text("cinit", "")
        self._options = fields.texts("options")
        for option in self._options:
            # A filter would leave steps or invariants unchecked.
            if not option.startswith(_ALLOWED_OPTIONS) or "Filter" in option:
                allowed = ", ".join(_ALLOWED_OPTIONS)
                raise fields.error(f"`options` may only be {allowed} with no filter: {option}")
        self._obligations = _obligations(claim, fields, self._next)

    def properties(self) -> list[Property]:
        names = dict.fromkeys(obligation.invariant for obligation in self._obligations)
        return [self.property_named(name) for name in names]

    @cached_property
    def _operator_overrides(self) -> dict[Constant, str]:
        """Apalache takes a replacement with parameters only as a definition named OVERRIDE_."""
        definitions = {}
        for constant in self.config.constants:
            replacement = self.names.top(constant.value) if constant.operator == "<-" else None
            parameters = replacement.node.children_by_field_name("parameter") if replacement else []
            if arity := sum(parameter.is_named for parameter in parameters):
                listed = ", ".join(f"durcut_{number}" for number in range(arity))
                definitions[constant] = (
                    f"OVERRIDE_{constant.name}({listed}) == {constant.value}({listed})"
                )
        return definitions

    @property
    def _root(self) -> str:
        return f"{_OVERRIDES}.tla" if self._operator_overrides else self.spec.name

    @property
    def texts(self) -> dict[str, str]:
        if not self._operator_overrides:
            return super().texts
        lines = [f"---- MODULE {_OVERRIDES} ----", f"EXTENDS {self.spec.stem}"]
        lines += [*self._operator_overrides.values(), "====", ""]
        return super().texts | {self._root: "\n".join(lines)}

    def _config(self, obligation: _Obligation) -> str:
        plain = (each for each in self.config.constants if each not in self._operator_overrides)
        return str(Config(tuple(plain)).with_sections(INIT=(obligation.init,), NEXT=(self._next,)))

    def _arguments(self, obligation: _Obligation) -> list[str]:
        tuning = [each.removeprefix(_TUNING) for each in self._options if each.startswith(_TUNING)]
        tuning += obligation.tuning
        return [
            *(each for each in self._options if not each.startswith(_TUNING)),
            *([_TUNING + ":".join(tuning)] if tuning else []),
            "--config=obligation.cfg",
            f"--inv={obligation.invariant}",
            f"--length={obligation.length}",
            "--no-deadlock",  # a deadlock would give the same status as a counterexample
            *([f"--cinit={self._cinit}"] if self._cinit else []),
            self._root,
        ]

    def inputs(self) -> Mapping[str, str]:
        runs = [self._config(each) + " ".join(self._arguments(each)) for each in self._obligations]
        return {**self.texts, "runs": "\n".join(runs), "expect": self.claim.expect}

    def clauses(self) -> Mapping[str, Clause]:
        runs = self._obligations
        config = Config(self.config.constants).with_sections(
            INVARIANT=tuple(each.invariant for each in runs),
            INIT=tuple(each.init for each in runs),
            NEXT=(self._next,),
        )
        bounds = self.clauses_under(config.with_sections(CONSTRAINT=(self._cinit,)))
        definitions = {name: each for name, each in bounds.items() if each.is_definition}
        return self.clauses_under(config) | definitions

    def tool(self) -> str:
        return f"Apalache {APALACHE.version()}"

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        refuted = self.claim.expect == "refuted"
        for number, obligation in enumerate(self._obligations):
            folder = scratch / str(number)
            stage(self.texts | {"obligation.cfg": self._config(obligation)}, folder)
            command = [APALACHE.path(), "check", "--run-dir=run", *self._arguments(obligation)]
            limits = {"JVM_ARGS": f"-Xmx{self.memory}m", "TMPDIR": str(folder)}
            finished = process.run(command, deadline, folder, limits)
            verdict = re.search(r"The outcome is: (\w+)", finished.output)
            answer = finished.status, verdict and verdict[1]
            if answer == (_COUNTEREXAMPLE, "Error"):
                reason = f"{obligation.formula} is false"
                trace = _read_trace(folder / "run")
                return Outcome("passed" if refuted else "failed", reason, counterexample=trace)
            if answer != (0, "NoError"):
                return self._trouble(obligation, finished, answer[1])
        formulas = ", ".join(obligation.formula for obligation in self._obligations)
        if refuted:
            return Outcome("failed", f"{formulas} was expected to be false, but it holds")
        return Outcome("passed", formulas)

    def _trouble(
        self, obligation: _Obligation, finished: process.Finished, verdict: str | None
    ) -> Outcome:
        if re.search(r"OutOfMemoryError|Ran out of heap memory", finished.output):
            return Outcome("undecided", f"out of memory at {self.memory} MiB: raise `memory`")
        if verdict == "SmtTimeout":
            return Outcome("undecided", f"the solver gave up on {obligation.formula}")
        if verdict == "ExecutionsTooShort":
            steps = f"no behaviour from {obligation.init} has length {obligation.length}"
            return Outcome("failed", f"vacuous: {steps}")
        report = re.sub(r" +[IWE]@[\d:.]+$", "", finished.last_lines(), flags=re.M)
        return Outcome("failed", f"Apalache stopped with status {finished.status}:\n{report}")

    def tell(self, counterexample: Any, scratch: Path, deadline: Deadline) -> list[str]:
        states = [
            {name: _value(value) for name, value in state.items()} for state in counterexample
        ]
        # A step of an induction starts anywhere, so its start is half of the story.
        return story.tell(states, [story.Step(self._next)] * (len(states) - 1), show_start=True)


def _obligations(claim: Claim, fields: Fields, step: str) -> list[_Obligation]:
    (goal,) = claim.named
    init = fields.text("init", "Init")
    if fields.has("length"):
        length = fields.integer("length", least=0)
        return [_Obligation(f"{goal} for {length} steps", init, goal, length)]
    invariant = fields.text("inductive")
    anywhere = fields.text("inductive_init", invariant)
    only_after_the_step = ("search.invariantFilter=1->.*",)
    base = _Obligation(f"{init} => {invariant}", init, invariant, 0)
    induction = _Obligation(
        f"{invariant} /\\ {step} => {invariant}'", anywhere, invariant, 1, only_after_the_step
    )
    strength = _Obligation(f"{invariant} => {goal}", anywhere, goal, 0)
    if claim.expect == "holds":
        return [base, induction] if goal == invariant else [base, strength, induction]
    return [induction if goal == invariant else strength]


def _read_trace(folder: Path) -> Any:
    for file in sorted(folder.glob("violation*.itf.json")):
        trace = json.loads(file.read_bytes())
        return [{name: state[name] for name in trace["vars"]} for state in trace["states"]]
    return None


def _value(itf: Any) -> Value:
    """From Apalache's Informal Trace Format."""
    match itf:
        case bool():
            return Atom(str(itf).upper())
        case str():
            return string(itf)
        case list(items) | {"#tup": items}:
            return sequence([_value(item) for item in items])
        case {"#set": members}:
            return Set(tuple(map(_value, members)))
        case {"#map": pairs}:
            return Function(tuple((_value(key), _value(item)) for key, item in pairs))
        case {"#bigint": text} | {"#unserializable": text}:
            return Atom(text)
        case dict():
            return Function(tuple((string(key), _value(item)) for key, item in itf.items()))
    return Atom(str(itf))

"""A claim that TLC checks."""

import dataclasses
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from durcut.harness._claims import cache
from durcut.harness._claims.claim import Claim, ClaimError, Clause, Outcome, Property
from durcut.harness._claims.fields import Fields
from durcut.harness._engines.sim.sources import digests
from durcut.harness._engines.tla_check import TlaCheck
from durcut.harness._engines.tlc import coverage
from durcut.harness._engines.tlc.histories import histories_module
from durcut.harness._engines.tlc.judge import find_trouble, judge
from durcut.harness._engines.tlc.launch import Model, launch, tlc_version
from durcut.harness._engines.tlc.output import Behaviour
from durcut.harness._engines.tlc.replay import Narrator
from durcut.harness._tla.actions import Site, find_sites
from durcut.harness._tla.names import Term
from durcut.harness._tools.process import Deadline


class TlcCheck(TlaCheck):
    usual_seconds = 2.5

    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim, fields, needs_config=True)
        self.cores = fields.integer("workers", 1)
        self._idle = fields.texts("idle")
        self._histories = fields.files("histories") if fields.has("histories") else []
        self._simulation = simulation_options(fields, self.cores) if fields.has("simulate") else []
        self._must_break = claim.named[0] if claim.expect == "refuted" else None
        # Workers race to a counterexample, and share out a simulation as they happen to.
        self.repeatable = self.cores == 1 or not (self._must_break or self._simulation)

    def generated_modules(self) -> Mapping[str, str]:
        return {"Histories": histories_module(self._histories)} if self._histories else {}

    @cached_property
    def _model(self) -> Model:
        config = self.config.with_sections(ALIAS=())  # stories need the real variables
        if self._must_break:
            config = self.checking_only(self._must_break)
        long = self.cores > 1 or self.claim.tier == "deep"
        return Model(
            self.texts, self.spec.stem, config, self.memory, self.cores, self._simulation, long
        )

    @cached_property
    def sites(self) -> list[Site]:
        return find_sites(self.names, self.config) if self.parses else []

    @cached_property
    def _actions(self) -> list[str]:
        """Finding them is most of the cost of a pass from the cache."""
        replaced = [str(each) for each in self.config.constants if each.operator == "<-"]
        steps = repr((self.spec.stem, self.config["NEXT"], self.config["SPECIFICATION"], replaced))
        content = self.texts | {"actions of": steps}
        return cache.derived(content, lambda: sorted({site.action for site in self.sites}))

    @property
    def narrator(self) -> Narrator:
        return Narrator(self._model, self.modules, self.sites, self.claim.story)

    def properties(self) -> list[Property]:
        config = self._model.config
        return [self.property_named(name) for name in (*config["INVARIANT"], *config["PROPERTY"])]

    def validate(self) -> None:
        super().validate()
        listed = (*self.config["INVARIANT"], *self.config["PROPERTY"])
        if not listed:
            raise ClaimError("the configuration has no INVARIANT or PROPERTY, so it checks nothing")
        for name in self.claim.named:
            self.require_listed(name)
        if self.parses:
            if self._histories and "Histories" not in self.modules:
                raise ClaimError("`histories` is given, but the spec does not import Histories")
            self._refuse_unsound_reductions()
            if self._idle:
                self._refuse_bad_idle_list()

    def _defined(self, *keywords: str) -> dict[str, Term]:
        names = [name for keyword in keywords for name in self._model.config[keyword]]
        return {
            name: self.names.overridden(found) for name in names if (found := self.names.top(name))
        }

    def _refuse_unsound_reductions(self) -> None:
        for name, formula in self._defined("PROPERTY").items():
            if self.config["SYMMETRY"] and self.names.is_liveness(formula):
                raise ClaimError(f"TLC is unsound with SYMMETRY and the liveness property {name}")
        if self._must_break:  # a view can hide a counterexample, but cannot invent one
            return
        for view in self._defined("VIEW").values():
            for name, formula in self._defined("INVARIANT", "PROPERTY").items():
                if hidden := self.names.variables(formula) - self.names.variables(view):
                    raise ClaimError(
                        f"VIEW {view.name} hides {', '.join(sorted(hidden))}, which {name} reads"
                    )

    def _refuse_bad_idle_list(self) -> None:
        actions = set(self._actions)
        if actions and actions <= set(self._idle):
            raise ClaimError("`idle` lists every action, so nothing need happen")
        for name in self._idle if actions else ():
            if name not in actions:
                raise ClaimError(f"`idle`: {name} is none of {', '.join(sorted(actions))}")

    def inputs(self) -> Mapping[str, str]:
        settings = [self._must_break, sorted(self._idle), self._simulation, self.spec.stem]
        own = {"config": str(self._model.config), "claim": repr(settings)}
        if self._simulation and self.cores > 1:  # its options count the behaviours of one worker
            own["workers"] = str(self.cores)
        return self.texts | own | (digests("durcut.checker") if self._histories else {})

    def clauses(self) -> Mapping[str, Clause]:
        # A step that is written out inside Next is named by its line, which any edit can move.
        named = [name for name in self._actions if not re.search(r"\(line \d+\)", name)]
        actions = {f"the action {name}": Clause("action") for name in named}
        return self.clauses_under(self._model.config) | actions

    def tool(self) -> str:
        return tlc_version()

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        output = launch(self._model, scratch / "check", deadline)
        outcome = judge(output, self._model, self._must_break)
        if outcome.status != "passed" or self._must_break:
            return outcome
        return self._unless_vacuous(outcome, scratch / "coverage", deadline)

    def _unless_vacuous(self, passed: Outcome, folder: Path, deadline: Deadline) -> Outcome:
        unknown = "the properties hold, but it is not known that each action fires"
        if not self.sites:
            reason = f"{unknown}: {self._why_no_actions()}"
            return dataclasses.replace(passed, status="undecided", reason=reason)
        unfired, output = coverage.unfired(
            self._model, self.modules, self.sites, self._idle, folder, deadline
        )
        if not unfired:
            return passed
        if trouble := find_trouble(output, self._model):
            reason = f"{unknown}: {trouble[1]}"
            return dataclasses.replace(passed, status="undecided", reason=reason)
        reason = (
            f"vacuous: {', '.join(unfired)} never fired. "
            "Widen the bounds, or list under `idle` what is meant not to."
        )
        return dataclasses.replace(passed, status="failed", reason=reason, unfired=tuple(unfired))

    def _why_no_actions(self) -> str:
        for module in self.modules.values():
            if line := module.first_error_line():
                return f"durcut cannot parse {module.name}.tla near line {line}"
        return "the configuration has no NEXT, and no SPECIFICATION with a [][Next]_vars"

    def tell(self, counterexample: Behaviour, scratch: Path, deadline: Deadline) -> list[str]:
        return self.narrator.tell(counterexample, scratch, deadline)


def simulation_options(claim: Fields, workers: int) -> list[str]:
    fields = claim.table("simulate")
    each = -(-fields.integer("behaviours") // workers)  # TLC counts them per worker
    depth, seed = fields.integer("depth"), fields.integer("seed", 0, least=0)
    fields.finish()
    return ["-simulate", f"num={each}", "-depth", str(depth), "-seed", str(seed)]

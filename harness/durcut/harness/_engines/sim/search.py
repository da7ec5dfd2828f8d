"""A claim about the simulator's runs on a range of seeds."""

import platform
from collections.abc import Mapping
from pathlib import Path

from durcut.harness._claims.claim import Check, Claim, Clause, Outcome, Property, Status
from durcut.harness._claims.fields import Fields
from durcut.harness._engines.sim import keys
from durcut.harness._tools.process import Deadline, OutOfTime
from durcut.model._sim.search import search
from durcut.model._sim.shrink import shrink
from durcut.model._sim.trial import command_line


class SearchCheck(Check):
    usual_seconds = 0.5

    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim)
        self._runs = keys.Runs.read(fields)
        self._must_break = keys.read_broken(claim, fields, self._runs.trial.properties)

    def properties(self) -> list[Property]:
        names = self.claim.named or self._runs.trial.properties
        return [Property(f"search of {self._runs.system}", name) for name in names]

    def inputs(self) -> Mapping[str, str]:
        return keys.code(self._runs.system) | {"search": f"{self._runs} {self._must_break}"}

    def clauses(self) -> Mapping[str, Clause]:
        return keys.property_clauses(self._runs.trial.properties, self._must_break)

    def tool(self) -> str:
        return f"Python {platform.python_version()}"  # its generator turns seeds into schedules

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        runs, must_break = self._runs, self._must_break
        found = search(runs.trial, runs.seeds, must_break, lambda _: keys.keep(deadline))
        if found.broken:
            reason = f"{found.broken} breaks at seed {found.seed}"
            status: Status = "passed" if must_break else "failed"
            return Outcome(status, reason, counterexample=[found.seed, found.broken])
        if must_break:
            reason = f"none of {found.runs:,} runs breaks {must_break}"
            return Outcome("undecided", "; ".join(filter(None, [reason, found.unjudged])))
        if found.unjudged:
            return Outcome("undecided", found.unjudged)
        if found.unreached:
            return Outcome("failed", f"vacuous: no run reached {', '.join(found.unreached)}")
        rarest = [
            f"the rarest hard state, {name}, in {count:,} runs"
            for name, count in found.reached.most_common()[-1:]
        ]
        return Outcome("passed", "; ".join([found.tally, *rarest]))

    def tell(self, counterexample: tuple[int, str], scratch: Path, deadline: Deadline) -> list[str]:
        (seed, broken), trial = counterexample, self._runs.trial
        run = trial.simulate(seed)
        try:
            story = shrink(run, broken, lambda _: keys.keep(deadline)).tell(broken)
        except OutOfTime:  # the long story is better than none
            story = [*run.tell(broken), "There was no time to shrink this run."]
        return [*story, f"To repeat it: {command_line(trial, seed, broken)}"]

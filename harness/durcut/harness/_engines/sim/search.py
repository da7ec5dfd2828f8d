"""A claim about the simulator's runs on a range of seeds."""

import platform
from collections.abc import Mapping
from pathlib import Path

from durcut.harness._claims.claim import Check, Claim, Outcome, Property, Status
from durcut.harness._claims.fields import Fields
from durcut.harness._engines.sim import keys
from durcut.harness._tools.process import Deadline, OutOfTime
from durcut.model._rollbaccine.sim import PROPERTIES, simulate, story
from durcut.model._rollbaccine.sim.search import command_line, search
from durcut.model._rollbaccine.sim.shrink import shrink


class SearchCheck(Check):
    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim)
        self._runs = keys.Runs.read(fields)
        self._must_break = keys.read_broken(claim, fields, PROPERTIES)

    def properties(self) -> list[Property]:
        return [Property("search", name) for name in self.claim.named or PROPERTIES]

    def inputs(self) -> Mapping[str, str]:
        return keys.code() | {"search": f"{self._runs} {self._must_break}"}

    def tool(self) -> str:
        return f"Python {platform.python_version()}"  # its generator turns seeds into schedules

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        runs, must_break = self._runs, self._must_break
        found = search(runs.core, runs.seeds, runs.fixed, must_break, lambda _: _keep(deadline))
        if found.broken:
            reason = f"{found.broken} breaks at seed {found.seed}"
            status: Status = "passed" if must_break else "failed"
            return Outcome(status, reason, counterexample=[found.seed, found.broken])
        if must_break:
            return Outcome("undecided", f"none of {found.runs:,} runs breaks {must_break}")
        if found.unjudged:
            return Outcome("undecided", found.unjudged)
        if found.unreached:
            return Outcome("failed", f"vacuous: no run reached {', '.join(found.unreached)}")
        rarest, count = found.reached.most_common()[-1]
        return Outcome(
            "passed",
            f"{found.runs:,} runs, {found.requests:,} requests, {found.ballots:,} ballots; "
            f"the rarest hard state, {rarest}, in {count:,} runs",
        )

    def tell(self, counterexample: tuple[int, str], scratch: Path, deadline: Deadline) -> list[str]:
        (seed, broken), runs = counterexample, self._runs
        run = simulate(seed, runs.core, runs.fixed)
        try:
            run = shrink(run, broken, lambda _: _keep(deadline))
        except OutOfTime:  # the long story is better than none
            run.cluster.diary.append("There was no time to shrink this run.")
        command = command_line(runs.core, seed, runs.fixed, broken)
        return [*story.tell(run, broken), f"To repeat it: {command}"]


def _keep(deadline: Deadline) -> None:
    if not deadline.remaining():
        raise OutOfTime

"""Code to spec, for a system under the shared simulator."""

import platform
from collections.abc import Iterator, Mapping
from pathlib import Path

from durcut.harness._claims.claim import Claim, ClaimError, Outcome, Property
from durcut.harness._claims.fields import Fields
from durcut.harness._conform.ordered.log import OrderedLog, parse_ordered
from durcut.harness._conform.ordered.trace_spec import bundled
from durcut.harness._engines.sim import keys
from durcut.harness._engines.sim.conform import CONFORMS
from durcut.harness._engines.sim.ordered_logs import OrderedLogs
from durcut.harness._engines.tlc.launch import tlc_version
from durcut.harness._tools.process import Deadline
from durcut.model._sim.trial import EXCEPTION


class SystemLogs(OrderedLogs):
    def __init__(self, claim: Claim, fields: Fields) -> None:
        self._runs = keys.Runs.read(fields)
        trace_spec = fields.file("spec") if fields.has("spec") else bundled(self._runs.system)
        super().__init__(claim, fields, trace_spec)

    def properties(self) -> list[Property]:
        return [Property(f"conform of {self._runs.system}", CONFORMS)]

    def inputs(self) -> Mapping[str, str]:
        own = {"conform": f"{self._runs} {self._settings}"}
        return keys.code(self._runs.system) | self._trace.inputs() | own

    def tool(self) -> str:
        return f"{tlc_version()}, Python {platform.python_version()}"

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        return self._judge(self._follow(self._logs(deadline), scratch, deadline))

    def _logs(self, deadline: Deadline) -> Iterator[OrderedLog]:
        for seed in self._runs.seeds:
            keys.keep(deadline)
            run = self._runs.trial.simulate(seed)
            # A core that is wrong on purpose may well go on to raise, after the step that counts.
            if EXCEPTION in run.failures and not self._guard:
                raise ClaimError(f"seed {seed} raises {run.failures[EXCEPTION]}")
            log = parse_ordered(f"seed {seed}", run.protocol_log)
            if log.steps:  # a seed may draw no step at all
                yield log

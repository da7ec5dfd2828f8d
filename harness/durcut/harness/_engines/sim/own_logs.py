"""Code to spec, for a protocol of the user's own: its logs, held to its trace spec."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from durcut.harness._claims.claim import Claim, ClaimError, Clause, Outcome, Property
from durcut.harness._claims.fields import Fields
from durcut.harness._conform.lines import LogError, read_files, shown
from durcut.harness._conform.ordered.log import OrderedLog, parse_ordered
from durcut.harness._engines.files import file_clause
from durcut.harness._engines.shell import Command
from durcut.harness._engines.sim.conform import CONFORMS, unless_all_conform
from durcut.harness._engines.sim.ordered_logs import OrderedLogs
from durcut.harness._engines.sim.sources import digests
from durcut.harness._engines.tlc.launch import tlc_version
from durcut.harness._tools.process import Deadline


class OwnLogs(OrderedLogs):
    """Each file is one run. They are kept beside the claim, or a command writes them."""

    def __init__(self, claim: Claim, fields: Fields) -> None:
        if fields.has("system"):
            raise fields.error("the form `logs` takes no `system`: its `spec` says what is allowed")
        if fields.has("command") == fields.has("logs"):
            raise fields.error("the logs come from exactly one of `logs` and `command`")
        if claim.expect == "refuted" and fields.has("at_least"):
            raise fields.error("`at_least` needs expect = 'holds'")
        self.spec = fields.file("spec")
        super().__init__(claim, fields, self.spec)
        self._command = Command(claim, fields) if fields.has("command") else None
        self._files = [] if self._command else fields.files("logs")
        self.repeatable = not self._command

    @cached_property
    def _kept(self) -> dict[str, str]:
        return _read(self._files, self.claim.folder)

    def validate(self) -> None:
        super().validate()
        self._parse(self._kept)

    def properties(self) -> list[Property]:
        return [Property(self.spec.stem, CONFORMS)]

    def inputs(self) -> Mapping[str, str] | None:
        logs = self._command.inputs() if self._command else self._kept
        if logs is None:
            return None
        own = {f"logs: {name}": text for name, text in logs.items()} | {"claim": self._settings}
        return digests("durcut.harness._conform") | self._trace.inputs() | own

    def clauses(self) -> Mapping[str, Clause]:
        folder = self.claim.folder
        kept = {os.path.relpath(file, folder): file_clause("bounds", file) for file in self._files}
        logs = self._command.clauses() if self._command else kept
        return {**super().clauses(), **logs}

    def tool(self) -> str:
        needed = self._command.tools() if self._command else []
        return ", ".join([tlc_version(), *needed])

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        logs = self._parse(self._texts(scratch, deadline))
        verdicts = self._follow(logs, scratch, deadline)
        # Few of a program's runs may meet its flaw, but each log that is kept as bad must be so.
        if self._guard and not self._command:
            for log, verdict in zip(logs, verdicts, strict=True):
                outcome = unless_all_conform([verdict], self._guard)
                if outcome and outcome.status != "passed":
                    reason = f"{log.file}: {outcome.reason}"
                    return Outcome(outcome.status, reason, counterexample=outcome.counterexample)
        return self._judge(verdicts)

    def _texts(self, scratch: Path, deadline: Deadline) -> Mapping[str, str]:
        if not self._command:
            return self._kept
        folder = scratch / "logs"
        folder.mkdir()
        finished = self._command.run(scratch, deadline, LOGS=str(folder))
        if finished.status:
            problem = f"the command exited with {finished.status}\n{finished.last_lines()}"
            raise ClaimError(problem.strip())
        # Whatever its name or place: a log that was passed over could hide a violation.
        walk = os.walk(folder, followlinks=True)
        found = (Path(parent, name) for parent, _, names in walk for name in names)
        files = sorted(file for file in found if file.is_file())
        if not files:
            raise ClaimError("the command wrote no log into $LOGS")
        return _read(files, folder)

    def _parse(self, texts: Mapping[str, str]) -> list[OrderedLog]:
        try:
            logs = [parse_ordered(name, text) for name, text in texts.items()]
        except LogError as error:
            raise ClaimError(str(error)) from None
        # A reading changes the spec, and a program may not choose what it is held to.
        for log in logs:
            if unlisted := [name for name in log.readings if name not in self._readings]:
                cause = f"the claim's `readings` lacks {shown(unlisted[0])}, which the log asks for"
                raise ClaimError(str(log.header_error(cause)))
        return logs


def _read(files: Sequence[Path], folder: Path) -> dict[str, str]:
    """The texts, by names that do not depend on where the folder lies."""
    try:
        return {os.path.relpath(name, folder): text for name, text in read_files(files)}
    except LogError as error:
        raise ClaimError(str(error)) from None

"""Claims about histories: stored ones, one that a command records, or a table of verdicts."""

import csv
import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import cast

from durcut import checker
from durcut.harness._claims.claim import Check, Claim, ClaimError, Clause, Outcome
from durcut.harness._claims.fields import Fields
from durcut.harness._claims.text import read_text
from durcut.harness._engines.files import content_digest
from durcut.harness._engines.shell import Command
from durcut.harness._engines.sim.sources import digests
from durcut.harness._tools.process import Deadline, OutOfTime

_COUNTS = [field.name for field in dataclasses.fields(checker.Tested)]


def read_trace_check(claim: Claim, fields: Fields) -> Check:
    forms: dict[str, Callable[[Claim, Fields], Check]] = {
        "history": StoredCheck,
        "command": LiveCheck,
        "table": TableCheck,
    }
    given = [key for key in forms if fields.has(key)]
    if len(given) != 1:
        raise fields.error("a trace claim has exactly one of `history`, `command` and `table`")
    if claim.expect == "holds" and claim.named:
        raise fields.error("`property` names a kind of violation, so it needs expect = 'refuted'")
    return forms[given[0]](claim, fields)


class _TraceCheck(Check):
    usual_seconds = 0.1

    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim)

    def tool(self) -> str:
        return "durcut"

    def _named(self, histories: Iterable[Path]) -> dict[str, Path]:
        return {f"history {os.path.relpath(each, self.claim.folder)}": each for each in histories}

    def _stored(self, histories: Iterable[Path]) -> dict[str, str]:
        files = {name: content_digest(file) for name, file in self._named(histories).items()}
        return digests("durcut.checker") | files

    def _edited(self, histories: Iterable[Path]) -> dict[str, Clause]:
        named = self._named(histories).items()
        return {name: Clause("bounds", essence=content_digest(file)) for name, file in named}


class _VerdictCheck(_TraceCheck):
    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim, fields)
        self._model = fields.choice("model", checker.MODELS, "") or None
        at_least = fields.table("at_least")
        self._minimums = {name: at_least.integer(name, 0, least=0) for name in _COUNTS}
        at_least.finish()

    @property
    def _settings(self) -> dict[str, str]:
        return {"claim": repr((self.claim.expect, self.claim.named, self._model, self._minimums))}

    def judge(self, history: Path, deadline: Deadline) -> Outcome:
        result = _check(history, self._model, deadline)
        story = list(_explain(result)) or None

        def failed(reason: str) -> Outcome:
            return Outcome("failed", reason, counterexample=story)

        if result.undecided and result.verdict == "undecided":
            return Outcome("undecided", result.undecided.reason)
        kinds = sorted({violation.kind for violation in result.violations})
        found = ", ".join(kinds)
        if self.claim.expect == "holds" and result.verdict != "consistent":
            return failed(f"a violation of {result.model}: {found}")
        if self.claim.expect == "refuted" and result.verdict != "violation":
            return failed(f"expected a violation of {result.model}, but the history is consistent")
        if absent := [kind for kind in self.claim.named if kind not in kinds]:
            return failed(f"expected {', '.join(absent)}, but found only {found}")
        tested = dataclasses.asdict(result.tested)
        for name, minimum in self._minimums.items():
            if tested[name] < minimum:
                return failed(f"vacuous: {name} is {tested[name]}, and must be at least {minimum}")
        if not tested["requests"]:
            return failed("vacuous: the history has no request")
        summary = ", ".join(f"{name.replace('_', ' ')}: {tested[name]:,}" for name in _COUNTS)
        return Outcome(
            "passed", f"{result.model} breaks" if kinds else summary, counterexample=story
        )


class StoredCheck(_VerdictCheck):
    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim, fields)
        self._histories = fields.files("history")

    def inputs(self) -> Mapping[str, str]:
        return self._stored(self._histories) | self._settings

    def clauses(self) -> Mapping[str, Clause]:
        return self._edited(self._histories)

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        outcomes = {file: self.judge(file, deadline) for file in self._histories}
        for status in ("failed", "undecided"):
            for file, outcome in outcomes.items():
                if outcome.status == status:
                    return dataclasses.replace(outcome, reason=f"{file.name}: {outcome.reason}")
        return outcomes[self._histories[0]]


class LiveCheck(_VerdictCheck):
    usual_seconds = 2.0

    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim, fields)
        self._command = Command(claim, fields)
        self._exit_status = fields.integer("exit_status", 0, least=0)

    def tool(self) -> str:
        return ", ".join([super().tool(), *self._command.tools()])

    def inputs(self) -> Mapping[str, str] | None:
        declared = self._command.inputs()
        return declared and declared | self._settings | {"exit status": str(self._exit_status)}

    def clauses(self) -> Mapping[str, Clause]:
        return self._command.clauses()

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        history = scratch / "history.jsonl"
        finished = self._command.run(scratch, deadline, HISTORY=str(history))
        if finished.status != self._exit_status:
            problem = f"the command exited with {finished.status}, not {self._exit_status}"
        elif not history.is_file():
            problem = "the command wrote no history to $HISTORY"
        else:
            return self.judge(history, deadline)
        return Outcome("failed", f"{problem}\n{finished.last_lines()}".strip())


class TableCheck(_TraceCheck):
    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim, fields)
        self._table = fields.file("table")
        if claim.expect != "holds":
            raise fields.error("a `table` gives its own verdicts, so it needs expect = 'holds'")

    def validate(self) -> None:
        self._cells()

    def inputs(self) -> Mapping[str, str]:
        histories = {file for file, _, _ in self._cells()}
        return self._stored(histories) | {self._table.name: read_text(self._table)}

    def clauses(self) -> Mapping[str, Clause]:
        cells = self._cells()
        verdicts = {
            f"the verdict on {file.name} under {model}": Clause("property", verdict)
            for file, model, verdict in cells
        }
        return verdicts | self._edited({file for file, _, _ in cells})

    def _cells(self) -> list[tuple[Path, str, str]]:
        """Each history, model and expected verdict."""
        lines = read_text(self._table).split("\n")
        rows = [
            (f"{self._table}:{number}", [cell.strip() for cell in row])
            for number, row in enumerate(csv.reader(lines, delimiter="\t"), 1)
            if "".join(row).strip()
        ]
        if len(rows) < 2:
            raise ClaimError(f"{self._table}: the table lists no history")
        place, heading = rows[0]
        heading = [cell.lower() for cell in heading]
        models = [name for name in heading if name not in ("file", "")]
        # A column that is skipped, such as a misspelt model, would silently weaken the claim.
        unknown = [name for name in models if name not in checker.MODELS]
        if heading.count("file") != 1 or not models or unknown:
            found = f", not {unknown[0]!r}" if unknown else ""
            known = ", ".join(checker.MODELS)
            raise ClaimError(
                f"{place}: the heading is `file` and some of {known}, with tabs{found}"
            )
        cells = []
        for place, row in rows[1:]:
            columns = list(zip_longest(heading, row, fillvalue=""))
            file = self._table.parent / dict(columns)["file"]
            for model, cell in columns:
                if not model and cell:
                    raise ClaimError(f"{place}: {cell!r} is under no heading")
                if model in models and cell.lower() not in ("consistent", "violation"):
                    wanted = "`consistent` or `violation`"
                    raise ClaimError(f"{place}: {model} needs {wanted}, not {cell!r}")
            if not os.path.isfile(file):
                raise ClaimError(f"{place}: there is no file {file}")
            cells += [(file, model, cell.lower()) for model, cell in columns if model in models]
        return cells

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        cells = self._cells()
        wrong: list[str] = []
        undecided: list[str] = []
        for file, model, expected in cells:
            verdict = _check(file, model, deadline).verdict
            line = f"{file.name} under {model}: {verdict}, but the table says {expected}"
            if verdict != expected:
                (undecided if verdict == "undecided" else wrong).append(line)
        if wrong or undecided:
            return Outcome("failed" if wrong else "undecided", "\n".join(wrong + undecided))
        return Outcome("passed", f"{len(cells)} verdicts agree")


def _check(history: Path, model: str | None, deadline: Deadline) -> checker.Result:
    def keep_to_deadline(*progress: object) -> None:  # Ctrl-C ends it early
        if not deadline.remaining():
            raise OutOfTime

    keep_to_deadline()
    try:
        return checker.check(
            history,
            cast(checker.Model | None, model),
            timeout=deadline.remaining() + 1,
            progress=keep_to_deadline,
        )
    except checker.HistoryError as error:
        raise ClaimError(str(error)) from None


def _explain(result: checker.Result) -> Iterator[str]:
    """The first violation of each kind."""
    first = {violation.kind: violation for violation in reversed(result.violations)}
    for violation in reversed(first.values()):
        yield f"{violation.kind}: {violation.summary}"
        width = max((len(str(step.line)) for step in violation.story), default=0)
        yield from (f"  line {step.line:>{width}}: {step.text}" for step in violation.story)
        if violation.hint:
            yield f"  {violation.hint}"

"""Turns TLC's output into an outcome. A pass needs positive evidence, never a mere silence."""

import re
import signal

from durcut.harness._claims.claim import Outcome, Status
from durcut.harness._engines.tlc.launch import Model
from durcut.harness._engines.tlc.output import Code, Output

_VIOLATION_STATUSES = (12, 13)
_PARSER_CHATTER = ("Parsing file", "Semantic processing", "Linting of")
_SEMANTIC_ERRORS = "Semantic errors:"
_MAX_LINES = 20


def judge(output: Output, model: Model, must_break: str | None) -> Outcome:
    """If `must_break` is given, it is the only property in the model's configuration."""
    behaviour = output.behaviour()
    depth = len(behaviour["states"]) if behaviour else output.depth

    def outcome(status: Status, reason: str = "") -> Outcome:
        return Outcome(status, reason, output.states, depth, output.warnings, behaviour)

    if trouble := find_trouble(output, model):
        return outcome(*trouble)
    if model.config["SYMMETRY"] and output.last(Code.LIVENESS_CHECKED):
        return outcome("failed", "TLC is unsound with SYMMETRY and a liveness property")
    if output.violation and must_break:
        return outcome("passed", f"{must_break} breaks")
    if output.violation:
        return outcome("failed", f"{_culprit(output, model)} breaks")
    if not output.states:
        return outcome("failed", "the model has no state, so nothing was checked")
    exhausted = output.last(Code.SUCCESS) and output.states_left == 0
    if not (output.last(Code.FINISHED) and (model.simulation or exhausted)):
        return outcome("undecided", "TLC stopped before the end of its search")
    if must_break and model.simulation:
        return outcome("undecided", f"no simulated behaviour breaks {must_break}")
    if must_break:
        return outcome("failed", f"{must_break} was expected to break, but it holds")
    return outcome("passed")


def find_trouble(output: Output, model: Model) -> tuple[Status, str] | None:
    """Whatever kept TLC from an answer about the properties."""
    if output.out_of_memory:
        return "undecided", f"TLC ran out of memory at {model.memory} MiB: raise `memory`"
    if output.status == 128 + signal.SIGKILL:
        return "undecided", "TLC was killed, perhaps because the machine ran out of memory"
    if output.last(Code.DEADLOCK):
        return "failed", "deadlock: if the model may end here, say CHECK_DEADLOCK FALSE"
    expected = _VIOLATION_STATUSES if output.violation else (0,)
    if not output.errors and output.status in expected:
        return None
    printed = [line for line in output.printed.splitlines() if not line.startswith(_PARSER_CHATTER)]
    # The parser reports outside TLC's messages, and so does a JVM that cannot start.
    parsed = output.errors and not re.search(r"Parsing or semantic analysis", output.errors[0])
    report = "\n".join(output.errors if parsed else printed + output.errors)
    lines = [line for line in _without_repeats(report).splitlines() if line.strip()]
    return "failed", "\n".join([f"TLC stopped with status {output.status}:", *lines[:_MAX_LINES]])


def _without_repeats(report: str) -> str:
    """The parser lists all the errors so far after each module, so only its last list is news."""
    before, heading, _ = report.partition(_SEMANTIC_ERRORS)
    return before + heading + report.rpartition(_SEMANTIC_ERRORS)[2] if heading else report


def _culprit(output: Output, model: Model) -> str:
    """TLC names a broken invariant, but often not a broken temporal property."""
    heading = output.violation.text.partition("\n")[0] if output.violation else ""
    temporal = model.config["PROPERTY"]
    named = re.match(r"(?:Invariant|Property|Action property) (\w+) is", heading)
    if named and named[1] in (*model.config["INVARIANT"], *temporal):
        return named[1]
    return temporal[0] if len(temporal) == 1 else f"one of {', '.join(temporal)}"

"""What the site and `durcut explain` call results and verdicts."""

import re
from collections.abc import Mapping

from durcut.harness._review.results import Label, Result

LABELS = {
    "failed": "failed here",
    "undecided": "undecided here",
    "stale": "out of date",
    "never": "not run",
    "here": "passed here",
    "release": "passed at release",
}
MEANINGS = {
    "failed": "Its last run on this machine came out wrong. That outweighs any record.",
    "undecided": "A limit stopped its last run on this machine.",
    "stale": "It passed once, but its inputs have changed since. That is no pass.",
    "never": "Neither this machine nor the release record has a run of it.",
    "here": "It ran on this machine, on its present inputs.",
    "release": "Recorded at release, on its present inputs. It did not run on this machine.",
}
REWORDED = "its statement or bounds have been reworded since the release"
EARLIER = "These steps are from an earlier run, and may not be possible in the model as it now is."
VERDICTS = {
    "wrong": "the text is wrong, read literally",
    "silent": "the text is silent or ambiguous",
    "outside": "outside the authors' model",
    "unfounded": "unfounded",
}
STANDINGS = {
    "supported": "borne out",
    "repaired": "borne out, with repairs",
    "partial": "borne out in part",
    "differs": "not as we read it",
    "none": "no evidence",
}
ENGINES = {
    "tlc": "TLC",
    "apalache": "Apalache",
    "coq": "Coq",
    "tamarin": "Tamarin",
    "sim": "Python model",
    "trace": "history",
    "vm": "Linux guest",
}


def provenance(result: Result) -> str:
    """Where and when a result came about, and with which tool."""
    if not result.tool:
        return ""
    tool = re.sub(r"\b([0-9a-f]{8})[0-9a-f]{8,}", r"\1", result.tool)
    if result.version:
        run = f"recorded at release {result.version}, {result.date}, by {tool}"
    elif result.date:
        run = f"run here on {result.date[:10]} at {result.date[11:16]} UTC, by {tool}"
    else:
        run = f"recorded in last-run.json, by {tool}"
    if result.has_changed:
        return f"{run}; its inputs have changed since"
    return f"{run}; {REWORDED}" if result.is_reworded else run


def caveat(doubts: Mapping[str, Label]) -> str:
    """What must be said beside a judgement, whose claims are these."""
    if "failed" in doubts.values():
        return "but its evidence failed here"
    if len(doubts) > 1:
        return f"but {len(doubts)} of our checks have no pass"
    return "but one of our checks has no pass" if doubts else ""

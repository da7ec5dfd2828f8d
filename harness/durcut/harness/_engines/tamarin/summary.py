"""Reads what Tamarin prints. Its exit status is 0 whatever became of a lemma."""

import re
from dataclasses import dataclass

_RESULT = re.compile(r"^ +(\w+) \((all-traces|exists-trace)\): (.*?) \(\d+ steps\)$", re.M)
_HEADER = re.compile(r"^lemma (\w+)\s*(?:\[(.*?)\])?:", re.M | re.S)


@dataclass(frozen=True)
class Lemma:
    name: str
    exists: bool  # exists-trace, not all-traces
    result: str
    attributes: frozenset[str]

    @property
    def has_trace(self) -> bool:
        return self.result == ("verified" if self.exists else "falsified - found trace")

    @property
    def has_no_trace(self) -> bool:
        return self.result == ("falsified - no trace found" if self.exists else "verified")


def read_lemmas(output: str, theory: str) -> dict[str, Lemma]:
    """The variant's lemmas, in the theory's order. Empty if Tamarin did not finish.

    `theory` is as Tamarin wrote it back, with the preprocessor's work done.
    """
    _, marker, summary = output.rpartition("\nsummary of summaries:\n")
    attributes = {
        name: frozenset("".join(listed.split()).split(","))
        for name, listed in _HEADER.findall(theory)
    }
    results = _RESULT.findall(summary) if marker else []
    if any(name not in attributes for name, _, _ in results):
        return {}  # it might be assumed, and never proved
    return {
        name: Lemma(name, kind == "exists-trace", result, attributes[name])
        for name, kind, result in results
    }


def warns(output: str) -> bool:
    return bool(re.search(r"^\s*WARNING: .*wellformedness", output, re.M))


def assumed_by(lemma: Lemma, lemmas: dict[str, Lemma]) -> list[str]:
    """The lemmas that Tamarin takes as true, proved or not, when it proves this one."""
    names = list(lemmas)
    return [
        other.name
        for other in lemmas.values()
        if not other.exists
        and other.name != lemma.name
        and (
            "sources" in other.attributes
            or (
                "reuse" in other.attributes
                and names.index(other.name) < names.index(lemma.name)
                and not lemma.attributes & {"hide_lemma=ALL", f"hide_lemma={other.name}"}
            )
        )
    ]

"""Turns the graph of a trace into steps, in an order in which they can happen."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from durcut.harness._engines.tamarin.theory import Rule, Theory

_SYMBOL = re.compile(r"[~$%]?([A-Za-z]\w*)(\.\d+)?")


@dataclass(frozen=True)
class Step:
    rule: str
    sentence: str
    after: tuple[int, ...]  # the steps that must come before it, by position
    hears: tuple[int, ...]  # those of them whose output reaches it through the attacker


def read_steps(graph: Mapping[str, Any], theory: Theory) -> list[Step]:
    """If any rule has a sentence, those without one are taken for set-up, and left out."""
    clustered = graph.get("jgClusters", [])
    nodes = {
        node["jgnId"]: node
        for node in [*graph["jgNodes"], *(node for each in clustered for node in each["jgcNodes"])]
        if node["jgnType"] != "lastAtom"  # induction's mark, which has the id of the last step
    }
    before: dict[str, list[str]] = defaultdict(list)
    for edge in [*graph["jgEdges"], *(edge for each in clustered for edge in each["jgcEdges"])]:
        before[edge["jgeTarget"].partition(":")[0]].append(edge["jgeSource"].partition(":")[0])

    def is_protocol(key: str) -> bool:
        return key in nodes and nodes[key]["jgnType"] == "isProtocolRule"

    def is_told(key: str) -> bool:
        sentences = theory.sentences
        return is_protocol(key) and (not sentences or nodes[key]["jgnLabel"] in sentences)

    def causes(key: str) -> set[tuple[str, bool]]:
        """The nearest steps before it, and whether the attacker is between."""
        found, seen = set(), set()
        waiting = [(earlier, False) for earlier in before[key]]
        while waiting:
            earlier, heard = cause = waiting.pop()
            if is_told(earlier):
                found.add(cause)
            elif cause not in seen:
                seen.add(cause)
                waiting += [(each, not is_protocol(earlier) or heard) for each in before[earlier]]
        return found

    told = [key for key in _causes_first(list(nodes), before) if is_told(key)]
    rules, names = {rule.name: rule for rule in theory.rules}, _Names()
    steps = []
    for key in told:
        label, facts = nodes[key]["jgnLabel"], nodes[key]["jgnMetadata"]
        if label in theory.sentences:
            sentence = names.fill(theory.sentences[label], dict(_bindings(rules[label], facts)))
        else:
            actions = ", ".join(fact["jgnFactShow"] for fact in facts["jgnActs"])
            sentence = f"{label}: {actions}" if actions else label
        sources = {(told.index(earlier), heard) for earlier, heard in causes(key)}
        after = sorted({number for number, _ in sources})
        hears = sorted(number for number, heard in sources if heard)
        steps.append(Step(label, sentence, tuple(after), tuple(hears)))
    return steps


def _causes_first(keys: list[str], before: Mapping[str, list[str]]) -> list[str]:
    """Depth first, so that each step comes just when a later one needs it."""
    order: list[str] = []
    seen = set()

    def visit(key: str) -> None:
        if key not in seen:
            seen.add(key)
            for earlier in before.get(key, []):
                visit(earlier)
            order.append(key)

    for key in keys:
        visit(key)
    return order


def _bindings(rule: Rule, instance: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """The value of each variable that is a whole argument of some fact."""
    sections = {"jgnPrems": rule.premises, "jgnActs": rule.actions, "jgnConcs": rule.conclusions}
    for section, facts in sections.items():
        found = defaultdict(list)
        for each in instance[section]:
            found[each["jgnFactName"].lstrip("!")].append(each["jgnFactTerms"])
        for fact in facts:
            if terms := found[fact.name.lstrip("!")]:
                for argument, term in zip(fact.arguments, terms.pop(0), strict=False):
                    if variable := _SYMBOL.fullmatch(argument):
                        yield variable[1], term


class _Names:
    """Calls Tamarin's `~key.7` and `~key.3` key1 and key2, in the order of the story."""

    def __init__(self) -> None:
        self._given: dict[str, list[str]] = defaultdict(list)

    def fill(self, sentence: str, values: Mapping[str, Any]) -> str:
        def value(field: re.Match[str]) -> str:
            return self._show(values[field[1]], field[1]) if field[1] in values else field[0]

        return re.sub(r"\{(\w+)\}", value, sentence)

    def _show(self, term: Mapping[str, Any], role: str = "") -> str:
        if "jgnConst" in term:
            text: str = term["jgnConst"]
            symbol = _SYMBOL.fullmatch(text)
            return self._name(text, role or symbol[1]) if symbol else text
        function = term["jgnFunct"]
        arguments = [self._show(argument) for argument in term["jgnParams"]]
        match function:
            case "tone":
                return "1"
            case "NatPlus":
                ones = arguments.count("1")
                return "+".join([*(a for a in arguments if a != "1"), *[str(ones)][:ones]])
            case "pair":
                return f"<{arguments[0]}, {arguments[1]}>"
        return f"{function}({', '.join(arguments)})" if arguments else str(function)

    def _name(self, variable: str, role: str) -> str:
        """A value is named for the part that it first plays."""
        if not any(variable in given for given in self._given.values()):
            self._given[role].append(variable)
        role = next(role for role, given in self._given.items() if variable in given)
        return f"{role}{self._given[role].index(variable) + 1}"

"""What a TLA+ claim really says: its configuration, and the definitions that it reaches."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Literal

from tree_sitter import Node

from durcut.harness._claims.claim import Clause
from durcut.harness._tla.config import Config
from durcut.harness._tla.modules import DEFINITIONS, Module, name_of, parts, text_of
from durcut.harness._tla.names import Names, Term

_Kind = Literal["property", "bounds", "spec"]
_Unit = tuple[Module, Node]

_SECTIONS: Mapping[str, _Kind] = {
    "INVARIANT": "property",
    "PROPERTY": "property",
    "POSTCONDITION": "property",
    "CHECK_DEADLOCK": "property",
    "CONSTRAINT": "bounds",
    "ACTION_CONSTRAINT": "bounds",
    "SYMMETRY": "bounds",
    "VIEW": "bounds",
    "SPECIFICATION": "spec",
    "INIT": "spec",
    "NEXT": "spec",
}


def clauses(modules: Mapping[str, Module], root: str, config: Config) -> dict[str, Clause]:
    names = Names(modules, root, config)
    found: dict[str, Clause] = {}
    roots: dict[_Kind, list[str]] = {"property": [], "bounds": [], "spec": []}
    for section, kind in _SECTIONS.items():
        roots[kind] += config[section]
        found |= {f"{section} {name}": Clause(kind) for name in config[section]}
    for constant in config.constants:
        name = f"[{constant.module}] {constant.name}" if constant.module else constant.name
        value = f"<- {constant.value}" if constant.operator == "<-" else constant.value
        found[f"the constant {name}"] = Clause("bounds", value)
        replaced = names.top(constant.name)
        if constant.operator == "<-" and replaced and replaced.node.type not in DEFINITIONS:
            roots["bounds"].append(constant.value)

    kinds: dict[_Unit, _Kind] = {}
    for kind, listed in roots.items():  # a definition that a property uses is part of it
        terms = [names.overridden(term) for term in filter(None, map(names.top, listed))]
        for unit in _reached(names, modules.values(), terms):
            if unit not in kinds:
                kinds[unit] = "bounds" if kind == "spec" and _is_number_or_set(unit) else kind
    return found | _definitions(kinds)


def of_trace_spec(modules: Mapping[str, Module], root: str, config: Config) -> dict[str, Clause]:
    """A log is held to the whole spec, so all of that is the property."""
    return {
        name: replace(clause, kind="property") if clause.kind == "spec" else clause
        for name, clause in clauses(modules, root, config).items()
    }


def _is_number_or_set(unit: _Unit) -> bool:
    """Such as `MaxOps == 3` or `Nodes == {"a", "b"}`: a bound that no configuration sets."""
    body = unit[1].child_by_field_name("definition")
    if body is None or unit[1].children_by_field_name("parameter"):
        return False
    symbol = body.child_by_field_name("symbol")
    return (symbol or body).type in ("nat_number", "finite_set_literal", "dots_2")


def _definitions(kinds: Mapping[_Unit, _Kind]) -> dict[str, Clause]:
    """By name alone, so that a move to another module is no edit, and shadowing is one."""
    by_name: dict[str, list[_Unit]] = defaultdict(list)
    for module, node in kinds:
        is_instance = node.type == "instance"
        name = f"INSTANCE {text_of(parts(node)[0])}" if is_instance else name_of(node)
        by_name[name].append((module, node))
    found = {}
    for name, units in by_name.items():
        kind = kinds[units[0]]
        nodes = [node for _, node in sorted(units, key=lambda unit: unit[0].name)]
        text, essence = "\n".join(map(text_of, nodes)), " ".join(map(_essence, nodes))
        found[f"the definition of {name}"] = Clause(kind, text, essence, is_definition=True)
    return found


def _reached(names: Names, modules: Iterable[Module], terms: list[Term]) -> list[_Unit]:
    # `Names` does not follow an operator that is written as a symbol, such as `\prec`.
    symbols = [
        Term(node, module)
        for module in modules
        for name, node in module.declared.items()
        if node.type in DEFINITIONS and not re.fullmatch(r"\w+", name)
    ]
    units: dict[_Unit, None] = {}
    while terms:
        for term in names.expansion(terms.pop()):
            if term.node.type in DEFINITIONS:
                units |= dict.fromkeys(_with_instances(term))
        used = [each for each in symbols if any(each.name in text_of(node) for _, node in units)]
        symbols = [each for each in symbols if each not in used]
        terms += used
    return list(units)


def _with_instances(term: Term) -> Iterator[_Unit]:
    """A top-level definition, and each INSTANCE that it is seen through: a refinement mapping."""
    if term.node in _units(term.module):
        yield term.module, term.node
    via = term.via
    while via:
        parent = via.node.parent
        yield via.module, parent if parent and parent.type == "module_definition" else via.node
        via = via.via


@cache
def _units(module: Module) -> frozenset[Node]:
    return frozenset(module.units)


@cache
def _essence(node: Node) -> str:
    """The syntax tree: comments and layout are gone, but not the nesting that layout gives."""
    inner = [child for child in node.children if "comment" not in child.type]
    if not inner or node.type == "string":
        return text_of(node)
    return f"({' '.join(map(_essence, inner))})"

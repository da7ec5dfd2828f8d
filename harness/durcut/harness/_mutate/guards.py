"""Finds the guards of a next-state relation: the conjuncts without primes, at any depth.

The walk passes only through operators that are monotone, so to drop a guard is to allow more.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from tree_sitter import Node

from durcut.harness._mutate import edit
from durcut.harness._tla.actions import _steps, operands
from durcut.harness._tla.config import Config
from durcut.harness._tla.modules import Module, descendants, name_of, parts, text_of
from durcut.harness._tla.names import Names, Term

# What a LET or a call has bound a name to: a definition, or whether the argument is an action.
_Scope = Mapping[str, Term | bool]


@dataclass(frozen=True)
class Guard:
    module: Module
    node: Node = field(repr=False)

    @property
    def line(self) -> int:
        return self.node.start_point.row + 1

    @cached_property
    def _unit(self) -> Node:
        start = self.node.start_byte
        return next(unit for unit in self.module.units if unit.start_byte <= start < unit.end_byte)

    @property
    def definition(self) -> str:
        """The action or predicate in which it is written."""
        return name_of(self._unit)

    @cached_property
    def text(self) -> str:
        """On one line. If the definition has the conjunct twice, the second ends in `#2`."""
        text = edit.on_one_line(self.node)
        twins = [
            conjunct
            for node in descendants(self._unit)
            if node.type in ("conj_list", "bound_infix_op")
            for conjunct in operands(Term(node, self.module), "conj_list", "land")
            if conjunct.node.start_byte < self.node.start_byte
            and edit.on_one_line(conjunct.node) == text
        ]
        return f"{text} #{len(set(twins)) + 1}" if twins else text

    @property
    def name(self) -> str:
        return f"{self.module.name}.{self.definition}: {self.text}"

    def dropped(self) -> str:
        """The module's text without it."""
        return edit.replaced(self.module, self.node, "TRUE")


def next_state_relations(names: Names, config: Config) -> list[Term]:
    named = filter(None, map(names.top, config["NEXT"]))
    formulas = filter(None, map(names.top, config["SPECIFICATION"]))
    return [
        *(names.overridden(definition).field("definition") for definition in named),
        *(step for formula in formulas for step in _steps(names, formula, ())),
    ]


class Survey:
    """The guards that some next-state relations reach, under the overrides that `names` has."""

    def __init__(self, names: Names, relations: Iterable[Term]) -> None:
        self._names = names
        self._open: list[Term] = []
        self._seen: set[tuple[Term, tuple[str, ...]]] = set()
        self._values: list[Term] = []
        self.guards: set[Guard] = set()
        for relation in relations:
            self._walk(relation, {})

    def only_guards(self, also_read: Iterable[Term]) -> set[Guard]:
        """Those that nothing reads as a value: under a negation, say, or in a condition."""
        read: set[Node] = set()
        followed: set[Term] = set()
        for value in (*self._values, *also_read):
            for node in descendants(value.node):
                if node != value.node:  # a guard that has no parts is a value to the walk
                    read.add(node)
                meaning = self._names.meaning(value.at(node))
                if meaning and meaning not in followed:
                    followed.add(meaning)
                    expansion = self._names.expansion(self._names.overridden(meaning))
                    read.update(term.node for term in expansion)
        return {guard for guard in self.guards if guard.node not in read}

    def _walk(self, term: Term, scope: _Scope) -> None:
        node, kind = term.node, term.operator
        if conjuncts := operands(term, "conj_list", "land"):
            for conjunct in conjuncts:
                if not self._is_action(conjunct, scope) and text_of(conjunct.node) != "TRUE":
                    self.guards.add(Guard(conjunct.module, conjunct.node))
                self._walk(conjunct, scope)
            return
        if kind in ("identifier_ref", "bound_op", "prefixed_op"):
            self._call(term, scope)
            return
        if kind == "let_in":
            local = map(term.at, node.children_by_field_name("definitions"))
            scope = {**scope, **{definition.name: definition for definition in local}}
        inner, values = _split(term)
        self._values += values
        for each in inner:
            self._walk(each, scope)

    def _call(self, call: Term, scope: _Scope) -> None:
        operator = call.field("op") if call.node.type == "prefixed_op" else call
        arguments = [call.at(node) for node in _parameters(operator)]
        actions = [self._is_action(argument, scope) for argument in arguments]
        for argument, is_action in zip(arguments, actions, strict=True):
            if is_action:  # as in `Logged(Write(b))`
                self._walk(argument, scope)
        local = scope.get(call.name)
        found = self._names.meaning(call) if local is None else local
        callee = self._names.overridden(found) if isinstance(found, Term) else None
        if not callee or callee.node.type != "operator_definition" or callee in self._open:
            self._values.append(call)
            return
        self._values += arguments
        parameters = list(map(name_of, _parameters(callee)))
        if not parameters and not self._names.variables(callee):
            self._values.append(call)  # TLC works out a constant once, before it starts
        given = dict(zip(parameters, actions, strict=False))
        visit = (callee, tuple(name for name in given if given[name]))
        if visit not in self._seen:
            self._seen.add(visit)
            self._open.append(callee)
            self._walk(callee.field("definition"), {**(scope if local else {}), **given})
            self._open.pop()

    def _is_action(self, term: Term, scope: _Scope) -> bool:
        if self._names.is_action(term):
            return True
        for name in {text_of(n) for n in descendants(term.node) if n.type == "identifier_ref"}:
            bound = scope.get(name, False)
            rest = {other: scope[other] for other in scope if other != name}
            if bound is True or (bound and self._is_action(bound, rest)):
                return True
        return False


def _split(term: Term) -> tuple[list[Term], list[Term]]:
    """The parts in which `term` is monotone, and those that it reads as values."""
    node, kind = term.node, term.operator
    if disjuncts := operands(term, "disj_list", "lor"):
        return disjuncts, []
    if kind == "parentheses":
        return [term.at(parts(node)[0])], []
    if kind == "implies":
        return [term.field("rhs")], [term.field("lhs")]
    if kind == "if_then_else":
        return [term.field("then"), term.field("else")], [term.field("if")]
    if kind == "case":
        arms = [parts(arm) for arm in parts(node) if arm.type != "case_box"]
        return [term.at(arm[-1]) for arm in arms], [term.at(arm[0]) for arm in arms]
    if kind in ("bounded_quantification", "let_in", "label"):
        body = term.field("expression")
        return [body], [term.at(part) for part in parts(node) if part != body.node]
    return [], [term]


def _parameters(operator: Term) -> list[Node]:
    return [node for node in operator.node.children_by_field_name("parameter") if node.is_named]

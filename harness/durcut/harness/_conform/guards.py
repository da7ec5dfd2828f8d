"""Turns an action into an expression that says which of its guards is false.

The expression is made of the spec's own text, so it cannot drift from the spec. Its value is the
path from the action down to one false conjunct, as numbers of `Guard`s, or <<>> if there is none.
"""

from dataclasses import dataclass

from tree_sitter import Node

from durcut.harness._tla.actions import operands
from durcut.harness._tla.modules import descendants, parts, text_of
from durcut.harness._tla.names import Names, Term

# Of several witnesses that all fail, the one that got furthest tells the most.
# The names are odd because none may be one of the spec's.
_PRELUDE = r"""
WhyFirst(whyPath, whyRest) == IF whyPath # <<>> THEN whyPath ELSE whyRest
WhyWithin(whyGuard, whyPath) == IF whyPath = <<>> THEN whyPath ELSE <<whyGuard>> \o whyPath
WhyFurther(whyP, whyQ) ==
  \A whyI \in DOMAIN whyP \cap DOMAIN whyQ :
    whyP[whyI] < whyQ[whyI] => \E whyJ \in 1..(whyI - 1) : whyP[whyJ] > whyQ[whyJ]
WhyNotAll(whyPaths) ==
  IF whyPaths \subseteq {<<>>} THEN <<>> ELSE CHOOSE whyP \in whyPaths : whyP # <<>>
WhyNone(whyGuard, whyPaths) ==
  IF whyPaths = {} THEN <<whyGuard>> ELSE IF <<>> \in whyPaths THEN <<>>
  ELSE CHOOSE whyP \in whyPaths : \A whyQ \in whyPaths : WhyFurther(whyP, whyQ)
"""


@dataclass(frozen=True)
class Guard:
    """A conjunct of a definition, as the spec writes it."""

    definition: str
    text: str
    module: str
    line: int


class Diagnosis:
    def __init__(self, names: Names, action: Term) -> None:
        self._names = names
        self._operators: dict[Node, str] = {}
        self._definitions = [_PRELUDE]
        self.guards: list[Guard] = []
        self.operator = self._operator(action)

    @property
    def definitions(self) -> str:
        return "\n".join(self._definitions)

    def _operator(self, definition: Term) -> str:
        if definition.node not in self._operators:
            name = self._operators[definition.node] = f"Why{len(self._operators)}{definition.name}"
            declared = definition.node.children_by_field_name("parameter")
            parameters = _arguments([text_of(node) for node in declared if node.is_named])
            body = self._why(definition.field("definition"), definition.name + parameters)
            self._definitions.append(f"{name}{parameters} ==\n{body}")
        return self._operators[definition.node]

    def _why(self, term: Term, within: str) -> str:
        node = term.node

        def why(inner: Node) -> str:
            return f"({self._why(term.at(inner), within)})"

        def field(name: str) -> Node:
            return term.field(name).node

        match term.operator:
            case "parentheses":
                return why(parts(node)[0])
            case "land":
                return f"WhyFirst({why(field('lhs'))}, {why(field('rhs'))})"
            case "conj_list":
                items = [why(parts(item)[-1]) for item in parts(node)]
                return "".join(f"WhyFirst({item}, " for item in items) + "<<>>" + ")" * len(items)
            case "implies" if not self._has_prime(term.field("lhs")):
                return f"IF {_copy(field('lhs'))} THEN {why(field('rhs'))} ELSE <<>>"
            case "if_then_else" if not self._has_prime(term.field("if")):
                return (
                    f"IF {_copy(field('if'))} THEN {why(field('then'))} ELSE {why(field('else'))}"
                )
            case "case" if not any(map(self._has_prime, _conditions(term))):
                arms = [parts(arm) for arm in parts(node) if arm.type.endswith("_arm")]
                return "CASE " + " [] ".join(
                    f"{_copy(arm[0]) if arm[2:] else 'OTHER'} -> {why(arm[-1])}" for arm in arms
                )
            case "disj_list" | "lor" if self._has_prime(term):
                number = self._number(term, within)
                branches = operands(term, "disj_list", "lor")
                return f"WhyNone({number}, {{{', '.join(why(each.node) for each in branches)}}})"
            case "in" if term.field("lhs").operator == "prime" and not self._has_prime(
                term.field("rhs")
            ):
                number = self._number(term, within)
                return f"IF {_copy(field('rhs'))} = {{}} THEN <<{number}>> ELSE <<>>"
            case "let_in":
                locals_ = "".join(map(_in_place, node.children_by_field_name("definitions")))
                return f"LET {locals_} IN {why(field('expression'))}"
            case "bounded_quantification" if not any(map(self._has_prime, _bounds(term))):
                bounds = [each.node for each in _bounds(term)]
                is_exists = field("quantifier").type == "exists"
                head = f"WhyNone({self._number(term, within)}, " if is_exists else "WhyNotAll("
                paths = f"{why(field('expression'))} : {', '.join(map(_in_place, bounds))}"
                return f"{head}{{{paths}}})"
        return self._why_not(term, within)

    def _why_not(self, term: Term, within: str) -> str:
        """A call, or a conjunct that is not taken apart."""
        call = term.field("op") if term.node.type == "prefixed_op" else term
        given = [node for node in call.node.children_by_field_name("parameter") if node.is_named]
        if (callee := self._callee(term)) and not any(self._has_prime(call.at(n)) for n in given):
            number = self._number(term, within)
            arguments = _arguments([_copy(node) for node in given])
            return f"WhyWithin({number}, {self._operator(callee)}{arguments})"
        if self._has_prime(term):  # an effect, not a guard
            return "<<>>"
        return f"IF {_copy(term.node)} THEN <<>> ELSE <<{self._number(term, within)}>>"

    def _callee(self, term: Term) -> Term | None:
        found = self._names.meaning(term)
        if found is None or found.node.type != "operator_definition":
            return None
        if found.via is None:
            return self._if_portable(self._names.overridden(found))
        # A definition seen through an instance is never overridden. With a WITH, its text would
        # mean something else here.
        return (
            None if parts(found.via.node)[1:] else self._if_portable(Term(found.node, found.module))
        )

    def _if_portable(self, definition: Term) -> Term | None:
        """None unless its text would mean the same after the root module's last line."""
        if definition.name in definition.module.recursive:
            return None
        for term in map(definition.at, descendants(definition.node)):
            there, here = self._names.meaning(term), self._names.top(term.name)
            if term.node.type in ("identifier_ref", "bound_op") and there:
                if here is None or here.node != there.node or _is_local(there.node):
                    return None
            elif here and here.node != definition.node and _binds(term.node):
                return None
        return definition

    def _has_prime(self, term: Term) -> bool:
        """Also through a name that a LET around the term defines."""
        if self._names.is_action(term):
            return True
        words = {text_of(node) for node in _references(term.node)}
        around = term.node.parent
        while around and around.type != "module":
            for local in around.children_by_field_name("definitions"):
                body = term.at(local).field("definition")
                is_earlier = local.end_byte <= term.node.start_byte
                if is_earlier and term.at(local).name in words and self._has_prime(body):
                    return True
            around = around.parent
        return False

    def _number(self, term: Term, within: str) -> int:
        text = " ".join(text_of(term.node).split())
        self.guards.append(Guard(within, text, term.module.name, term.node.start_point.row + 1))
        return len(self.guards) - 1


def _conditions(case: Term) -> list[Term]:
    return [case.at(parts(arm)[0]) for arm in parts(case.node) if arm.type == "case_arm"]


def _bounds(quantified: Term) -> list[Term]:
    bounds = quantified.node.children_by_field_name("bound")
    return [quantified.at(each) for each in bounds if each.is_named]


def _is_local(definition: Node) -> bool:
    return definition.parent is not None and definition.parent.type == "local_definition"


def _binds(node: Node) -> bool:
    within = node.parent.type if node.parent else ""
    return node.type == "identifier" and within not in ("record_literal", "set_of_records")


def _references(node: Node) -> list[Node]:
    own = [node] if node.type == "identifier_ref" else []
    return own + [found for part in parts(node) for found in _references(part)]


def _in_place(node: Node) -> str:
    """The text in its own columns, on which a list of conjuncts depends."""
    return f"\n{' ' * node.start_point.column}{text_of(node)}\n"


def _copy(node: Node) -> str:
    return f"({_in_place(node)})"


def _arguments(texts: list[str]) -> str:
    return f"({', '.join(texts)})" if texts else ""

"""Finds the actions of a spec: the named steps that its next-state relation chooses among.

TLC has a notion of its own, but gives up at the first `\\E` over a variable, and at any
conjunction. All that follows is then one action to it, called `Next`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from durcut.harness._tla.config import Config
from durcut.harness._tla.modules import descendants, parts, text_of
from durcut.harness._tla.names import Names, Term


@dataclass(frozen=True)
class Site:
    """An expression that is true when an action fires. An action may have several."""

    action: str
    replacement: str  # the definition that the configuration puts in the action's place
    term: Term
    arguments: tuple[str, ...]  # the parameters and the names that `\E` binds around it
    definitions: tuple[str, ...]  # the names that LET defines around it
    wraps_others: bool = False


def find_sites(names: Names, config: Config) -> list[Site]:
    """Outer sites come before those within them. Empty if there is no next-state relation."""
    walk = _Walk(names)
    for name in config["NEXT"]:
        if definition := names.top(name):
            walk.definition(definition, top=True)
    for name in config["SPECIFICATION"]:
        definition = names.top(name)
        for step in _steps(names, definition, ()) if definition else ():
            walk.expression(step, Site("Next", "Next", step, (), ()), chosen=True, top=True)
    return list({(site.term.node, site.action): site for site in walk.sites}.values())


def _steps(names: Names, term: Term, path: tuple[Term, ...]) -> Iterator[Term]:
    """Each `A` of a `[][A]_v` among the conjuncts of a temporal formula."""
    if term in path:
        return
    if term.node.type == "step_expr_or_stutter":
        yield term.at(parts(term.node)[0])
        return
    if term.node.type == "operator_definition":
        inner = [names.overridden(term).field("definition")]
    elif term.operator in ("always", "parentheses"):
        inner = [term.at(parts(term.node)[-1])]
    elif term.operator == "let_in":
        inner = [term.field("expression")]
    else:
        inner = operands(term, "conj_list", "land") or list(filter(None, [names.meaning(term)]))
    for each in inner:
        yield from _steps(names, each, (*path, term))


def operands(term: Term, bulleted: str, infix: str) -> list[Term]:
    """The flattened operands of a conjunction or a disjunction. Empty for any other term."""
    if term.operator == bulleted:
        direct = [term.at(parts(item)[-1]) for item in parts(term.node)]
    elif term.operator == infix:
        direct = [term.field("lhs"), term.field("rhs")]
    else:
        return []
    return [leaf for each in direct for leaf in operands(each, bulleted, infix) or [each]]


def _branches(term: Term) -> list[Term]:
    if term.operator == "if_then_else":
        return [term.field("then"), term.field("else")]
    if term.operator == "case":
        return [term.at(parts(arm)[-1]) for arm in parts(term.node) if arm.type != "case_box"]
    return []


def _unwrap(term: Term, site: Site) -> Site:
    """Steps inside parentheses, labels, `\\E` and LET, and notes the names that they bring."""
    arguments, definitions = site.arguments, site.definitions
    while True:
        node = term.node
        if node.type == "parentheses":
            term = term.at(parts(node)[0])
            continue
        if term.field("quantifier").node.type == "exists":
            for bound in node.children_by_field_name("bound"):
                for intro in bound.children_by_field_name("intro"):
                    bound_names = [n for n in descendants(intro) if n.type == "identifier"]
                    arguments += tuple(map(text_of, bound_names))
        elif node.type == "let_in":
            definitions += tuple(
                term.at(local).name
                for local in node.children_by_field_name("definitions")
                if local.type == "operator_definition"
                and not local.children_by_field_name("parameter")
            )
        elif node.type != "label":
            return Site(site.action, site.replacement, term, arguments, definitions)
        term = term.field("expression")


class _Walk:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._open: list[Term] = []  # guards against recursive operators
        self.sites: list[Site] = []

    def definition(self, definition: Term, top: bool = False) -> None:
        used = self._names.overridden(definition)
        if used in self._open:
            return
        parameters = used.node.children_by_field_name("parameter")
        arguments = tuple(text_of(node) for node in parameters if node.type == "identifier")
        body = used.field("definition")
        self._open.append(used)
        self.expression(body, Site(definition.name, used.name, body, arguments, ()), top, top)
        self._open.pop()

    def expression(self, term: Term, around: Site, chosen: bool, top: bool = False) -> None:
        """`chosen` says that `term` is an alternative, so that a name here names an action."""
        site = _unwrap(term, around)
        term = site.term
        callee = self._callee(term)
        if alternatives := operands(term, "disj_list", "lor"):
            for alternative in alternatives:
                self.expression(alternative, site, chosen=True, top=top)
        elif callee and chosen:
            self.definition(callee, top and not _is_alternative(term))
            self._arguments(term, site)
        else:
            self._leaf(site, chosen, top)

    def _leaf(self, site: Site, chosen: bool, top: bool) -> None:
        position = len(self.sites)
        self._within(site.term, site, chosen)
        wraps = any(inner.action != site.action for inner in self.sites[position:])
        action = site.action
        if top and not wraps and _is_alternative(site.term):  # a step written out inside Next
            action = f"{action} (line {site.term.node.start_point.row + 1})"
        self.sites.insert(
            position,
            Site(action, site.replacement, site.term, site.arguments, site.definitions, wraps),
        )

    def _within(self, term: Term, around: Site, chosen: bool) -> None:
        """Looks inside one step for further choices, and for names that a story can use."""
        if not self._names.is_action(term):
            return
        site = _unwrap(term, around)
        term = site.term
        callee = self._callee(term)
        if (site.arguments, site.definitions) != (around.arguments, around.definitions):
            self.sites.append(site)
        if alternatives := operands(term, "disj_list", "lor"):
            for alternative in alternatives:
                self._within(alternative, site, chosen=True)
        elif callee and (chosen or self._is_choice(callee)):
            self.definition(callee)
        for inner in operands(term, "conj_list", "land") or _branches(term):
            self._within(inner, site, chosen)
        self._arguments(term, site)

    def _arguments(self, call: Term, around: Site) -> None:
        """An action may be passed to a wrapper, as in `Logged(Write(b))`."""
        for argument in map(call.at, call.node.children_by_field_name("parameter")):
            if self._callee(argument) and self._assigns(argument):
                self._within(argument, around, chosen=True)

    def _assigns(self, call: Term) -> bool:
        callee = self._callee(call)
        return callee is not None and self._names.is_action(self._names.overridden(callee))

    def _is_choice(self, definition: Term) -> bool:
        """Whether other named actions lie within this definition."""
        trial = _Walk(self._names)
        trial._open = self._open
        trial.definition(definition)
        return any(site.action != definition.name for site in trial.sites)

    def _callee(self, term: Term) -> Term | None:
        found = self._names.meaning(term)
        found_or_override = found and self._names.overridden(found)
        is_operator = found_or_override and found_or_override.node.type == "operator_definition"
        return found if is_operator else None


def _is_alternative(term: Term) -> bool:
    node = term.node.parent
    while node and node.type != "operator_definition":
        if term.at(node).operator in ("disj_list", "lor"):
            return True
        node = node.parent
    return False

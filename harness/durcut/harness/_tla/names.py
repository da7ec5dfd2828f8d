"""What a name means, across EXTENDS, INSTANCE and the configuration's overrides."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tree_sitter import Node

from durcut.harness._tla.config import Config
from durcut.harness._tla.modules import DEFINITIONS, Module, descendants, name_of, parts, text_of

_ACTION_SYNTAX = {"prime", "unchanged"}
_LIVENESS_SYNTAX = {"eventually", "leads_to", "fairness", "plus_arrow"}
_ANYWHERE = 1 << 62


@dataclass(frozen=True)
class Term:
    """A piece of a module. `via` is the INSTANCE through which we see that module, if any."""

    node: Node
    module: Module
    via: "Term | None" = None

    def at(self, node: Node) -> "Term":
        return Term(node, self.module, self.via)

    def field(self, name: str) -> "Term":
        return self.at(self.node.child_by_field_name(name) or self.node)

    @property
    def name(self) -> str:
        return name_of(self.node)

    @property
    def operator(self) -> str:
        """The kind of a prefix or infix operator, such as `lor`, or else the kind of the node."""
        return (self.node.child_by_field_name("symbol") or self.node).type


class Names:
    def __init__(self, modules: Mapping[str, Module], root: str, config: Config) -> None:
        self._modules = modules
        self._root = modules[root]
        self._overrides: dict[Node, Term] = {}
        for constant in config.constants:
            home = modules.get(constant.module or root)
            old = home and self._find(constant.name, home, None)
            new = self._find(constant.value, self._root, None)
            if old and new and constant.operator == "<-":
                self._overrides[old.node] = new

    def top(self, name: str) -> Term | None:
        """The definition or declaration of a name of the root module, before overrides."""
        return self._find(name, self._root, None)

    def extended(self) -> list[Module]:
        """The root and all that it extends, whose constants and variables are its own."""
        found = [self._root]
        for module in found:
            bases = filter(None, map(self._modules.get, module.extends))
            found += [base for base in bases if base not in found]
        return found

    def overridden(self, definition: Term) -> Term:
        return self._overrides.get(definition.node, definition)

    def meaning(self, use: Term) -> Term | None:
        """What `A`, `A(x)` or `M!A(x)` refers to, before overrides. None for any other term."""
        node = use.node
        if node.type in ("identifier_ref", "bound_op"):
            return self._find(use.name, use.module, use.via, node.start_byte)
        if node.type != "prefixed_op":
            return None
        path = [use.at(parts(step)[0]) for step in parts(use.field("prefix").node) if parts(step)]
        found = self.meaning(path[0]) if path else None
        for step in [*path[1:], use.field("op")]:
            if found is None or found.node.type != "module_definition":
                return None
            found = self._find_in_instance(step.name, found.field("definition"))
        return found

    def is_action(self, term: Term) -> bool:
        return any(each.node.type in _ACTION_SYNTAX for each in self.expansion(term, "enabled"))

    def is_liveness(self, term: Term) -> bool:
        return any(each.node.type in _LIVENESS_SYNTAX for each in self.expansion(term))

    def variables(self, term: Term) -> set[str]:
        """The root module's variables that `term` reads."""
        return {
            each.name
            for each in self.expansion(term)
            if each.node.parent and each.node.parent.type == "variable_declaration"
        }

    def expansion(self, term: Term, not_under: str = "") -> Iterator[Term]:
        """Every node of `term` and of all that it refers to, but for one operator's operands."""
        seen: set[Term] = set()
        stack = [term]
        while stack:
            yield (term := stack.pop())
            if term.operator == not_under:
                continue
            inner = [term.at(node) for node in parts(term.node)]
            if term.node.type == "prefixed_op":  # M and A in M!A are not names of this module
                calls = [node for node in descendants(term.node) if node.type == "bound_op"]
                inner = [term.at(n) for c in calls for n in c.children_by_field_name("parameter")]
            found = self.meaning(term)
            if found and found not in seen and not _is_field_name(term.node):
                seen.add(found)
                stack.append(self.overridden(found))
            stack += inner

    def _find(
        self,
        name: str,
        module: Module,
        via: Term | None,
        before: int = _ANYWHERE,
        path: tuple[Module, ...] = (),
    ) -> Term | None:
        """A use sees only what comes `before` it, so a parameter is not taken for a later name."""
        if module in path:  # a cycle of imports, which the tool will report
            return None
        path = (*path, module)
        node = module.declared.get(name)
        if node and (node.start_byte <= before or name in module.recursive):
            is_parameter = node.type not in DEFINITIONS
            return self._substitute(name, via) if via and is_parameter else Term(node, module, via)
        for base in filter(None, map(self._modules.get, module.extends)):
            if found := self._find(name, base, via, _ANYWHERE, path):
                return found
        for instance in (Term(n, module, via) for n in module.instances if n.end_byte <= before):
            if found := self._find_in_instance(name, instance, path):
                return found
        return None

    def _find_in_instance(
        self, name: str, instance: Term, path: tuple[Module, ...] = ()
    ) -> Term | None:
        module = self._modules.get(text_of(parts(instance.node)[0]))
        found = module and self._find(name, module, instance, _ANYWHERE, path)
        return found if found and found.node.type in DEFINITIONS else None

    def _substitute(self, name: str, instance: Term) -> Term | None:
        """What the instantiated module's parameter `name` stands for."""
        for substitution in parts(instance.node)[1:]:
            if parts(substitution) and text_of(parts(substitution)[0]) == name:
                return instance.at(parts(substitution)[-1])
        return self._find(name, instance.module, instance.via, instance.node.start_byte)


def _is_field_name(node: Node) -> bool:
    parent = node.parent
    if parent is None or node.type != "identifier_ref":
        return False
    if parent.type == "record_value":
        return node != parts(parent)[0]
    return parent.type == "except_update_record_field"

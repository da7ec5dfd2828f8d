"""TLA+ modules as syntax trees, and the search for the modules that they import."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import tree_sitter_tlaplus
from tree_sitter import Language, Node, Parser

from durcut.harness._claims.claim import ClaimError
from durcut.harness._claims.text import read_text

with warnings.catch_warnings():  # the grammar's binding predates tree-sitter's capsules
    warnings.simplefilter("ignore", DeprecationWarning)
    _LANGUAGE = Language(tree_sitter_tlaplus.language())

DEFINITIONS = ("operator_definition", "function_definition", "module_definition")
_DECLARATIONS = ("variable_declaration", "constant_declaration")


def text_of(node: Node | None) -> str:
    return node.text.decode() if node and node.text else ""


def name_of(node: Node) -> str:
    return text_of(node.child_by_field_name("name") or node)


def parts(node: Node) -> list[Node]:
    """The children that carry meaning."""
    return [child for child in node.named_children if "comment" not in child.type]


def descendants(node: Node) -> Iterator[Node]:
    stack = [node]
    while stack:
        yield (node := stack.pop())
        stack += reversed(parts(node))


@dataclass(frozen=True, eq=False)
class Module:
    name: str
    text: str
    tree: Node

    @cached_property
    def units(self) -> list[Node]:
        """The top-level declarations and definitions."""
        bodies = [node for node in parts(self.tree) if node.type == "module"]
        units = parts(bodies[0]) if bodies else []
        return [parts(unit)[0] if unit.type == "local_definition" else unit for unit in units]

    @cached_property
    def declared(self) -> dict[str, Node]:
        """The module's own definitions, constants and variables."""
        nodes = [unit for unit in self.units if unit.type in DEFINITIONS]
        nodes += [node for unit in self.units if unit.type in _DECLARATIONS for node in parts(unit)]
        return {name_of(node): node for node in nodes}

    @cached_property
    def recursive(self) -> set[str]:
        """The names that may be used before their definitions."""
        units = [unit for unit in self.units if unit.type == "recursive_declaration"]
        return {name_of(node) for unit in units for node in parts(unit)}

    @cached_property
    def extends(self) -> list[str]:
        return [text_of(n) for unit in self.units if unit.type == "extends" for n in parts(unit)]

    @cached_property
    def instances(self) -> list[Node]:
        """Those with no name, whose definitions become the module's own."""
        return [unit for unit in self.units if unit.type == "instance"]

    @cached_property
    def imports(self) -> list[str]:
        names = []
        for node in descendants(self.tree):
            if node.type == "extends":
                names += parts(node)
            elif node.type == "instance":
                names += parts(node)[:1]
        return [text_of(name) for name in names]

    def first_error_line(self) -> int | None:
        node = self.tree
        while broken := [child for child in node.children if child.has_error]:
            node = broken[0]
        return node.start_point.row + 1 if self.tree.has_error else None


@cache
def parse_module(name: str, text: str) -> Module:
    return Module(name, text, Parser(_LANGUAGE).parse(text.encode()).root_node)


def gather(root: Path, folders: Sequence[Path], generated: Mapping[str, str]) -> dict[str, Module]:
    """`root` and all that it imports. A module in no folder is the tool's to supply, or to miss."""
    if root.suffix != ".tla":
        raise ClaimError(f"{root}: a module's file name ends in .tla")
    modules: dict[str, Module] = {}
    wanted = [root.stem]
    while wanted:
        name = wanted.pop()
        if name in modules:
            continue
        files = [folder / f"{name}.tla" for folder in (root.parent, *folders)]
        file = next((file for file in files if file.is_file()), None)
        text = generated.get(name) or (read_text(file) if file else None)
        if text is not None:
            modules[name] = parse_module(name, text)
            wanted += modules[name].imports
    return modules

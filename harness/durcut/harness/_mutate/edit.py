"""Rewrites the text of a module, and keeps the columns that give bulleted lists their meaning."""

from collections.abc import Iterable
from typing import NamedTuple

from tree_sitter import Node

from durcut.harness._tla.modules import Module, parts, text_of


class Insertion(NamedTuple):
    position: int
    rank: int  # orders those at one position, so that they nest
    text: str


def tokens(node: Node) -> list[Node]:
    if "comment" in node.type:
        return []
    if node.type == "string" or not node.children:
        return [node] if text_of(node) else []
    return [token for child in node.children for token in tokens(child)]


def end(node: Node) -> int:
    """A bulleted list's node runs on over the comments and blanks that follow it."""
    return tokens(node)[-1].end_byte


def on_one_line(node: Node) -> str:
    text, done = "", node.start_byte
    for token in tokens(node):
        text += (" " if token.start_byte > done else "") + text_of(token)
        done = token.end_byte
    return text.strip()


def copy_of(module: Module, node: Node) -> str:
    """The node's text in parentheses, to be put anywhere to the right of its bullet."""
    source = module.text.encode()
    return f"({_new_line(source, node.start_byte)}{source[node.start_byte : end(node)].decode()})"


def replaced(module: Module, node: Node, text: str) -> str:
    source, stop = module.text.encode(), end(node)
    before, after = source[: node.start_byte].decode(), source[stop:].decode()
    return before + text + _new_line(source, stop) + after


def around(node: Node, before: str, after: str) -> list[Insertion]:
    size = end(node) - node.start_byte
    return [Insertion(node.start_byte, (1 << 32) - size, before), Insertion(end(node), size, after)]


def extending(module: Module, name: str) -> Insertion:
    for unit in module.units:
        if unit.type == "extends":
            return Insertion(parts(unit)[-1].end_byte, 0, f", {name}")
    header = [unit for unit in module.units if unit.type == "header_line"][1]
    return Insertion(header.end_byte, 0, f"\nEXTENDS {name}")


def inserted(module: Module, insertions: Iterable[Insertion]) -> str:
    source = module.text.encode()
    pieces, done = [], 0
    for position, _, text in sorted(insertions):
        pieces += [source[done:position].decode(), text, _new_line(source, position)]
        done = position
    return "".join(pieces) + source[done:].decode()


def _new_line(source: bytes, position: int) -> str:
    line = source[source.rfind(b"\n", 0, position) + 1 : position].decode()
    return "\n" + "".join(char if char == "\t" else " " for char in line)

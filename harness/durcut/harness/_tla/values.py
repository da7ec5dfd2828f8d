"""TLA+ values as TLC prints them."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_TOKEN = re.compile(_STRING.pattern + r"|\|->|:>|@@|<<|>>|\.\.|-?\w+|\S")


@dataclass(frozen=True)
class Atom:
    """A number, a Boolean, a model value, or a string in its quotes."""

    text: str


@dataclass(frozen=True)
class Set:
    members: tuple["Value", ...]


@dataclass(frozen=True)
class Function:
    """Records and sequences too."""

    entries: tuple[tuple["Value", "Value"], ...]

    def is_sequence(self) -> bool:
        return all(key == Atom(str(n)) for n, (key, _) in enumerate(self.entries, 1))


Value = Atom | Set | Function


def string(text: str) -> Atom:
    return Atom('"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"')


def sequence(items: list[Value]) -> Function:
    return Function(tuple((Atom(str(n)), item) for n, item in enumerate(items, 1)))


def parse_value(text: str) -> Value:
    """Text of a form that is not known here stays as it is."""
    tokens = deque(_TOKEN.findall(text))
    try:
        value = _value(tokens)
    except (IndexError, ValueError):
        return Atom(" ".join(text.split()))
    return Atom(" ".join(text.split())) if tokens else value


def _value(tokens: deque[str]) -> Value:
    token = tokens.popleft()
    if token == "{":
        return Set(tuple(_value(tokens) for _ in _items(tokens, ",", "}")))
    if token == "<<":
        return sequence([_value(tokens) for _ in _items(tokens, ",", ">>")])
    if token == "[":
        fields = _items(tokens, ",", "]")
        return Function(tuple(_entry(string(tokens.popleft()), "|->", tokens) for _ in fields))
    if token == "(":
        pairs = _items(tokens, "@@", ")")
        return Function(tuple(_entry(_value(tokens), ":>", tokens) for _ in pairs))
    if tokens and tokens[0] == "..":
        tokens.popleft()
        return Set(tuple(Atom(str(n)) for n in range(int(token), int(tokens.popleft()) + 1)))
    return Atom(token)


def _items(tokens: deque[str], separator: str, close: str) -> Iterator[None]:
    """Yields before each item of a list, and consumes the punctuation."""
    while tokens[0] != close:
        yield
        if tokens[0] == separator:
            tokens.popleft()
    tokens.popleft()


def _entry(key: Value, arrow: str, tokens: deque[str]) -> tuple[Value, Value]:
    if tokens.popleft() != arrow:
        raise ValueError(arrow)
    return key, _value(tokens)


def to_tla(value: Value, atom: Callable[[str], str] = str) -> str:
    """An expression for the value, in a module that extends TLC."""
    if isinstance(value, Atom):
        return atom(value.text)
    if isinstance(value, Set):
        return "{" + ", ".join(to_tla(member, atom) for member in value.members) + "}"
    if value.is_sequence():
        return "<<" + ", ".join(to_tla(item, atom) for _, item in value.entries) + ">>"
    pairs = (f"{to_tla(key, atom)} :> {to_tla(item, atom)}" for key, item in value.entries)
    return "(" + " @@ ".join(pairs) + ")"


class _Mapping(dict[Any, Any]):
    """Can be a member of a set."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def to_python(value: Value, text: Callable[[str], str] = str) -> Any:
    """A frozenset, a tuple for a sequence, a dict for any other function, or a plain value.

    A model value is its name. `text` is applied to each string.
    """
    if isinstance(value, Set):
        return frozenset(to_python(member, text) for member in value.members)
    if isinstance(value, Function):
        entries = [(to_python(key, text), to_python(item, text)) for key, item in value.entries]
        return tuple(item for _, item in entries) if value.is_sequence() else _Mapping(entries)
    if _STRING.fullmatch(value.text):
        return text(json.loads(value.text, strict=False))
    if value.text in ("TRUE", "FALSE"):
        return value.text == "TRUE"
    return int(value.text) if re.fullmatch(r"-?\d+", value.text) else value.text


def to_prose(value: Value) -> str:
    """The value with as little punctuation as a reader needs."""
    if isinstance(value, Atom):
        return value.text[1:-1] if len(value.text) > 2 and value.text[0] == '"' else value.text
    if isinstance(value, Set):
        return "{" + ", ".join(map(to_prose, value.members)) + "}"
    if value.is_sequence():
        return "[" + ", ".join(to_prose(item) for _, item in value.entries) + "]"
    return "(" + ", ".join(f"{to_prose(k)}: {to_prose(v)}" for k, v in value.entries) + ")"


State = Mapping[str, Value]

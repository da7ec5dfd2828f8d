"""TLC's configuration files, read so that a claim can vary them."""

import dataclasses
import re
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from durcut.harness._claims.claim import ClaimError

_LISTS = ("CONSTANT", "INVARIANT", "PROPERTY", "CONSTRAINT", "ACTION_CONSTRAINT")
_SINGLES = ("SPECIFICATION", "INIT", "NEXT", "SYMMETRY", "VIEW", "ALIAS", "CHECK_DEADLOCK")
_KEYWORDS = {
    **{word: word for word in (*_LISTS, *_SINGLES, "POSTCONDITION")},
    **{f"{word}S": word for word in _LISTS},
    "PROPERTIES": "PROPERTY",
}
_TOKEN = re.compile(r'\\\*[^\n]*|\(\*|"(?:[^"\\\n]|\\.)*"|<-|-?\w+|\S')


@dataclass(frozen=True)
class Constant:
    """`name = value`, or `name <- value`. With `module`, it applies to that module's `name`."""

    name: str
    module: str
    operator: str
    value: str

    def __str__(self) -> str:
        scope = f"[{self.module}] " if self.module else ""
        return f"{self.name} {self.operator} {scope}{self.value}"


@dataclass(frozen=True)
class Config:
    constants: tuple[Constant, ...] = ()
    sections: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def __getitem__(self, keyword: str) -> tuple[str, ...]:
        return self.sections.get(keyword, ())

    def with_sections(self, **sections: tuple[str, ...]) -> "Config":
        return dataclasses.replace(self, sections={**self.sections, **sections})

    def with_constant(self, new: Constant) -> "Config":
        kept = [old for old in self.constants if (old.name, old.module) != (new.name, new.module)]
        return dataclasses.replace(self, constants=(*kept, new))

    def __str__(self) -> str:
        lines = [f"CONSTANT {constant}" for constant in self.constants]
        lines += [f"{word} {name}" for word, names in self.sections.items() for name in names]
        return "".join(f"{line}\n" for line in lines)


def parse_config(text: str, place: str) -> Config:
    tokens = _Tokens(text, place)
    constants = []
    sections: dict[str, tuple[str, ...]] = {}
    section = None
    while tokens.peek():
        if tokens.peek() in _KEYWORDS:
            section = _KEYWORDS[tokens.take()]
        elif section == "CONSTANT":
            constants.append(_constant(tokens))
        elif section is None or (section in _SINGLES and section in sections):
            raise tokens.error("a keyword such as SPECIFICATION or INVARIANT")
        else:
            sections[section] = (*sections.get(section, ()), tokens.name())
    return Config(tuple(constants), sections)


def parse_constant(text: str, place: str) -> Constant:
    tokens = _Tokens(text, place)
    constant = _constant(tokens)
    if tokens.peek():
        raise tokens.error("nothing more")
    return constant


class _Tokens:
    def __init__(self, text: str, place: str) -> None:
        self._text = text
        self._place = place
        self._matches: deque[re.Match[str]] = deque()
        position = 0
        while match := _TOKEN.search(text, position):
            position = match.end()
            if match[0] == "(*":
                position = self._end_of_comment(match.start())
            elif not match[0].startswith("\\*"):
                self._matches.append(match)

    def _end_of_comment(self, start: int) -> int:
        depth = 0
        for bracket in re.compile(r"\(\*|\*\)").finditer(self._text, start):
            depth += 1 if bracket[0] == "(*" else -1
            if depth == 0:
                return bracket.end()
        raise ClaimError(f"{self._where(start)}: this comment never ends")

    def _where(self, position: int) -> str:
        line = self._text.count("\n", 0, position) + 1
        return f"{self._place}:{line}" if "\n" in self._text else self._place

    def error(self, wanted: str) -> ClaimError:
        position = self._matches[0].start() if self._matches else len(self._text.rstrip())
        found = repr(self.peek()) if self._matches else "the end"
        return ClaimError(f"{self._where(position)}: expected {wanted}, found {found}")

    def peek(self) -> str:
        return self._matches[0][0] if self._matches else ""

    def take(self, *allowed: str) -> str:
        if allowed and self.peek() not in allowed:
            raise self.error(" or ".join(f"`{token}`" for token in allowed))
        return self._matches.popleft()[0]

    def name(self) -> str:
        if not re.fullmatch(r"\w+", self.peek()) or self.peek() in _KEYWORDS:
            raise self.error("a name")
        return self.take()


def _constant(tokens: _Tokens) -> Constant:
    name = tokens.name()
    while tokens.peek() == "!":
        name += tokens.take() + tokens.name()
    if tokens.peek() == "(":
        name += _list(tokens, ")")
    operator = tokens.take("=", "<-")
    module = ""
    if tokens.peek() == "[":
        tokens.take()
        module = tokens.name()
        tokens.take("]")
    return Constant(name, module, operator, tokens.name() if operator == "<-" else _value(tokens))


def _value(tokens: _Tokens) -> str:
    if tokens.peek() == "{":
        return _list(tokens, "}")
    if not re.fullmatch(r'-?\w+|".*"', tokens.peek()) or tokens.peek() in _KEYWORDS:
        raise tokens.error("a number, a string, a model value or a set")
    return tokens.take()


def _list(tokens: _Tokens, close: str) -> str:
    opening = tokens.take()
    items = [] if tokens.peek() == close else [_value(tokens)]
    while tokens.take(",", close) == ",":
        items.append(_value(tokens))
    return opening + ", ".join(items) + close

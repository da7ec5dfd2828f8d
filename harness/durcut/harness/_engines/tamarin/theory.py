"""What can be read from a theory's text without Tamarin: its files, flags, lemmas and rules.

All branches of the preprocessor are read. Tamarin alone says what a variant holds.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from durcut.harness._claims.claim import ClaimError
from durcut.harness._claims.text import read_text

_COMMENT = re.compile(r"""('[^'\n]*'|#include\s*"[^"\n]*")|//[^\n]*|/\*.*?\*/""", re.S)
_RULE = re.compile(r"\brule\s+(?:\(modulo \w+\)\s*)?(\w+)\s*(?:\[[^\]]*\]\s*)?:")
_ITEM = re.compile(r"\b(lemma|restriction|rule)\s+(?:\(modulo \w+\)\s*)?(\w+)")
_LET = re.compile(r"\s*let\b(.*?)\bin\s*(?=\[)", re.S)
_SENTENCE = re.compile(r"((?:^[ \t]*///.*\n)+)[ \t]*rule\s+(\w+)", re.M)
_VARIABLE = re.compile(r"(?<![\w'])[A-Za-z]\w*(?![\w'(])")


@dataclass(frozen=True)
class Fact:
    name: str  # with its `!`, if it is persistent
    arguments: tuple[str, ...]


@dataclass(frozen=True)
class Rule:
    name: str
    premises: tuple[Fact, ...]
    actions: tuple[Fact, ...]
    conclusions: tuple[Fact, ...]


class Theory:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._files: dict[Path, str] = {}
        self._read(Path(os.path.abspath(root)), ())
        self._top = Path(os.path.commonpath([file.parent for file in self._files]))
        self._code = "\n".join(map(_without_comments, self._files.values()))

    def _read(self, file: Path, including: tuple[Path, ...]) -> None:
        if file in including:
            raise ClaimError(f"{file} includes itself")
        self._files[file] = read_text(file)
        for name in re.findall(r'#include\s*"([^"]*)"', _without_comments(self._files[file])):
            if os.path.isabs(name):
                raise ClaimError(f"{file}: #include needs a relative path, not {name}")
            self._read(Path(os.path.normpath(file.parent / name)), (*including, file))

    @property
    def texts(self) -> dict[str, str]:
        """The root first, then all that it includes, by paths that keep the includes working."""
        return {str(file.relative_to(self._top)): text for file, text in self._files.items()}

    @property
    def flags(self) -> set[str]:
        conditions = " ".join(re.findall(r"#ifdef\b(.*)", self._code))
        return set(re.findall(r"\w+", conditions)) - {"not"}

    @property
    def lemmas(self) -> set[str]:
        return set(re.findall(r"\blemma\s+(\w+)", self._code))

    @property
    def items(self) -> list[tuple[str, str, str]]:
        """Each lemma, restriction and rule: its keyword, its name, and its text up to the next.

        The first is all that comes before them, such as the equations.
        """
        before, *rest = _ITEM.split(self._code)
        return [("", "", before), *zip(rest[::3], rest[1::3], rest[2::3], strict=True)]

    @cached_property
    def sentences(self) -> dict[str, str]:
        """The `///` comment above each rule. Two rules of one name cannot be told apart."""
        names = [rule.name for rule in self.rules]
        return {
            name: " ".join(comment.replace("///", " ").split())
            for text in self._files.values()
            for comment, name in _SENTENCE.findall(text)
            if names.count(name) == 1
        }

    @cached_property
    def rules(self) -> list[Rule]:
        return [_rule(head[1], self._code[head.end() :]) for head in _RULE.finditer(self._code)]

    def refuse_macros_around_state(self) -> None:
        """Tamarin 1.10 looks for growing state before it expands macros.

        It takes `S(id, x) --> S(id, m(x))` to grow strictly even if `m(x) = x`, and can then
        verify a false lemma.
        """
        macros = set()
        for block in re.split(r"\bmacros\s*:", self._code)[1:]:
            definitions = re.split(r"\b(?:rule|equations|restriction|lemma)\b", block)[0]
            macros.update(re.findall(r"(\w+)\s*\([^()]*\)\s*=", definitions))
        for rule in self.rules:
            for fact, one, other in _rewrites(rule):
                called = macros & set(re.findall(r"(\w+)\s*\(", other))
                if called and set(_VARIABLE.findall(one)) <= set(_VARIABLE.findall(other)):
                    raise ClaimError(
                        f"{self.root}: rule {rule.name} rewrites {fact} through the macro "
                        f"{min(called)}, which Tamarin may wrongly take for a growing term: "
                        "write the term out"
                    )


def _without_comments(text: str) -> str:
    return _COMMENT.sub(lambda match: match[1] or " ", text)


def _rewrites(rule: Rule) -> Iterator[tuple[str, str, str]]:
    """Each argument that the rule changes in a linear fact, with its counterpart, both ways."""
    for old in rule.premises:
        for new in rule.conclusions:
            if old.name == new.name and not old.name.startswith("!"):
                for before, after in zip(old.arguments, new.arguments, strict=False):
                    if before.split() != after.split():
                        yield old.name, before, after
                        yield old.name, after, before


def _rule(name: str, text: str) -> Rule:
    bindings: list[str] = []
    if let := _LET.match(text):
        bindings, text = re.split(r"(\w+)\s*=", let[1])[1:], text[let.end() :]
    premises, text = _bracketed(text)
    actions, text = ("", text) if text.lstrip().startswith("-->") else _bracketed(text)
    sections = [premises, actions, _bracketed(text)[0]]
    for bound, term in reversed(list(zip(bindings[::2], bindings[1::2], strict=True))):
        use = re.compile(rf"(?<![\w'~$%]){bound}(?![\w'(])")
        sections = [term.strip().join(use.split(section)) for section in sections]
    return Rule(name, *(tuple(map(_fact, _split(section))) for section in sections))


def _bracketed(text: str) -> tuple[str, str]:
    """What is in the first square brackets, and what follows them."""
    inside = re.search(r"\[((?:'[^']*'|\[[^\]]*\]|[^\[\]'])*)\]", text)
    return (inside[1], text[inside.end() :]) if inside else ("", "")


def _fact(text: str) -> Fact:
    name, _, rest = text.partition("(")
    return Fact(name.strip(), tuple(_split(rest.rpartition(")")[0])))


def _split(text: str) -> list[str]:
    """At the commas that are in no brackets."""
    parts, depth = [""], 0
    for token in re.findall(r"'[^']*'|<<|.", text, re.S):
        depth += {"(": 1, "[": 1, "<": 1, "<<": 2, ")": -1, "]": -1, ">": -1}.get(token, 0)
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts if part.strip()]

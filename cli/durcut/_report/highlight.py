"""Source text as coloured lines of HTML."""

import functools
from html import escape
from typing import ClassVar

from pygments.lexer import Lexer, RegexLexer, words
from pygments.lexers import TextLexer, get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, String, Text, _TokenType
from pygments.util import ClassNotFound

_CLASSES = {
    Comment: "c",
    Keyword: "k",
    String: "s",
    Number: "n",
    Name.Function: "f",
    Name.Class: "f",
    Name.Tag: "f",
    Generic.Prompt: "c",
    Generic.Output: "o",
    Generic.Inserted: "s",
    Generic.Deleted: "d",
}
_TLA_WORDS = """ASSUME CASE CHOOSE CONSTANT CONSTANTS DOMAIN ELSE ENABLED EXCEPT EXTENDS FALSE IF IN
INSTANCE INVARIANT INVARIANTS LAMBDA LET LOCAL MODULE OTHER PROPERTIES PROPERTY RECURSIVE
SPECIFICATION SUBSET THEN THEOREM TRUE UNCHANGED UNION VARIABLE VARIABLES WITH"""


class _Tla(RegexLexer):
    tokens: ClassVar = {
        "root": [
            (r"\\\*.*|^[-=]{4,}.*", Comment),
            (r"\(\*[\s\S]*?\*\)", Comment),
            (r'"[^"\n]*"', String),
            (r"^\w+(?=(\([^)\n]*\))?\s*==)", Name.Function),
            (words(_TLA_WORDS.split(), suffix=r"\b"), Keyword),
            (r"\\[A-Za-z]+|/\\|\\/", Keyword),
            (r"\d+\b", Number),
            (r"\w+| +|[\s\S]", Text),
        ]
    }


class _Tamarin(RegexLexer):
    tokens: ClassVar = {
        "root": [
            (r"//.*|/\*[\s\S]*?\*/", Comment),
            (r"(?:(?<=rule )|(?<=lemma )|(?<=restriction ))\w+", Name.Function),
            (r"(?:rule|lemma|restriction|theory)\b", Keyword),
            (r"^\s*#[a-z]{2,}|(?:All|Ex|not|let|in|begin|end|exists-trace)\b", Keyword),
            (r"'[^'\n]*'", String),
            (r"\w+| +|[\s\S]", Text),
        ]
    }


def lines(text: str, language: str) -> list[str]:
    """`language` is a file's suffix, or the name on a fenced block."""
    done: list[list[str]] = [[]]
    for _, kind, value in _lexer(language).get_tokens_unprocessed(text.rstrip("\n") + "\n"):
        name = _class_of(kind)
        for number, part in enumerate(value.split("\n")):
            if number:
                done.append([])
            part = escape(part, quote=False)
            done[-1].append(f'<i class="{name}">{part}</i>' if name and part else part)
    return ["".join(line) for line in done[:-1]]


@functools.cache
def _class_of(kind: _TokenType) -> str:
    return _CLASSES.get(kind) or (_class_of(kind.parent) if kind.parent else "")


@functools.cache
def _lexer(language: str) -> Lexer:
    if language in ("tla", "cfg"):
        return _Tla()
    if language in ("spthy", "spthyi"):
        return _Tamarin()
    try:
        lexer: Lexer = get_lexer_by_name(
            {"v": "coq", "jsonl": "json"}.get(language, language or "text")
        )
    except ClassNotFound:
        lexer = TextLexer()
    return lexer

"""A history's lines, as the words that the extracted code reads. This file is trusted.

It shares nothing with the checker's parser, and does no more than spell each event another way:
pairing responses with requests is part of the Coq definitions. The checker has already refused bad
input, so whatever is odd here is only an error, without advice.
"""

import io
import json
from collections.abc import Iterator
from typing import Any

Line = dict[str, Any]


class Unreadable(ValueError):
    pass


def words(text: bytes) -> Iterator[str]:
    """One line for each event, and for a known initial value."""
    speller = _Speller()
    for number, line in enumerate(io.BytesIO(text), 1):
        try:
            if fields := _fields(line):
                yield speller.spell(fields) + "\n"
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Unreadable(f"line {number}: {error!r}") from None


def instants(text: bytes) -> dict[int, int]:
    """The position of each line's event. Only hints depend on it, so it may be quick, not exact."""
    lines = enumerate(io.BytesIO(text), 1)
    filled = [number for number, line in lines if line.decode(errors="replace").strip(_PADDING)]
    has_header = next(words(text)).startswith("initial")
    return {number: instant for instant, number in enumerate(filled[has_header:])}


def _whole(number: str) -> str | float:
    """An integer is the same as its decimal string, also when it is written 7.0."""
    whole, _, fraction = number.partition(".")
    if fraction.strip("0") or "e" in whole.lower():
        return float(number)
    return "0" if whole == "-0" else whole


_JSON = json.JSONDecoder(parse_int=_whole, parse_float=_whole)
_PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\ufeff\x1a"


def _fields(line: bytes) -> Line | None:
    """None for a blank line, and for a last one that is cut off."""
    if line.endswith(b"\n"):
        text = line.decode().strip(_PADDING)
        parsed = _JSON.decode(text) if text else {}
    else:
        try:
            parsed = _JSON.decode(line.decode(errors="replace").strip(_PADDING + "\0\ufffd"))
        except json.JSONDecodeError:
            return None
    return {key.lower(): it for key, it in parsed.items() if it is not None and key.isascii()}


class _Speller:
    """Numbers the values and the ids: equal strings, and only they, get equal numbers."""

    def __init__(self) -> None:
        self._values: dict[str, str] = {}
        self._ids: dict[str, str] = {}

    def spell(self, line: Line) -> str:
        if "type" not in line and "durcut" in line:
            return f"initial {self._value(line.get('initial'))}"
        kind = _keyword(line["type"])
        if kind == "crash":
            return "crash"
        request = _numbered(self._ids, line["id"])
        if kind == "invoke":
            return self._invocation(request, line)
        if kind == "ok":
            return f"ok {request} {self._data(line)}"
        if kind == "fail":
            return f"fail {request}"
        raise ValueError(kind)

    def _invocation(self, request: str, line: Line) -> str:
        op = _keyword(line["op"])
        if op == "flush":
            return f"flush {request}"
        usual = len(line["values"]) if op == "write" and "values" in line else 1
        place = f"{request} {int(line['block'])} {int(line.get('count', usual))}"
        if op == "read":
            return f"read {place}"
        flags = set(map(_keyword, line.get("flags", ())))
        if op not in ("write", "discard") or flags - {"fua", "preflush"}:
            raise ValueError(op, flags)
        data = self._data(line if op == "write" else {})
        return f"write {place} {'fua' in flags} {'preflush' in flags} {data}".lower()

    def _data(self, line: Line) -> str:
        if "values" in line:
            return " ".join(["each", *map(self._value, line["values"])])
        return f"same {self._value(line.get('value'))}"

    def _value(self, value: object) -> str:
        return "-" if value is None else _numbered(self._values, value)


def _numbered(numbers: dict[str, str], text: object) -> str:
    if not isinstance(text, str):
        raise TypeError(text)
    return numbers.setdefault(text, str(len(numbers)))


def _keyword(word: str) -> str:
    return word.strip().lower()

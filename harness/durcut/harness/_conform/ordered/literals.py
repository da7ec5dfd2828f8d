"""A log's JSON as TLA+, and back. This is the only way from a log into a module."""

import re
import string
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote, unquote

from durcut.harness._conform.lines import shown
from durcut.harness._tla.values import Value, to_python
from durcut.model._sim.logged import MAP, SET, to_json

# Any other character is written as %XX, so no string can end early or be read as an escape.
_PLAIN = " " + "".join(char for char in string.punctuation if char not in '"\\%`')
_FIELD = re.compile(r"[a-z][A-Za-z0-9_]*")  # which no keyword is
_LARGEST = 2**31 - 1
_DEEPEST = 32


def literal(value: object, depth: int = 0) -> str:
    """Raises `ValueError` for what TLC has no value for."""
    if depth > _DEEPEST:
        raise ValueError(f"a value nests more than {_DEEPEST} deep")
    match value:
        case bool():
            return str(value).upper()
        case int() if abs(value) <= _LARGEST:
            return str(value) if value >= 0 else f"({value})"
        case int():
            raise ValueError(f"{shown(value)} does not fit TLC's 32 bits; write it as a string")
        case str():
            # TLC marks its own messages with @!.
            return f'"{quote(value, _PLAIN, errors="surrogatepass").replace("@!", "@%21")}"'
        case list():
            return f"<<{', '.join(literal(item, depth + 1) for item in value)}>>"
        case dict() if any(key.startswith("#") for key in value):
            return _tagged(value, depth + 1)
        case dict():
            return record({key: literal(item, depth + 1) for key, item in value.items()})
    raise ValueError(f"TLA+ has no value for {shown(value)}")


def record(fields: Mapping[str, str]) -> str:
    """`fields` has a literal for each name."""
    if fields and all(map(_FIELD.fullmatch, fields)):
        return f"[{', '.join(f'{name} |-> {text}' for name, text in fields.items())}]"
    return _function({literal(name): text for name, text in fields.items()})


def _function(pairs: Mapping[str, str]) -> str:
    return f"({' @@ '.join(f'{key} :> {text}' for key, text in pairs.items()) or '<<>>'})"


def _tagged(value: Mapping[str, Any], depth: int) -> str:
    (tag, items), *others = value.items()
    if others or tag not in (SET, MAP) or not isinstance(items, list):
        raise ValueError(f'an object with a # key is {{"{SET}":[...]}} or {{"{MAP}":[...]}}')
    if tag == SET:
        _require_one_type(items, "the members of a set")
        return f"{{{', '.join(literal(item, depth) for item in items)}}}"
    if not all(isinstance(item, list) and len(item) == 2 for item in items):
        raise ValueError(f"each item of a {MAP} is [key, value]")
    _require_one_type((key for key, _ in items), f"the keys of a {MAP}")
    pairs = {literal(key, depth): literal(item, depth) for key, item in items}
    if len(pairs) < len(items):
        raise ValueError(f"a {MAP} has a key twice")
    return _function(pairs)


def _require_one_type(items: Iterable[object], what: str) -> None:
    if len({list if isinstance(item, dict) else type(item) for item in items}) > 1:
        raise ValueError(f"TLC needs {what} to be of one type")


def as_logged(value: Value) -> object:
    """What TLC printed, as a log would write it."""
    return to_json(to_python(value, lambda text: unquote(text, errors="replace")))

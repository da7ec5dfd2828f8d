"""Python's values as a protocol log writes them. docs/protocol-log.md has the format."""

import json
from collections.abc import Iterable, Mapping, Set

SET, MAP = "#set", "#map"


def to_json(value: object) -> object:
    """A copy, so that the log keeps what was true at the time."""
    if isinstance(value, str | int):
        return value
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, Set):
        return {SET: _in_order(map(to_json, value))}
    if not isinstance(value, Mapping):
        raise TypeError(f"a protocol log cannot hold {value!r}")
    if all(isinstance(key, str) and not key.startswith("#") for key in value):
        return {key: to_json(value[key]) for key in sorted(value)}
    return {MAP: _in_order(map(to_json, value.items()))}


def _in_order(items: Iterable[object]) -> list[object]:
    """The same in every process, which the order of a set is not."""
    return sorted(items, key=json.dumps)

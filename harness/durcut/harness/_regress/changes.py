"""What differs between two versions of a claim, and between their outcomes."""

import difflib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from durcut.harness._claims.claim import Clause, Outcome
from durcut.harness._regress.version import Version

# In the order of a report. After a change of one of these kinds, a pass may mean less than it did.
TO_REVIEW = ("removed", "tier", "expect", "property", "bounds", "action")
KINDS = ("verdict", *TO_REVIEW, "states", "spec", "code", "other", "added")

_PROPERTY_KEYS = (
    *(
        "property",
        "counterexample",
        "guard",
        "model",
        "outcome",
        "says",
        "unchecked",
        "exit_status",
    ),
    *("theorem", "type", "definitions", "digest", "inductive", "reachable", "engine", "form"),
)
# Any key that is not here is taken for a bound.
_KIND_OF_KEY = {
    **dict.fromkeys((*_PROPERTY_KEYS, "statement"), "property"),
    **dict.fromkeys(("source", "show", "timeout", "memory", "workers", "lemma_timeout"), "other"),
    "expect": "expect",
}
_SHORT = 100
_MOST_MODULES = 8


@dataclass(frozen=True)
class Change:
    kind: str
    text: str
    before: Any = None
    after: Any = None
    diff: tuple[str, ...] = ()  # if they are too long for `text`


def of_outcomes(old: Outcome | None, new: Outcome, repeatable: bool) -> Iterator[Change]:
    """`old` is None if it could not be had."""
    if old and old.status != new.status:
        yield Change("verdict", f"was {old.status}, is now {new.status}", old.status, new.status)
    for action in new.unfired:
        if not (old and action in old.unfired):
            yield Change("action", f"{action} no longer fires", action)
    # A search that failed stopped wherever it was.
    is_comparable = old and repeatable and old.status == new.status == "passed"
    if is_comparable and old and old.states and new.states and old.states != new.states:
        growth = f"{new.states / old.states - 1:+.1%}"
        text = f"{old.states:,} states became {new.states:,} ({growth})"
        yield Change("states", text, old.states, new.states)


def of_versions(old: Version, new: Version) -> Iterator[Change]:
    skipped = {"id", "tier", "idle"}
    yield from _tier(old.table, new.table)
    yield from _idle(old.table, new.table)
    if old.clauses is None or new.clauses is None:
        when = "then" if old.clauses is None else "now"
        yield Change("property", f"its files cannot be read as they are {when}: compare by hand")
    else:
        skipped.add("override")  # the clauses have its effect
        yield from _clauses(old.clauses, new.clauses)
    for key in {**old.table, **new.table}:
        before, after = old.table.get(key), new.table.get(key)
        if key not in skipped and before != after:
            yield _key(key, before, after)
    if modules := [name for name in changed_inputs(old, new) if name.startswith("durcut.")]:
        names = [name.removeprefix("durcut.") for name in modules[:_MOST_MODULES]]
        more = f" and {len(modules) - len(names)} more" * (len(modules) > len(names))
        yield Change("code", f"edited: {', '.join(names)}{more}", after=tuple(modules))


def changed_inputs(old: Version, new: Version) -> list[str]:
    before, after = old.inputs, new.inputs
    if before is None or after is None:
        return []
    return sorted(name for name in {*before, *after} if before.get(name) != after.get(name))


def _tier(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[Change]:
    before, after = (str(table.get("tier", "default")).strip() for table in (old, new))
    if before != after and after == "deep":
        yield Change("tier", "moved to the deep tier, so it runs only with --deep", before, after)
    elif before != after:
        yield Change("other", "moved out of the deep tier", before, after)


def _idle(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[Change]:
    def listed(table: Mapping[str, Any]) -> set[str]:
        idle = table.get("idle", [])
        return set(map(str, idle if isinstance(idle, list) else [idle]))

    for action in sorted(listed(new) - listed(old)):
        yield Change("action", f"{action} is newly `idle`, so it need not fire", action)
    for action in sorted(listed(old) - listed(new)):
        yield Change("other", f"{action} is no longer `idle`", after=action)


def _key(key: str, before: Any, after: Any) -> Change:
    kind = _KIND_OF_KEY.get(key, "bounds")
    if before is None or after is None:
        value = _spelt(after if before is None else before)
        text = f"`{key}` was {'added' if before is None else 'dropped'}: {value}"
        return Change(kind, text, _plain(before), _plain(after))
    if isinstance(before, str) and isinstance(after, str):
        if _is_short(before + after):
            text = f"`{key}` was {_spelt(before)}, and is {_spelt(after)}"
            return Change(kind, text, before, after)
        return _edit(kind, f"`{key}`", before.strip(), after.strip())
    return _edit(kind, f"`{key}`", _spelt(before), _spelt(after))


def _spelt(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _plain(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else _spelt(value)


def _clauses(old: Mapping[str, Clause], new: Mapping[str, Clause]) -> Iterator[Change]:
    for name in {**old, **new}:
        before, after = old.get(name), new.get(name)
        if before and after:
            if (before.essence or before.text) != (after.essence or after.text):
                kind = min(before.kind, after.kind, key=KINDS.index)
                yield _edit(kind, name, before.text, after.text, inline=not after.is_definition)
        elif before and not before.is_definition:
            gone = "is no longer among the steps" if before.kind == "action" else "was dropped"
            yield Change(before.kind, f"{name} {gone}", before.text or name)
        elif after and not after.is_definition:
            value = f": {after.text}" * (bool(after.text) and _is_short(after.text))
            kind = "spec" if after.kind == "action" else after.kind
            yield Change(kind, f"{name} was added{value}", after=after.text or name)


def _edit(kind: str, name: str, before: str, after: str, inline: bool = True) -> Change:
    if inline and before and after and _is_short(before + after):
        return Change(kind, f"{name} was {before}, and is {after}", before, after)
    lines = list(difflib.unified_diff(before.splitlines(), after.splitlines(), n=1, lineterm=""))
    diff = tuple("..." if line.startswith("@@") else line for line in lines[3:])
    return Change(kind, f"{name} was edited", before or None, after or None, diff)


def _is_short(text: str) -> bool:
    return len(text) <= _SHORT and "\n" not in text

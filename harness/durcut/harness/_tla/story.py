"""Tells a behaviour in the protocol's own words."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from durcut.harness._tla.values import Atom, Function, Set, State, Value, string, to_prose

_PLACEHOLDER = re.compile(r"\{([A-Za-z_][^{}\s]*)\}")
_MAX_VALUE = 120
_MAX_CHANGES = 6


@dataclass(frozen=True)
class Step:
    action: str
    sentence: str | None = None
    arguments: Mapping[str, Value] = field(default_factory=dict)


def mentioned(sentence: str) -> set[str]:
    """The names that a sentence's placeholders use."""
    return set(re.findall(r"\w+", " ".join(_PLACEHOLDER.findall(sentence))))


def tell(states: Sequence[State], steps: Sequence[Step], show_start: bool = False) -> list[str]:
    """One numbered line per step. `steps[i]` leads from `states[i]` to `states[i + 1]`."""
    lines = []
    if states and (show_start or not steps):
        lines.append("At the start:")
        lines += [f"  {name} = {_short(value)}" for name, value in sorted(states[0].items())]
    for number, (step, before, after) in enumerate(zip(steps, states, states[1:], strict=False), 1):
        lines.append(f"{number:>{len(str(len(steps)))}}. {sentence_of(step, before, after)}")
    return lines


def sentence_of(step: Step, before: State, after: State) -> str:
    if step.sentence is None:
        return _plain(step, before, after)
    scope = {**before, **{f"{name}'": value for name, value in after.items()}, **step.arguments}
    try:
        return _PLACEHOLDER.sub(lambda match: _fill(match[1], scope), step.sentence)
    except LookupError as error:
        return f"{_plain(step, before, after)} [the story's {{{error.args[0]}}} has no value here]"


def _fill(placeholder: str, scope: Mapping[str, Value]) -> str:
    tokens = re.findall(r'"[^"]*"|\w+\'?|.', placeholder)[::-1]
    try:
        value = _path(tokens, scope)
    except LookupError:
        raise LookupError(placeholder) from None
    if tokens:
        raise LookupError(placeholder)
    return _short(value)


def _path(tokens: list[str], scope: Mapping[str, Value]) -> Value:
    """Evaluates `name`, `path.field` or `path[path]`, from tokens in reverse order."""
    head = tokens.pop()
    value = Atom(head) if head[0] in '"0123456789' else scope[head]
    while tokens and tokens[-1] in ".[":
        if tokens.pop() == ".":
            key: Value = string(tokens.pop())
        else:
            key = _path(tokens, scope)
            if tokens.pop() != "]":
                raise LookupError
        if not isinstance(value, Function):
            raise LookupError
        value = dict(value.entries)[key]
    return value


def _plain(step: Step, before: State, after: State) -> str:
    arguments = ", ".join(f"{name} = {_short(value)}" for name, value in step.arguments.items())
    changes = [
        change
        for name in sorted(before.keys() & after.keys())
        for change in _changes(name, before[name], after[name])
    ]
    if len(changes) > _MAX_CHANGES:
        changes[_MAX_CHANGES:] = [f"and {len(changes) - _MAX_CHANGES} more"]
    title = f"{step.action}({arguments})" if arguments else step.action
    return f"{title}: {'; '.join(changes) or 'nothing changes'}"


def _changes(path: str, old: Value, new: Value) -> Iterator[str]:
    if old == new:
        return
    if isinstance(old, Set) and isinstance(new, Set):
        for verb, these, those in (("gains", new, old), ("loses", old, new)):
            if moved := [member for member in these.members if member not in those.members]:
                yield f"{path} {verb} {', '.join(map(_short, moved))}"
        return
    if isinstance(old, Function) and isinstance(new, Function):
        olds, news = dict(old.entries), dict(new.entries)
        if olds.keys() <= news.keys():
            for key, value in news.items():
                is_field = isinstance(key, Atom) and re.fullmatch(r'"[A-Za-z_]\w*"', key.text)
                inner = f"{path}.{to_prose(key)}" if is_field else f"{path}[{to_prose(key)}]"
                if key in olds:
                    yield from _changes(inner, olds[key], value)
                else:
                    yield f"{inner} = {_short(value)}"
            return
    yield f"{path} = {_short(new)}"


def _short(value: Value) -> str:
    text = to_prose(value)
    return text if len(text) <= _MAX_VALUE else f"{text[: _MAX_VALUE - 3]}..."

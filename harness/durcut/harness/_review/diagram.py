"""A counterexample as a message diagram: who takes each step, what arrives, and what changes."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec

from durcut.harness._review.casts import GHOST, Cast, Moment
from durcut.harness._tla import story
from durcut.harness._tla.values import Atom, Set, State, Value, to_prose, to_python

# A set is kept as its members, so that a change to it can name those that came and went.
Shown = str | tuple[str, ...]
Part = tuple[str, str]  # a lane, and the name of one part of its state


class Arrow(msgspec.Struct, frozen=True, array_like=True):
    """It ends at the step that has it."""

    sent: int  # the number of the step that sent it
    source: str
    target: str
    label: str


class Step(msgspec.Struct, frozen=True, omit_defaults=True):
    lane: str
    action: str
    sentence: str
    arrows: tuple[Arrow, ...] = ()
    changes: tuple[tuple[str, str, Shown | None], ...] = ()  # None: that part is gone


class Diagram(msgspec.Struct, frozen=True):
    lanes: tuple[str, ...]
    start: tuple[tuple[str, str, Shown], ...]
    steps: tuple[Step, ...]
    ending: tuple[str, ...]


def draw(
    cast: Cast, states: Sequence[State], steps: Sequence[story.Step], ending: Sequence[str]
) -> Diagram:
    plain = [{name: to_python(value) for name, value in state.items()} for state in states]
    parts = [_parts(cast, state) for state in states]
    drawn: list[Step] = []
    for number, step in enumerate(steps, 1):
        arguments = {name: to_python(value) for name, value in step.arguments.items()}
        lanes = tuple(each.lane for each in drawn)
        moment = Moment(step.action.removeprefix("MC"), arguments, plain[: number + 1], lanes)
        before, after = parts[number - 1], parts[number]
        changes = tuple(
            (owner, name, after.get((owner, name)))
            for owner, name in sorted({*before, *after})
            if before.get((owner, name)) != after.get((owner, name))
        )
        lane = cast.actor(moment)
        arrows = [Arrow(*each) for each in cast.messages(moment, lane)]
        if cast.replays:
            arrows = [_marked(arrow, drawn) for arrow in arrows]
        if cast.shares_memory:
            touched = {owner for owner, _, _ in changes} - {lane, GHOST}
            touched -= {arrow.target for arrow in arrows}
            if moment.action not in cast.upheavals:
                arrows += [Arrow(number, lane, owner, "") for owner in sorted(touched)]
        sentence = story.sentence_of(step, states[number - 1], states[number])
        arrows = [arrow for arrow in arrows if arrow.source != arrow.target]
        drawn.append(Step(lane, moment.action, sentence, tuple(arrows), changes))

    used = [step.lane for step in drawn]
    used += [lane for step in drawn for each in step.arrows for lane in (each.source, each.target)]
    used += [lane for step in drawn for lane, _, _ in step.changes if lane != GHOST]
    lanes = tuple(sorted(dict.fromkeys(used), key=cast.rank))
    start = [(*part, shown) for part, shown in parts[0].items() if part[0] in (*lanes, GHOST)]
    return Diagram(lanes, tuple(sorted(start)), tuple(drawn), tuple(ending))


def _marked(arrow: Arrow, earlier: Sequence[Step]) -> Arrow:
    if any(arrow in step.arrows for step in earlier):
        return msgspec.structs.replace(arrow, label=f"{arrow.label}, replayed")
    return arrow


def _parts(cast: Cast, state: State) -> Mapping[Part, Shown]:
    parts: dict[Part, Shown] = {}
    for name, value in state.items():
        for path, leaf in _leaves((name,), value):
            for lane, rest, shown in cast.place(path, _shown(leaf)):
                parts[lane, _name(rest)] = shown
    return parts


def _leaves(path: tuple[str, ...], value: Value) -> Iterator[tuple[tuple[str, ...], Value]]:
    """Splits records and functions, as long as the parts say more than the whole."""
    if isinstance(value, Atom | Set) or not value.entries:
        yield path, value
        return
    is_flat = all(isinstance(item, Atom) for _, item in value.entries)
    if len(path) > 1 and (len(path) > 3 or (is_flat and len(to_prose(value)) <= 60)):
        yield path, value
        return
    for key, item in value.entries:
        yield from _leaves((*path, to_prose(key)), item)


def _shown(value: Value) -> Shown:
    value = _in_order(value)
    return tuple(map(to_prose, value.members)) if isinstance(value, Set) else to_prose(value)


def _in_order(value: Value) -> Value:
    """TLC prints the fields of equal records in different orders."""
    if isinstance(value, Atom):
        return value
    if isinstance(value, Set):
        return Set(tuple(sorted(map(_in_order, value.members), key=to_prose)))
    entries = [(key, _in_order(item)) for key, item in value.entries]
    if not value.is_sequence():
        entries.sort(key=lambda entry: to_prose(entry[0]))
    return type(value)(tuple(entries))


def _name(path: Sequence[str]) -> str:
    return path[0] + "".join(f".{key}" if key.isidentifier() else f"[{key}]" for key in path[1:])

"""Writes history files, with the checker's verdicts, as the TLA+ module `Histories`."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from durcut import checker
from durcut.harness._claims.claim import ClaimError
from durcut.harness._claims.text import read_text
from durcut.harness._tla.values import string

_MAX_COUNT = 4096


def histories_module(files: Sequence[Path]) -> str:
    histories = ",\n".join(map(_history, files))
    return f"---- MODULE Histories ----\nEXTENDS TLC\nHistories == <<\n{histories} >>\n====\n"


def _history(file: Path) -> str:
    try:
        verdicts = {model: checker.check(file, model=model).verdict for model in checker.MODELS}
    except (checker.HistoryError, OSError) as error:
        raise ClaimError(f"`histories`: {error}") from None
    initial = None
    events = []
    counts: dict[str, int] = {}  # of the reads in flight
    for number, line in enumerate(read_text(file).split("\n"), 1):
        try:
            event = {key.lower(): item for key, item in json.loads(line.strip() or "{}").items()}
            if "type" in event:
                events.append(_event(event, counts))
            elif event:
                initial = event.get("initial")
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ClaimError(f"`histories`: {file}:{number}: cannot be TLA+: {error}") from None
    pairs = (f"{_string(model)} :> {_string(verdict)}" for model, verdict in verdicts.items())
    return _record(
        name=_string(file.stem),
        knownInitial="FALSE" if initial is None else "TRUE",
        initial=_string("" if initial is None else initial),
        verdict=f"({' @@ '.join(pairs)})",
        events="<<" + ",".join(f"\n    {event}" for event in events) + ">>",
    )


def _event(event: Mapping[str, Any], counts: dict[str, int]) -> str:
    kind = event["type"].lower()
    if kind == "crash":
        return _record(type=_string(kind))
    head = {"type": _string(kind), "id": _string(event["id"])}
    if kind == "fail":
        return _record(**head)
    if kind == "ok":
        return _record(**head, values=_values(event, counts.get(head["id"], 0)))
    op = event["op"].lower()
    is_flush = op == "flush"
    count = 0 if is_flush else event.get("count") or len(event.get("values") or [None])
    if count > _MAX_COUNT:
        raise ValueError(f"a request of more than {_MAX_COUNT} blocks")
    counts[head["id"]] = count if op == "read" else 0
    flags = [] if is_flush else event.get("flags") or []
    flags = [flags] if isinstance(flags, str) else flags
    return _record(
        **head,
        op=_string(op),
        block=str(0 if is_flush else event["block"]),
        count=str(count),
        values=_values(event, count if op == "write" else 0),
        flags="{" + ", ".join(_string(flag.lower()) for flag in flags) + "}",
    )


def _values(event: Mapping[str, Any], count: int) -> str:
    single = [] if event.get("value") is None else [event["value"]] * count
    return "<<" + ", ".join(map(_string, (event.get("values") or single)[:count])) + ">>"


def _string(value: object) -> str:
    return string(str(value)).text


def _record(**fields: str) -> str:
    return "[" + ", ".join(f"{name} |-> {value}" for name, value in fields.items()) + "]"

"""A claim's counterexample: from the release record if it still stands, or from a run here."""

import contextlib
import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from durcut.harness._claims import cache
from durcut.harness._engines.tlc.check import TlcCheck
from durcut.harness._engines.tlc.output import Behaviour
from durcut.harness._engines.tlc.replay import ending_of, states_of
from durcut.harness._review import recorded
from durcut.harness._review.casts import Cast, cast_of
from durcut.harness._review.diagram import Diagram, draw
from durcut.harness._review.results import Entry
from durcut.harness._tla.story import Step
from durcut.harness._tla.values import parse_value, to_tla
from durcut.harness._tools import folders
from durcut.harness._tools.process import Deadline
from durcut.harness._tools.programs import ToolMissing

_REPLAY_SECONDS = 300
Notice = Callable[[str], None]  # a replay takes seconds


@dataclass(frozen=True)
class Drawn:
    diagram: Diagram
    is_current: bool  # the claim's inputs have not changed since


def find(entry: Entry, on_replay: Notice = lambda _: None) -> Drawn | None:
    """TLC is started only for a counterexample that the record lacks."""
    kept = recorded.read_counterexample(entry.claim.id)
    if kept and entry.result.is_pass and kept.inputs == entry.fingerprint:
        return Drawn(kept.diagram, True)
    with contextlib.suppress(ToolMissing):
        if diagram := from_latest(entry, on_replay):
            return Drawn(diagram, True)
    return Drawn(kept.diagram, False) if kept else None


def from_latest(entry: Entry, on_replay: Notice) -> Diagram | None:
    """Raises `ToolMissing`, unless the replay is cached."""
    check, run = entry.check, entry.local
    if not (isinstance(check, TlcCheck) and run and run.outcome.counterexample):
        return None
    if entry.result.has_changed or entry.result.label == "release":
        return None  # those states are of another spec
    behaviour = run.outcome.counterexample
    steps = _steps(check, behaviour, entry.digest, on_replay)
    parts = states_of(behaviour), steps, ending_of(behaviour)
    try:
        return draw(cast_of(check.claim.folder.name), *parts)
    except (LookupError, TypeError):  # an edit has taken away a name that the cast needs
        return draw(Cast(), *parts)


def _steps(check: TlcCheck, behaviour: Behaviour, inputs: str, on_replay: Notice) -> list[Step]:
    key = {"inputs": inputs, "told": json.dumps([behaviour, check.claim.story], sort_keys=True)}
    file = folders.cache() / "replays" / f"{cache.digest(key)}.json"
    with contextlib.suppress(OSError, ValueError, TypeError):
        return [
            Step(action, sentence, {name: parse_value(text) for name, text in arguments.items()})
            for action, sentence, arguments in json.loads(file.read_bytes())
        ]
    check.tool()
    on_replay(f"TLC replays the counterexample of {check.claim.id}")
    with tempfile.TemporaryDirectory(prefix="durcut-") as scratch:
        deadline = Deadline(_REPLAY_SECONDS)
        steps = check.narrator.steps(behaviour, Path(scratch), deadline)
    saved = [
        (step.action, step.sentence, {name: to_tla(each) for name, each in step.arguments.items()})
        for step in steps
    ]
    if deadline.remaining():
        with contextlib.suppress(OSError):
            folders.write_atomically(file, json.dumps(saved).encode())
    return steps

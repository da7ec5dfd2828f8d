"""One claim, made ready to try mutants on. All that TLC finds is cached by what it was given."""

import contextlib
import dataclasses
import json
import re
import tempfile
import threading
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from durcut.harness._claims import cache
from durcut.harness._engines.tlc.check import TlcCheck
from durcut.harness._engines.tlc.judge import judge
from durcut.harness._engines.tlc.launch import Model, launch
from durcut.harness._engines.tlc.output import Code, Output
from durcut.harness._mutate import probe
from durcut.harness._mutate.guards import Guard, Survey, next_state_relations
from durcut.harness._tools import folders
from durcut.harness._tools.process import Deadline, OutOfTime

_FORMAT = "1"  # raise it when a cached result would now be read or reached otherwise
_SLACK = 5000  # so few more states cost less than it does to start TLC
_READ_BESIDE = ("INIT", "CONSTRAINT", "ACTION_CONSTRAINT", "VIEW", "SYMMETRY")

Kind = Literal["holds", "breaks", "error", "outgrown", "undecided"]


class BaselineError(Exception):
    """A claim does not pass on the spec as it is, so its failure says nothing of a mutant."""


@dataclass(frozen=True)
class Trial:
    kind: Kind
    detail: str = ""  # the property that breaks, or what else happened
    seconds: float = 0
    growth: int = 0  # what it was allowed


class Bench:
    def __init__(self, check: TlcCheck, use_cache: bool, cancelled: threading.Event) -> None:
        self.check = check
        self.claim = check.claim
        self._use_cache = use_cache
        self._cancelled = cancelled
        self._model = dataclasses.replace(check._model, workers=1, long=False)
        self._relations = next_state_relations(check.names, check.config)
        self._survey = Survey(check.names, self._relations)
        self.guards = self._survey.guards
        self._tool = ""
        self._lock = threading.Lock()
        self._baseline: Trial | None = None
        self._probed: dict[str, Any] | None = None
        self._probe_ended = False

    def recall(self, guard: Guard, growth: int) -> Trial | None:
        trial = self._recall(self._mutant(guard))
        return None if trial and trial.kind == "outgrown" and trial.growth < growth else trial

    def attempt(self, guard: Guard, seconds: float, growth: int) -> Trial:
        """Gives up on a mutant that has `growth` times the states of the spec."""
        mutant = model = self._mutant(guard)
        states = self._probe_results()["states"]
        if states:
            within = f"DurcutCap == DurcutWithin({growth * states + _SLACK})"
            constraints = ("DurcutCap", *model.config["CONSTRAINT"])
            config = model.config.with_sections(CONSTRAINT=constraints)
            model = probe.with_root(dataclasses.replace(model, config=config), within)
        return self._remember(mutant, dataclasses.replace(self._try(model, seconds), growth=growth))

    def require_pass(self) -> None:
        """Raises `BaselineError`."""
        with self._lock:
            self._baseline = baseline = (
                self._baseline
                or self._recall(self._model)
                or self._verified()
                or self._remember(self._model, self._try(self._model, self.claim.timeout))
            )
        if baseline.kind != "holds":
            cause = f"{baseline.detail} breaks" if baseline.kind == "breaks" else baseline.detail
            raise BaselineError(f"{self.claim.place} does not pass before any mutation: {cause}")

    def adds_step(self, guard: Guard) -> bool | None:
        """None if no probe has told."""
        known: bool | None = self._probe_results()["adds"].get(guard.name)
        return known

    def survey_steps(self, guards: Collection[Guard], seconds: float) -> set[Guard]:
        """Settles `adds_step` where it can. Returns the guards without which TLC met an error."""
        with self._lock:
            if self._probe_ended or self._model.simulation or len(self._relations) != 1:
                return set()
            names, config = self.check.names, self.check.config
            beside = [names.top(name) for word in _READ_BESIDE for name in config[word]]
            able = self._survey.only_guards(filter(None, beside)).intersection(guards)
            results, culprits = self._probe_results(), set()
            while not self._probe_ended:
                unknown = [guard for guard in able if guard.name not in results["adds"]]
                if not unknown and results["states"]:
                    break
                found = self._search(sorted(unknown, key=lambda guard: guard.name), seconds)
                if found.states:
                    results["states"] = found.states
                    results["adds"] |= {guard.name: False for guard in unknown}
                if found.culprit:
                    culprits.add(found.culprit)
                results["adds"] |= {guard.name: True for guard in found.adds | culprits}
                self._write(self._probe_file(), results)
                self._probe_ended = not found.culprit
            self._probe_ended = True
            return culprits

    def _verified(self) -> Trial | None:
        """The pass that `durcut verify` has cached, if any."""
        entry = cache.entry(cache.digest(self.check.inputs()), self.check.tool())
        return Trial("holds") if self._use_cache and cache.recall(entry) else None

    def _search(self, guards: list[Guard], seconds: float) -> probe.Findings:
        model = probe.instrumented(self._model, self.check.names, self._relations[0], guards)
        try:
            return probe.read(self._launch(model, seconds), model, guards)
        except OutOfTime:
            return probe.Findings(set(), None, None)

    def _mutant(self, guard: Guard) -> Model:
        files = {**self._model.files, f"{guard.module.name}.tla": guard.dropped()}
        return dataclasses.replace(self._model, files=files)

    def _launch(self, model: Model, seconds: float) -> Output:
        with tempfile.TemporaryDirectory(prefix="durcut-") as scratch:
            return launch(model, Path(scratch), Deadline(seconds, self._cancelled))

    def _try(self, model: Model, seconds: float) -> Trial:
        start = time.monotonic()
        try:
            kind, detail = _classify(self._launch(model, seconds), model)
        except OutOfTime:
            kind, detail = "undecided", "out of time"
        return Trial(kind, detail, round(time.monotonic() - start, 2))

    def _probe_results(self) -> dict[str, Any]:
        if self._probed is None:
            saved = self._read(self._probe_file())
            usable = isinstance(saved.get("adds"), dict) and "states" in saved
            self._probed = saved if usable else {"adds": {}, "states": None}
        return self._probed

    def _probe_file(self) -> Path:
        return self._file(self._model).with_suffix(".probe.json")

    def _file(self, model: Model) -> Path:
        self._tool = self._tool or self.check.tool()
        settings = repr([_FORMAT, self._tool, model.root, list(model.simulation)])
        key = cache.digest({**model.files, "config": str(model.config), "settings": settings})
        return folders.cache() / "mutants" / f"{key}.json"

    def _recall(self, model: Model) -> Trial | None:
        try:
            return Trial(**self._read(self._file(model)))
        except TypeError:
            return None

    def _remember(self, model: Model, trial: Trial) -> Trial:
        if trial.kind != "undecided":
            self._write(self._file(model), dataclasses.asdict(trial))
        return trial

    def _read(self, file: Path) -> dict[str, Any]:
        with contextlib.suppress(OSError, ValueError, TypeError):
            return dict(json.loads(file.read_bytes())) if self._use_cache else {}
        return {}

    def _write(self, file: Path, content: dict[str, Any]) -> None:
        with contextlib.suppress(OSError):  # a cache that cannot be written only costs time
            folders.write_atomically(file, json.dumps(content).encode())


def _classify(output: Output, model: Model) -> tuple[Kind, str]:
    outcome = judge(output, model, None)
    if outcome.status == "passed":
        return "holds", ""
    if outcome.status == "undecided":
        capped = "DurcutCap" in model.config["CONSTRAINT"] and output.last(Code.FINISHED)
        return ("outgrown", "") if capped and not output.errors else ("undecided", outcome.reason)
    if output.last(Code.DEADLOCK):
        return "breaks", "freedom from deadlock"
    if output.violation and not output.errors and outcome.reason.endswith(" breaks"):
        return "breaks", outcome.reason.removesuffix(" breaks")
    # Only an error in a state that the search reached can be the mutant's own.
    if output.errors and output.behaviour():
        return "error", _gist(output.errors[0])
    return "undecided", outcome.reason


def _gist(error: str) -> str:
    text = " ".join(error.rpartition("Exception\n: ")[2].split())
    text = re.sub(
        r" line \d+, col \d+ to line .*", "", text
    )  # the mutant's lines are not the user's
    return text if len(text) <= 120 else text[:117] + "..."

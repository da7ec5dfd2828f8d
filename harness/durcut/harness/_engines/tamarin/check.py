"""A claim that Tamarin checks: lemmas of one variant of a theory."""

import json
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal

from durcut.harness._claims import cache
from durcut.harness._claims.claim import Check, Claim, ClaimError, Clause, Outcome, Property
from durcut.harness._claims.fields import Fields, suggestion
from durcut.harness._engines.tamarin import picture, summary
from durcut.harness._engines.tamarin.attack import Step, read_steps
from durcut.harness._engines.tamarin.theory import Theory
from durcut.harness._tools import process
from durcut.harness._tools.process import Deadline, OutOfTime
from durcut.harness._tools.programs import TAMARIN, ToolMissing

_TRACES = "durcut-traces.json"
_ANALYSED = "durcut-analysed.spthy"


class _Settled(Exception):
    """Ends a run before its last lemma."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class _Sooner(Deadline):
    def __init__(self, seconds: float, outer: Deadline) -> None:
        super().__init__(seconds)
        self._outer = outer

    def remaining(self) -> float:
        return min(super().remaining(), self._outer.remaining())


class TamarinCheck(Check):
    recorded = True

    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim)
        self._file = fields.file("theory")
        self.defines = sorted(set(fields.texts("define")))
        self.reachable = fields.texts("reachable")
        self.memory = fields.integer("memory", 2048, least=128)
        self._lemma_timeout = fields.seconds("lemma_timeout", claim.timeout / 2)
        self._graph = fields.text("graph", "")
        self._search = fields.choice("search", ("dfs", "seqdfs", "bfs"), "dfs")
        if not claim.named:
            raise fields.error("`property` is missing")
        if claim.expect == "holds":
            if not self.reachable:
                raise fields.error(
                    "`reachable` is missing: name an exists-trace lemma, since every property "
                    "holds of a protocol that cannot run"
                )
            if self._graph:
                raise fields.error("only a refuted claim has a `graph`")
        elif len(claim.named) > 1:
            raise fields.error("a refuted claim names one `property`")
        graph = Path(self._graph)
        if self._graph and (graph.suffix != ".svg" or graph.is_absolute() or ".." in graph.parts):
            raise fields.error(f"`graph` must be an .svg file within the claim's folder: {graph}")

    @cached_property
    def theory(self) -> Theory:
        return Theory(self._file)

    @property
    def graph(self) -> Path | None:
        return self.claim.folder / self._graph if self._graph else None

    def validate(self) -> None:
        # Tamarin takes any flag, and an unknown one would leave the theory as it is.
        for flag in self.defines:
            if flag not in (known := self.theory.flags):
                raise ClaimError(f"no #ifdef of {self._file} has {flag}{suggestion(flag, known)}")
        for name in (*self.claim.named, *self.reachable):
            if name not in (known := self.theory.lemmas):
                raise ClaimError(f"{self._file} has no lemma {name}{suggestion(name, known)}")
        self.theory.refuse_macros_around_state()

    def properties(self) -> list[Property]:
        return [Property(str(self._file.resolve()), name) for name in self.claim.named]

    def inputs(self) -> Mapping[str, str]:
        settings = [self.claim.expect, self.defines, self.claim.named, self.reachable, self._graph]
        texts = {f"file {name}": text for name, text in self.theory.texts.items()}
        return {**texts, "root": self._file.name, "settings": json.dumps(settings)}

    def clauses(self) -> Mapping[str, Clause]:
        texts: dict[tuple[str, str], str] = {}
        for keyword, name, text in self.theory.items:
            if keyword != "lemma" or name in (*self.claim.named, *self.reachable):
                texts[keyword, name] = texts.get((keyword, name), "") + text.strip() + "\n"
        kinds: dict[str, Literal["property", "bounds"]] = {
            "lemma": "property",
            "restriction": "bounds",
        }
        return {
            f"the {keyword} {name}" if keyword else "the theory's preamble": Clause(
                kinds.get(keyword, "spec"), text, " ".join(text.split())
            )
            for (keyword, name), text in texts.items()
        }

    def tool(self) -> str:
        return f"Tamarin {TAMARIN.version()}"

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        for name, text in self.theory.texts.items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_text(text, encoding="utf-8")
        try:
            if self.claim.expect == "holds":
                return self._prove(scratch, deadline)
            return self._refute(scratch, deadline)
        except _Settled as settled:
            return settled.outcome

    def _prove(self, scratch: Path, deadline: Deadline) -> Outcome:
        self._reach(scratch, deadline)
        wanted = list(dict.fromkeys(self.claim.named))
        goals = len(wanted)
        for name in wanted:  # which grows by the helpers of each
            lemma, lemmas = self._analyse(name, False, scratch, deadline, derive=False)
            if lemma.has_trace:
                role = "" if name in self.claim.named else ", which the proof assumes,"
                story = [step.sentence for step in self._steps(name, scratch)]
                return Outcome("failed", f"{name}{role} is falsified", counterexample=_told(story))
            wanted += [each for each in summary.assumed_by(lemma, lemmas) if each not in wanted]
        helpers = f", with {', '.join(wanted[goals:])}" if wanted[goals:] else ""
        return Outcome("passed", f"verified {', '.join(wanted[:goals])}{helpers}")

    def _refute(self, scratch: Path, deadline: Deadline) -> Outcome:
        """A trace is real whatever was assumed on the way to it, so no helper needs a proof."""
        self._reach(scratch, deadline)
        (name,) = self.claim.named
        lemma, lemmas = self._analyse(name, False, scratch, deadline, derive=False)
        if not lemma.has_trace:
            assumed = ", ".join(summary.assumed_by(lemma, lemmas))
            doubt = f", assuming {assumed}" if assumed else ""
            return Outcome("failed", f"{name} was expected to be falsified, but is verified{doubt}")
        steps, warnings = self._steps(name, scratch), []
        try:
            if self.graph:
                picture.keep(steps, self.graph, cache.digest(self.inputs()), scratch, deadline)
        except (ToolMissing, OSError) as error:
            warnings.append(f"cannot draw {self.graph}: {error}")
        story = _told([step.sentence for step in steps])
        reason = f"{name} is falsified"
        return Outcome("passed", reason, warnings=tuple(warnings), counterexample=story)

    def _reach(self, scratch: Path, deadline: Deadline) -> None:
        for number, name in enumerate(self.reachable):
            lemma, _ = self._analyse(name, True, scratch, deadline, derive=number == 0)
            if not lemma.has_trace:
                raise _Settled(Outcome("failed", f"vacuous: no trace satisfies {name}"))

    def _analyse(
        self, name: str, exists: bool, scratch: Path, deadline: Deadline, derive: bool
    ) -> tuple[summary.Lemma, dict[str, summary.Lemma]]:
        """Runs Tamarin on one lemma. Returns only if that has a trace, or certainly has none."""
        (scratch / _TRACES).unlink(missing_ok=True)
        (scratch / _ANALYSED).write_bytes(b"")
        command = [
            TAMARIN.path(),
            f"./{next(iter(self.theory.texts))}",
            *(f"-D={flag}" for flag in self.defines),
            f"--prove={name}",
            f"--stop-on-trace={self._search}",
            "--quit-on-warning",
            # That check of the rules is slow, so a proof runs it once. Its own limit is 5 s.
            f"--derivcheck-timeout={int(self.claim.timeout) + 1 if derive else 0}",
            f"--output-json={_TRACES}",
            f"--output={_ANALYSED}",  # on standard output, a tactic's chatter would cut into it
            *("+RTS", "-N1", "-A32m", f"-M{self.memory}m", "-RTS"),
        ]
        limit = _Sooner(self._lemma_timeout, deadline)
        try:
            finished = process.run(command, limit, scratch, {"LC_ALL": "C.UTF-8"})
        except OutOfTime:
            if not deadline.remaining():
                raise
            reason = f"no answer for {name} in {self._lemma_timeout:g} s: raise `lemma_timeout`"
            raise _Settled(Outcome("undecided", reason)) from None
        lemmas = summary.read_lemmas(finished.output, (scratch / _ANALYSED).read_text("utf-8"))
        if trouble := self._trouble(name, exists, finished, lemmas):
            raise _Settled(trouble)
        return lemmas[name], lemmas

    def _trouble(
        self, name: str, exists: bool, finished: process.Finished, lemmas: dict[str, summary.Lemma]
    ) -> Outcome | None:
        if finished.status and "Heap exhausted" in finished.output:
            return Outcome("undecided", f"out of memory at {self.memory} MiB: raise `memory`")
        if summary.warns(finished.output):
            report = finished.output.rpartition("checks failed!")[2].strip().splitlines()[:30]
            return Outcome("failed", "\n".join(["the theory is not well-formed:", *report]))
        if finished.status or not lemmas:
            stopped = f"Tamarin stopped with status {finished.status} and no verdict"
            return Outcome("failed", f"{stopped}:\n{finished.last_lines(6)}")
        if not (lemma := lemmas.get(name)):
            return Outcome("failed", f"this variant has no lemma {name}")
        if lemma.exists != exists:
            kind, key = (
                ("exists-trace", "reachable") if lemma.exists else ("all-traces", "property")
            )
            return Outcome("failed", f"{name} is an {kind} lemma, so it belongs in `{key}`")
        if not (lemma.has_trace or lemma.has_no_trace):
            return Outcome("undecided", f"{name}: {lemma.result}")
        return None

    def _lemma_of(self, label: str) -> str:
        """In a graph's label, the proof's first case follows the name with nothing between."""
        names = [name for name in self.theory.lemmas if re.search(f"-N[BF]_{name}", label)]
        return max(names, key=len, default="")

    def _steps(self, name: str, scratch: Path) -> list[Step]:
        try:
            graphs = json.loads((scratch / _TRACES).read_bytes())["graphs"]
            # A lemma whose proof is in the file has a graph too.
            ours = [each for each in graphs if self._lemma_of(each["jgLabel"]) == name]
            return read_steps(ours[0], self.theory)
        except (OSError, ValueError, LookupError) as error:
            reason = f"Tamarin reports a trace, but its graph cannot be read: {error!r}"
            raise _Settled(Outcome("failed", reason)) from None


def _told(sentences: list[str]) -> list[str]:
    return [f"{number}. {sentence}" for number, sentence in enumerate(sentences, 1)]

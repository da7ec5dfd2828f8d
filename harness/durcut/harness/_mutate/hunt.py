"""Finds for each guard a claim that misses it, in as few runs of TLC as it can.

The work goes in rounds. In each, every guard that is still open gets the claim that has caught
most for its cost so far. So the quick catches come first, and the survivors last.
"""

import threading
from collections import Counter
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from typing import Literal

from durcut.harness._claims import latest
from durcut.harness._engines.tlc.check import TlcCheck
from durcut.harness._mutate.bench import Bench, Trial
from durcut.harness._mutate.guards import Guard

Fate = Literal["caught", "error", "implied", "survived", "undecided"]

_USUAL_SECONDS = 5.0


@dataclass(frozen=True)
class Limits:
    seconds: float  # for each mutant, over all its claims; a cached run costs it nothing
    growth: int  # how many times the spec's states a mutant may have
    jobs: int = 1


@dataclass(frozen=True)
class Verdict:
    guard: Guard
    fate: Fate
    detail: str
    claim: str | None = None  # the one that failed
    broken: str | None = None  # its property
    passed: tuple[str, ...] = ()  # the claims that pass without the guard
    unsettled: tuple[str, ...] = ()

    @property
    def missed(self) -> bool:
        """Whether some claim fails without the guard."""
        return self.claim is not None


@dataclass
class _Mutant:
    guard: Guard
    waiting: list[Bench]
    seconds_left: float
    same: list[Bench] = field(default_factory=list)  # where it has no step that the spec lacks
    held: list[Bench] = field(default_factory=list)
    gave_up: dict[Bench, str] = field(default_factory=dict)


class Hunt:
    def __init__(self, checks: Sequence[TlcCheck], limits: Limits, use_cache: bool = True) -> None:
        self._cancelled = threading.Event()
        self._benches = [Bench(check, use_cache, self._cancelled) for check in checks]
        self._cost = {b: latest.seconds(b.claim) or _USUAL_SECONDS for b in self._benches}
        self._limits = limits
        self._tries: Counter[tuple[Bench, str]] = Counter()
        self._catches: Counter[tuple[Bench, str]] = Counter()
        self._open: dict[Guard, _Mutant] = {}
        self._erring: dict[Guard, Bench] = {}  # each would end another probe early

    def run(self, guards: Sequence[Guard]) -> Generator[Verdict, None, None]:
        """Raises `BaselineError` and `ToolMissing`. Close it, and no TLC is left running."""
        for guard in guards:
            benches = [bench for bench in self._benches if guard in bench.guards]
            self._open[guard] = _Mutant(guard, benches, self._limits.seconds)
        with ThreadPoolExecutor(self._limits.jobs) as pool:
            try:
                step = self._recall
                while self._open:
                    turns = [pool.submit(step, mutant) for mutant in list(self._open.values())]
                    yield from filter(None, (turn.result() for turn in as_completed(turns)))
                    step = self._advance
            finally:
                self._cancelled.set()
                pool.shutdown(cancel_futures=True)

    def _recall(self, mutant: _Mutant) -> Verdict | None:
        for bench in list(mutant.waiting):
            if trial := bench.recall(mutant.guard, self._limits.growth):
                mutant.waiting.remove(bench)
                if verdict := self._note(mutant, bench, trial):
                    return verdict
        return None

    def _advance(self, mutant: _Mutant) -> Verdict | None:
        """Settles one more claim for the mutant."""
        guard = mutant.guard
        for bench in [each for each in mutant.waiting if each.adds_step(guard) is False]:
            mutant.waiting.remove(bench)
            mutant.same.append(bench)
        if mutant.seconds_left <= 0:
            mutant.gave_up |= dict.fromkeys(mutant.waiting, "out of time")
        if mutant.seconds_left <= 0 or not mutant.waiting:
            for each in () if mutant.gave_up else (*mutant.same, *mutant.held):
                each.require_pass()
            return self._close(_uncaught(mutant))
        bench = max(mutant.waiting, key=lambda each: self._promise(each, guard))
        if bench.adds_step(guard) is None:
            others = [each for each in list(self._open) if each not in self._erring]
            self._erring |= dict.fromkeys(bench.survey_steps(others, self._limits.seconds), bench)
        if bench.adds_step(guard) is False:
            return None
        mutant.waiting.remove(bench)
        trial = bench.attempt(guard, mutant.seconds_left, self._limits.growth)
        mutant.seconds_left -= trial.seconds
        return self._note(mutant, bench, trial)

    def _promise(self, bench: Bench, guard: Guard) -> tuple[bool, float]:
        key = (bench, guard.module.name)
        config = bench.check.config
        # Until we know better, a claim with many properties, of the guard's own layer, is best.
        share = sum(each.module is guard.module for each in bench.guards) / len(bench.guards)
        prior = share**2 * len(config["INVARIANT"] + config["PROPERTY"]) / 4
        chance = (self._catches[key] + prior) / (self._tries[key] + 2)
        return self._erring.get(guard) is bench, chance / self._cost[bench]

    def _note(self, mutant: _Mutant, bench: Bench, trial: Trial) -> Verdict | None:
        guard, claim = mutant.guard, bench.claim.id
        self._tries[bench, guard.module.name] += 1
        if trial.kind == "holds":
            mutant.held.append(bench)
            return None
        if trial.kind == "outgrown":
            mutant.gave_up[bench] = f"it has over {trial.growth} times the spec's states"
            return None
        if trial.detail != "out of time":
            bench.require_pass()
        if trial.kind == "undecided":
            mutant.gave_up[bench] = trial.detail
            return None
        self._catches[bench, guard.module.name] += 1
        if trial.kind == "error":
            detail = f"TLC cannot evaluate {claim} without it: {trial.detail}"
            return self._close(Verdict(guard, "error", detail, claim))
        detail = f"{trial.detail} breaks in {claim}"
        return self._close(Verdict(guard, "caught", detail, claim, trial.detail))

    def _close(self, verdict: Verdict) -> Verdict:
        del self._open[verdict.guard]
        return verdict


def _uncaught(mutant: _Mutant) -> Verdict:
    passed = tuple(sorted(bench.claim.id for bench in (*mutant.same, *mutant.held)))
    causes = mutant.gave_up
    unsettled = tuple(sorted(bench.claim.id for bench in causes))
    count = f"{len(passed)} claim{'' if len(passed) == 1 else 's'}"
    fate: Fate
    if causes:
        why = "; ".join(sorted(set(causes.values())))
        fate, detail = "undecided", f"passes {count}, with {len(causes)} unsettled: {why}"
    elif mutant.held:
        fate, detail = "survived", f"passes {count}"
    elif mutant.same:
        fate, detail = "implied", f"to drop it adds no step within the bounds of {count}"
    else:
        fate, detail = "survived", "no claim that holds runs this action"
    return Verdict(mutant.guard, fate, detail, passed=passed, unsettled=unsettled)

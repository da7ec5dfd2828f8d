"""Spec to code: a claim that a core follows TLC's behaviours, or its counterexample."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from durcut import checker
from durcut.harness._claims.claim import Claim, ClaimError, Clause, Outcome, Property, Status
from durcut.harness._claims.fields import Fields
from durcut.harness._conform import spec
from durcut.harness._engines.sim import behaviours, keys
from durcut.harness._engines.tla_check import TlaCheck
from durcut.harness._engines.tlc.check import simulation_options
from durcut.harness._engines.tlc.judge import find_trouble, judge
from durcut.harness._engines.tlc.launch import Model, launch, tlc_version
from durcut.harness._tools.process import Deadline, OutOfTime
from durcut.model._rollbaccine.sim.parameters import READS
from durcut.model._rollbaccine.sim.replay.behaviour import spell_step
from durcut.model._rollbaccine.sim.replay.follow import Replay, follow

FOLLOWS, STRICT = "Follows", "Strict"


class ReplayCheck(TlaCheck):
    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim, fields, needs_config=True)
        self._core = keys.read_core(fields)
        self._reads = fields.choice("reads", READS, "fenced")
        self._must_break = keys.read_broken(claim, fields, (FOLLOWS, STRICT))
        self._idle = () if claim.named else keys.read_idle(fields)
        if fields.has("simulate") == fields.has("counterexample"):
            raise fields.error("a replay has exactly one of `simulate` and `counterexample`")
        self._simulation = simulation_options(fields, 1) if fields.has("simulate") else []
        self._refuted = fields.text("counterexample", "")

    @cached_property
    def _model(self) -> Model:
        config = self.checking_only(self._refuted)
        model = Model(self.texts, self.spec.stem, config, self.memory, 1, self._simulation)
        return behaviours.printing(model)

    def validate(self) -> None:
        super().validate()
        needed = "Steps" if self._simulation else "Replication"
        if needed not in self.modules:
            raise ClaimError(f"{self.spec.name} does not extend module {needed}; see `library`")
        if self._refuted:
            self.require_listed(self._refuted)

    def properties(self) -> list[Property]:
        return [Property("replay", name) for name in self.claim.named or (FOLLOWS, STRICT)]

    def inputs(self) -> Mapping[str, str]:
        settings = [self._core.name, self._reads, self._must_break, self._idle, self._simulation]
        own = {"replay": f"{self.spec.stem} {settings}", "config": str(self._model.config)}
        return keys.code() | spec.texts(spec.modules("Steps")) | self.texts | own

    def clauses(self) -> Mapping[str, Clause]:
        return self.clauses_under(self._model.config)

    def tool(self) -> str:
        return tlc_version()

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        model = self._model
        if self._refuted:
            found = judge(launch(model, scratch / "search", deadline), model, self._refuted)
            if found.status != "passed":
                return Outcome(found.status, found.reason)
            model = behaviours.following(model, found.counterexample["states"])
        if trouble := find_trouble(launch(model, scratch / "print", deadline), model):
            return Outcome(*trouble)
        replays = []
        for behaviour in behaviours.read_behaviours(scratch / "print"):
            if not deadline.remaining():
                raise OutOfTime
            try:
                replays.append(follow(behaviour, self._core, self._reads == "fenced"))
            except Exception as error:  # not a divergence, so no refuted claim can count on it
                return Outcome("failed", f"behaviour {len(replays) + 1} raises {error!r}")
        return self._judge(replays) if replays else Outcome("failed", "TLC printed no behaviour")

    def _judge(self, replays: list[Replay]) -> Outcome:
        states = sum(len(replay.taken) + 1 for replay in replays)
        failures = [(replay, *failure) for replay in replays if (failure := _failure(replay))]
        # A history proves nothing about the spec's behaviour once the core has left that.
        failures.sort(key=lambda failure: (failure[1] != FOLLOWS, len(failure[0].taken)))
        for replay, broken, how in failures[:1]:
            story = [f"{n:3}. {spell_step(step)}" for n, step in enumerate(replay.taken, 1)]
            story.append(f"{broken} breaks: {how}.")
            status: Status = "passed" if broken == self._must_break else "failed"
            return Outcome(status, f"{broken} breaks", states, len(replay.taken) + 1, (), story)
        if self._must_break:
            reason = f"{self._must_break} was expected to break, but it holds"
            return Outcome("undecided" if self._simulation else "failed", reason, states)
        taken = {step[0] for replay in replays for step in replay.taken}
        if vacuous := keys.vacuity(taken, self._idle):
            return Outcome("failed", vacuous, states, unfired=keys.unfired(taken, self._idle))
        refused = sum(replay.refused.total() for replay in replays)
        reason = f"{len(replays):,} behaviours; {refused:,} forbidden steps were tried and refused"
        return Outcome("passed", reason, states)


def _failure(replay: Replay) -> tuple[str, str] | None:
    if replay.divergence:
        return FOLLOWS, replay.divergence
    if len(replay.history) == 1:
        return None
    result = checker.check(replay.history, "strict")
    if result.undecided:
        raise OutOfTime
    return next(((STRICT, f"{each.kind}: {each.summary}") for each in result.violations), None)

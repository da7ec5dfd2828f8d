"""The fault-tolerant third party, as pure functions on its state.

Whoever drives it must store each new state durably, and only if the old one is still current,
before sending the answer.
"""

from dataclasses import dataclass, replace

from .effects import Step
from .messages import (
    MATCHMAKER,
    Collect,
    Collected,
    Config,
    Halt,
    MatchA,
    MatchB,
    Origin,
    Petition,
    Refusal,
    Ruling,
    Stop,
)


@dataclass(frozen=True, slots=True)
class State:
    issued: int = 0  # the highest ballot handed out
    newest: int = 0  # the highest registered
    all_conf: tuple[tuple[int, Config], ...] = ()  # in rising order, the newest last
    deposed: tuple[str, ...] = ()
    record: Origin | None = None  # of an orderly stop, until the next ballot consumes it
    origin: Origin = Origin()  # noqa: RUF009 (it is frozen)
    answer: MatchB | None = None  # the newest ballot's, in case it was lost
    steps: int = 0  # how many the protocol log has


@dataclass(frozen=True, slots=True)
class Decision:
    state: State
    answer: Ruling
    step: Step | None = None


class Matchmaker:
    def __init__(self, f: int) -> None:
        self.f = f

    def issue_ballot(self, state: State) -> tuple[State, int]:
        """A ballot for one configuration only, whether or not it is ever registered."""
        ballot = max(state.issued, state.newest) + 1
        return replace(state, issued=ballot), ballot

    def decide(self, state: State, petition: Petition) -> Decision:
        match petition:
            case MatchA(ballot, config):
                return self.match_b(state, ballot, config)
            case Collect(ballot):
                return self.collect(state, ballot)
            case Stop(origin):
                return self.record(state, origin)

    def match_b(self, state: State, ballot: int, config: Config) -> Decision:
        """Registers a ballot, and tells it which earlier configurations it must ask.

        After an orderly stop there are none, and this same step consumes the record.
        """
        if state.answer and state.all_conf[-1] == (ballot, config):
            return Decision(state, state.answer)
        replaced = {old.primary for _, old in state.all_conf[-1:]} - {config.primary}
        deposed = tuple(sorted({*state.deposed, *replaced}))
        if objection := self.objection(state, ballot, config, deposed):
            return Decision(state, Refusal(ballot, objection))
        answer = MatchB(
            ballot, () if state.record else state.all_conf, state.record or state.origin
        )
        state = replace(
            state,
            newest=ballot,
            all_conf=(*answer.prior, (ballot, config)),
            deposed=deposed,
            record=self.record_after_use(state),
            origin=answer.origin,
            answer=answer,
        )
        return _step(state, answer, "MatchB", prior=[earlier for earlier, _ in answer.prior])

    def objection(self, state: State, ballot: int, config: Config, deposed: tuple[str, ...]) -> str:
        """Empty if the spec's `Admissible` holds."""
        if not config.well_formed(self.f):
            return f"a configuration needs {self.f + 1} to {2 * self.f + 1} distinct members"
        if ballot <= state.newest:
            return f"ballot {state.newest} is already registered"
        if returning := [member for member in config.members if member in deposed]:
            return f"{returning[0]} has been replaced as primary, and is never a member again"
        return ""

    def record_after_use(self, state: State) -> Origin | None:
        return None

    def collect(self, state: State, ballot: int) -> Decision:
        """Forgets the configurations before a ballot that serves (R7)."""
        kept = tuple(entry for entry in state.all_conf if entry[0] >= ballot)
        if kept == state.all_conf:
            return Decision(state, Collected(ballot))
        return _step(replace(state, all_conf=kept), Collected(ballot), "Collect")

    def record(self, state: State, origin: Origin) -> Decision:
        """Only the newest ballot may leave a record: any other may have been overtaken."""
        ballot = origin.copy.ballot
        if not self.may_record(state, ballot):
            return Decision(state, Refusal(ballot, f"ballot {state.newest} has been registered"))
        if state.record == origin:
            return Decision(state, Halt(ballot))
        return _step(replace(state, record=origin), Halt(ballot), "Record")

    def may_record(self, state: State, ballot: int) -> bool:
        return ballot == state.newest


def _step(state: State, answer: Ruling, action: str, **fields: object) -> Decision:
    state = replace(state, steps=state.steps + 1)
    step = {"node": MATCHMAKER, "seq": state.steps, "action": action, "ballot": answer.ballot}
    return Decision(state, answer, step | fields)

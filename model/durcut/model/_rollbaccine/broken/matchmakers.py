"""Matchmakers with one rule changed. Each has the name of the spec's variant."""

from ..core.matchmaker import Matchmaker, State
from ..core.messages import Config, Origin


class WithAnybody(Matchmaker):
    def objection(self, state: State, ballot: int, config: Config, deposed: tuple[str, ...]) -> str:
        return super().objection(state, ballot, config, ())


class RecordKept(Matchmaker):
    def record_after_use(self, state: State) -> Origin | None:
        return state.record


class AnyBallot(Matchmaker):
    def may_record(self, state: State, ballot: int) -> bool:
        return True

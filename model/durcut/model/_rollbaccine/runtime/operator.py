"""An attested client of the matchmaker and the nodes, wherever they run. It keeps no state."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from ..core.matchmaker import State
from ..core.messages import MATCHMAKER, Config, Halt
from . import admission, wire
from .device import Trusted
from .errors import Unreachable
from .events import counted
from .link import Identity
from .network import Network, new_name

ANSWER_SECONDS = 3.0
STRAGGLER_SECONDS = 5.0  # between ballots that only bring a backup back
_MATCHMAKER_SECONDS = 10.0


@dataclass(frozen=True)
class View:
    """The nodes as they were, and the matchmaker's state a moment later."""

    state: State
    roster: dict[str, str]
    reports: dict[str, wire.Report]

    @property
    def config(self) -> Config | None:
        return self.state.all_conf[-1][1] if self.state.all_conf else None

    @property
    def is_open(self) -> bool:
        """Whether the device depends on what is in the nodes' memory."""
        return bool(self.state.newest and not self.state.record)

    @property
    def needed(self) -> set[str]:
        """The nodes that the next ballot may have to ask."""
        configs = self.state.all_conf if self.is_open else ()
        return {member for _, config in configs for member in config.members}

    @property
    def reachable(self) -> set[str]:
        """The nodes that would answer a recovery."""
        return {name for name, report in self.reports.items() if not report.partitioned}

    @property
    def is_serving(self) -> bool:
        primary = self.reports.get(self.config.primary) if self.config else None
        return bool(primary and primary.serving and primary.ballot == self.state.newest)

    @property
    def proposers(self) -> list[str]:
        """The nodes whose ballot may be registered at any moment."""
        newest = self.state.newest
        return [name for name, report in self.reports.items() if report.seen_ballot > newest]

    @property
    def stragglers(self) -> list[str]:
        """The backups that the others have outrun. Only a new ballot brings them back."""
        if not self.config or not self.is_serving:
            return []
        left_behind = self.reports[self.config.primary].left_behind
        return [
            name
            for name in self.config.backups
            if name in self.reachable
            and (name in left_behind or (self._is_joining(name) and self.reports[name].trouble))
        ]

    @property
    def trouble(self) -> str:
        return next((f"{name}: {r.trouble}" for name, r in self.reports.items() if r.trouble), "")

    def may_collect(self, f: int, present: Collection[str]) -> bool:
        """Whether these nodes can finish the newest ballot, so that the earlier ones are forgotten.

        Until then the failures of all of them count together (R7).
        """
        config = self.config
        if not config or len(self.state.all_conf) == 1 or config.primary not in present:
            return False
        if self.is_serving:
            return True
        if self.proposers or config.leader not in present:
            return False
        if len({*config.members} & {*present}) <= f:
            return False
        leader = self.reports.get(config.leader)
        if not leader or not self._is_joining(config.leader):
            return True
        return leader.scanned is not None and not leader.trouble

    def outstanding(self, blocks: int) -> str:
        """What the newest ballot is waiting for. Empty once all that can join it have."""
        assert self.config
        members = self.config.members
        joining = [name for name in members if name in self.reachable and self._is_joining(name)]
        if self.is_serving and not joining and len(self.state.all_conf) == 1:
            return ""
        news = [
            f"{name} has scanned {report.scanned * 100 // blocks}% "
            f"and repaired {counted(report.repaired, 'page')}"
            for name in joining
            if (report := self.reports[name]).scanned is not None
        ]
        if news or self.trouble:
            return "; ".join(filter(None, [*news, self.trouble]))
        if silent := [name for name in members if name not in self.reachable]:
            return f"ballot {self.state.newest} is waiting for {', '.join(silent)}"
        return f"ballot {self.state.newest} is starting"

    def _is_joining(self, name: str) -> bool:
        return self.reports[name].ballot < self.state.newest


class Operator:
    def __init__(self, trusted: Trusted, matchmaker: str) -> None:
        self.device = trusted.device
        self._network = Network(Identity(trusted.tee(), new_name("operator")), matchmaker)

    async def close(self) -> None:
        await self._network.close()

    async def look(self, skip: Collection[str] = ()) -> View:
        """Raises `Unreachable` if the matchmaker is."""
        roster = await self._network.roster(_MATCHMAKER_SECONDS)
        reports = await self.reports([name for name in roster if name not in skip])
        return View(await self.state(), roster, reports)

    async def reports(self, names: Sequence[str]) -> dict[str, wire.Report]:
        async def report(name: str) -> wire.Report | None:
            try:
                return await self._network.call(name, wire.GetReport(), wire.Report, ANSWER_SECONDS)
            except Unreachable:
                return None

        reports = await asyncio.gather(*map(report, names))
        return {name: report for name, report in zip(names, reports, strict=True) if report}

    async def admit(
        self, view: View, members: Sequence[str], progress: Callable[[str], None]
    ) -> Config:
        """Checks that a ballot could finish, and readies the disks. The primary comes first."""
        state, f = view.state, self.device.f
        if missing := admission.shortfall(state, f, view.reachable, "do not answer"):
            raise Unreachable(missing)
        if silent := [n for n in members if n not in view.reachable and _is_new(n, view)]:
            raise Unreachable(f"waiting for {', '.join(silent)} to start")
        answering = [name for name in members if name in view.reachable]
        if not answering:
            raise Unreachable("no member answers")
        if state.record:
            await admission.audit(self._network, self.device, members, state.record.root, progress)
        for name in answering:
            await self.tell(name, wire.Prepare())
        # As in the paper, a node that is recovering leads.
        leader = max(answering, key=lambda name: _is_new(name, view))
        return Config(tuple(sorted(members)), members[0], leader)

    async def propose(self, config: Config) -> int:
        ballot = await self._network.call(
            MATCHMAKER, wire.GetBallot(), wire.Ballot, _MATCHMAKER_SECONDS
        )
        await self.tell(config.leader, wire.Propose(ballot.number, config))
        return ballot.number

    def halt_backups(self, view: View) -> list[str]:
        """After an orderly stop, in case the primary's word was lost. Returns who is halting."""
        assert view.state.record
        ballot = view.state.record.copy.ballot
        halting = [n for n, r in view.reports.items() if r.ballot == r.seen_ballot == ballot]
        self._network.send((name, Halt(ballot)) for name in halting)
        return halting

    async def tell(self, name: str, call: object, seconds: float = admission.CALL_SECONDS) -> None:
        await self._network.call(name, call, wire.Done, seconds)

    async def state(self) -> State:
        return await self._network.call(MATCHMAKER, wire.GetState(), State, _MATCHMAKER_SECONDS)


def _is_new(name: str, view: View) -> bool:
    return not view.config or name not in view.config.members

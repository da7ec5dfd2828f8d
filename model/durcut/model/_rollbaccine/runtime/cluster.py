"""`durcut cluster start`, `status` and `stop`: the operator's part, for nodes on any hosts.

Nothing here starts or ends a process, and a command that is interrupted may be given again.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from ..core.matchmaker import Matchmaker
from ..core.messages import Config, Refusal
from . import admission, wire
from .device import check_node_count
from .errors import Refused, SetupError, Unreachable
from .events import Event, Narrator, Say, event
from .layout import disks_in_use
from .network import label_of
from .operator import ANSWER_SECONDS, STRAGGLER_SECONDS, Operator, View
from .status import ballot_event, serving_event, state_of, status_line

_POLL_SECONDS = 0.05
# Nodes find a matchmaker that has restarted within a tick or two, so this is ample.
_ABSENT_SECONDS = 5.0


async def status(operator: Operator, say: Say) -> None:
    view = await operator.look()
    say(_summary(view))
    config = view.config if view.is_open else None
    needed = sorted(view.needed)
    for name in dict.fromkeys([*([config.primary] if config else []), *needed, *view.roster]):
        report = view.reports.get(name)
        state = state_of(report) if name in view.roster else "down"
        if name in view.stragglers:
            state = "behind"
        role = "former" if name in needed or (report and report.ballot) else "spare"
        if config and name in config.members:
            role = "primary" if name == config.primary else "backup"
        line = status_line(label_of(name), name, role, state, report)
        say(line | {"address": view.roster.get(name)})


def _summary(view: View) -> Event:
    ballot = view.state.newest
    if not ballot:
        state, message = "new", "the device has never been started"
    elif view.state.record:
        state, message = "stopped", f"the device was stopped in order under ballot {ballot}"
    elif view.is_serving:
        state, message = "serving", f"the device is served under ballot {ballot}"
    else:
        state, message = "down", f"ballot {ballot} is not serving"
    return event("device", message, state=state, ballot=ballot)


async def start(operator: Operator, targets: Sequence[str], seconds: float, say: Say) -> None:
    """Makes the targets the members, the first as primary. Without any, the last ones again."""
    narrator = Narrator(say)
    starter = _Starter(operator, targets, min(seconds / 2, _ABSENT_SECONDS), narrator, say)
    await _until_done(starter.step, seconds, narrator, "not serving yet")


async def stop(operator: Operator, seconds: float, say: Say) -> None:
    async def step() -> str:
        view = await operator.look()
        if not view.state.newest:
            raise SetupError("the device has never been started")
        return await step_to_stop(operator, view)

    await _until_done(step, seconds, Narrator(say), "not stopped yet")
    say(event("stopped", "stopped in order"))


async def step_to_stop(operator: Operator, view: View) -> str:
    """Returns what it is waiting for, or nothing once the device has stopped."""
    if view.state.record:
        halting = operator.halt_backups(view)
        return f"waiting for {', '.join(halting)} to halt" if halting else ""
    assert view.config
    primary = view.config.primary
    if primary not in view.roster:
        return f"the primary {primary} is down, and only a device that is served can stop in order"
    if not view.is_serving:
        return view.outstanding(operator.device.blocks)
    await operator.tell(primary, wire.Unmount(), ANSWER_SECONDS)
    silent = ", ".join(name for name in view.config.backups if name not in view.reachable)
    return view.trouble or f"waiting for {silent or 'the backups'}"


async def _until_done(
    step: Callable[[], Awaitable[str]], seconds: float, narrator: Narrator, failure: str
) -> None:
    waiting = "the matchmaker does not answer"
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while True:
                try:
                    if not (waiting := await step()):
                        return
                except Unreachable as error:
                    waiting = str(error)
                narrator.waiting(waiting)
                await asyncio.sleep(_POLL_SECONDS)
    raise Unreachable(f"{failure}: {waiting}")


class _Starter:
    def __init__(
        self, operator: Operator, targets: Sequence[str], grace: float, narrator: Narrator, say: Say
    ) -> None:
        self._operator = operator
        self._targets = targets
        self._grace = grace
        self._narrator = narrator
        self._say = say
        self._refuse_at: float | None = None
        self._may_rally_at = 0.0
        self._ballot = 0  # the last one that this command proposed

    async def step(self) -> str:
        view, device = await self._operator.look(), self._operator.device
        if self._ballot and view.state.newest > self._ballot:
            raise SetupError(f"someone else has started ballot {view.state.newest} meanwhile")
        if view.state.record and view.state.newest == self._ballot:
            self._say(event("stopped", "stopped in order, as had been asked before"))
            return ""
        if view.state.record and (halting := await step_to_stop(self._operator, view)):
            return halting
        if proposers := view.reachable & {*view.proposers}:
            return view.trouble or f"{min(proposers)} is waiting for the matchmaker"
        self._check_survivors(view)
        members = self._members(view)
        if view.stragglers and time.monotonic() < self._may_rally_at:
            return view.trouble or f"{view.stragglers[0]} has been left behind"
        if not self._is_current(view, members) or view.stragglers:
            self._may_rally_at = time.monotonic() + STRAGGLER_SECONDS
            config = await self._operator.admit(view, members, self._narrator.waiting)
            self._ballot = await self._operator.propose(config)
            self._say(ballot_event(self._ballot, members))
            return f"ballot {self._ballot} is starting"
        if outstanding := view.outstanding(device.blocks):
            return outstanding
        self._say(serving_event(view, f"on {members[0]}"))
        return ""

    def _is_current(self, view: View, members: list[str]) -> bool:
        config = view.config if view.is_open else None
        return bool(config and config.primary == members[0] and {*config.members} == {*members})

    def _check_survivors(self, view: View) -> None:
        f = self._operator.device.f
        if not (lost := admission.shortfall(view.state, f, view.roster, "are gone")):
            self._refuse_at = None
            return
        if view.may_collect(f, view.roster):
            raise Unreachable(view.outstanding(self._operator.device.blocks))
        self._refuse_at = self._refuse_at or time.monotonic() + self._grace
        if time.monotonic() < self._refuse_at:
            raise Unreachable(lost)
        raise Refused(
            f"{lost}. Without them a rollback could not be noticed. Nothing was changed; "
            "if they are only cut off from the matchmaker, try again when they are back"
        )

    def _members(self, view: View) -> list[str]:
        targets = self._targets or disks_in_use(view.state)
        if not targets:
            raise SetupError("the device has never been started; name its nodes, the primary first")
        check_node_count(self._operator.device.f, len(targets))
        members = [_find(target, view) for target in targets]
        if twice := [name for name in members if members.count(name) > 1]:
            raise SetupError(f"{twice[0]} is named twice")
        primary = members[0]
        if primary in view.reports and not view.reports[primary].has_socket:
            raise SetupError(f"{primary} cannot be the primary: it was started without --socket")
        # A leader fences itself before it asks, so find out now what the matchmaker would say.
        rules, config = (
            Matchmaker(self._operator.device.f),
            Config(tuple(members), primary, primary),
        )
        answer = rules.match_b(view.state, view.state.newest + 1, config).answer
        if isinstance(answer, Refusal):
            raise SetupError(f"{answer.reason}; leave it out, or start a new node on its disk")
        return members


def _find(target: str, view: View) -> str:
    """The connected node that has this name, or this label."""
    found = [name for name in view.roster if target in (name, label_of(name))]
    answering = [name for name in found if name in view.reachable] or found
    if len(answering) > 1:
        raise SetupError(f"{target!r} could be {' or '.join(answering)}; give the whole name")
    if not answering:
        connected = ", ".join(sorted(map(label_of, view.roster))) or "none"
        raise Unreachable(f"waiting for node {target!r} to connect (connected: {connected})")
    return answering[0]

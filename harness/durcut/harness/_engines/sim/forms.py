"""Chooses among the forms of a `sim` claim."""

from collections.abc import Callable

from durcut.harness._claims.claim import Check, Claim
from durcut.harness._claims.fields import Fields
from durcut.harness._engines.sim.attack import AttackCheck
from durcut.harness._engines.sim.conform import CommandLogs, SimulatedLogs
from durcut.harness._engines.sim.extracted import ExtractedCheck
from durcut.harness._engines.sim.keys import read_system
from durcut.harness._engines.sim.own_logs import OwnLogs
from durcut.harness._engines.sim.replay import ReplayCheck
from durcut.harness._engines.sim.search import SearchCheck
from durcut.harness._engines.sim.system_conform import SystemLogs
from durcut.harness._engines.sim.system_replay import SystemReplay
from durcut.model._sim.registry import ROLLBACCINE


def read_sim_check(claim: Claim, fields: Fields) -> Check:
    forms: dict[str, Callable[[Claim, Fields], Check]] = {
        "search": SearchCheck,
        "conform": _read_conform_check,
        "replay": ReplayCheck,
        "extracted": ExtractedCheck,
        "attack": AttackCheck,
        "logs": OwnLogs,
    }
    if read_system(fields) != ROLLBACCINE:
        forms = {"search": SearchCheck, "conform": SystemLogs, "replay": SystemReplay}
    return forms[fields.choice("form", forms)](claim, fields)


def _read_conform_check(claim: Claim, fields: Fields) -> Check:
    if fields.has("command") == fields.has("runs"):
        raise fields.error("the logs come from exactly one of `command` and `runs`")
    return (CommandLogs if fields.has("command") else SimulatedLogs)(claim, fields)

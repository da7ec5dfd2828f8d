"""Shows that each action fires.

TLC's `-coverage` counts every subexpression for the whole search, the properties' too. This is a
second search instead, with no properties, that stops as soon as the last action has fired.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from durcut.harness._engines.tlc.launch import Model, launch
from durcut.harness._engines.tlc.marks import tla_set, watched
from durcut.harness._engines.tlc.output import Output
from durcut.harness._tla.actions import Site
from durcut.harness._tla.modules import Module
from durcut.harness._tools.process import Deadline


def unfired(
    model: Model,
    modules: Mapping[str, Module],
    sites: Sequence[Site],
    idle: Collection[str],
    folder: Path,
    deadline: Deadline,
) -> tuple[list[str], Output]:
    """The actions that were not seen to fire, and the output of the search for them."""
    actions: dict[str, list[int]] = {}
    for k, site in enumerate(sites):
        if site.action not in idle:
            actions.setdefault(site.action, []).append(k)
    watcher = (
        f"ASSUME DurcutStart({tla_set(range(len(sites)))}, "
        f"{tla_set(map(tla_set, actions.values()))})\n"
        f"DurcutWatch == DurcutNoteFired({'TRUE' if model.simulation else 'FALSE'})"
    )
    bound = ["TRUE"] if model.simulation else []
    output = launch(watched(model, modules, sites, watcher, lambda _: bound), folder, deadline)
    fired = {sites[int(k)].action for k in re.findall(r'<<"durcut fired", (\d+)>>', output.text)}
    return [action for action in actions if action not in fired], output

"""Tells a counterexample of TLC's.

TLC prints states, but not an action's arguments. So the behaviour is run again, alone, through a
copy of the spec that reports them.
"""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from durcut.harness._engines.tlc.launch import Model, launch
from durcut.harness._engines.tlc.marks import tla_set, watched
from durcut.harness._engines.tlc.output import Behaviour
from durcut.harness._tla import story
from durcut.harness._tla.actions import Site
from durcut.harness._tla.config import Constant
from durcut.harness._tla.modules import Module
from durcut.harness._tla.values import Function, State, Value, parse_value, to_prose, to_tla
from durcut.harness._tools.process import Deadline, OutOfTime

_STEP = re.compile(r'<<\s*"durcut step",\s*(\d+),(.*?),\s*"durcut end"\s*>>', re.S)

# The sites that made one step, outermost first, each with the values of the names that it binds.
Fired = Sequence[tuple[Site, Mapping[str, Value]]]


@dataclasses.dataclass(frozen=True)
class Narrator:
    model: Model
    modules: Mapping[str, Module]
    sites: Sequence[Site]
    sentences: Mapping[str, str]

    def tell(self, behaviour: Behaviour, folder: Path, deadline: Deadline) -> list[str]:
        lines = story.tell(states_of(behaviour), self.steps(behaviour, folder, deadline))
        return lines + ending_of(behaviour)

    def steps(self, behaviour: Behaviour, folder: Path, deadline: Deadline) -> list[story.Step]:
        replayed = self.replay(states_of(behaviour), folder, deadline)
        return [
            self._step(replayed[number])
            if number in replayed
            else story.Step(action, self.sentences.get(action))
            for number, action in enumerate(behaviour["actions"], 1)
        ]

    def replay(self, states: Sequence[State], folder: Path, deadline: Deadline) -> dict[int, Fired]:
        """The steps that the replay explains, by number. TLC's own names serve for the rest."""
        if not self.sites or not states[1:]:
            return {}
        try:
            text = launch(self._confined_to(states), folder, deadline).text
        except OutOfTime as late:
            text = late.output
        steps: dict[int, Fired] = {}
        for number, report in _STEP.findall(text):
            within = parse_value(report)
            if isinstance(within, Function) and within.entries:
                bindings = {int(to_prose(k)): values for k, values in within.entries}
                steps.setdefault(int(number), self._fired(bindings))
        return steps

    def _fired(self, bindings: Mapping[int, Value]) -> Fired:
        fired = []
        for k, values in sorted(bindings.items()):
            items = [item for _, item in values.entries] if isinstance(values, Function) else []
            site = self.sites[k]
            fired.append((site, dict(zip(self._bound(site), items, strict=False))))
        return fired

    def _confined_to(self, states: Sequence[State]) -> Model:
        """A model that can take only the steps between `states`, and reports each."""
        model_values: set[str] = set()

        def atom(text: str) -> str:
            if not re.fullmatch(r"\w*[A-Za-z]\w*", text) or text in ("TRUE", "FALSE"):
                return text
            model_values.add(text)  # only a configuration can name one
            return f"DurcutValue_{text}"

        lines = []
        for i, state in enumerate(states):
            lines += [f"Durcut{i}_{name} == {to_tla(state[name], atom)}" for name in state]
        sites = tla_set(range(len(self.sites)))
        moves = [
            " /\\ ".join(
                [f"{name} = Durcut{i - 1}_{name}" for name in states[i - 1]]
                + [f"{name}' = Durcut{i}_{name}" for name in states[i]]
            )
            for i in range(1, len(states))
        ]
        watcher = [
            "INSTANCE Integers",
            "INSTANCE TLC",
            *(f"CONSTANT DurcutValue_{value}" for value in sorted(model_values)),
            *lines,
            f"ASSUME DurcutStart({sites}, {{}})",
            "DurcutWatch ==",
            *(f"  /\\ ({move}) => DurcutNoteStep({i}, {sites})" for i, move in enumerate(moves, 1)),
            "  /\\ " + " \\/ ".join(f"({move})" for move in moves),
        ]
        config = self.model.config.with_sections(
            SYMMETRY=(), VIEW=(), CONSTRAINT=(), ACTION_CONSTRAINT=()
        )
        for value in sorted(model_values):
            config = config.with_constant(Constant(f"DurcutValue_{value}", "", "=", value))
        model = dataclasses.replace(self.model, config=config, simulation=(), long=False)
        return watched(model, self.modules, self.sites, "\n".join(watcher), self._bound)

    def _sentence(self, site: Site) -> str | None:
        return self.sentences.get(site.replacement, self.sentences.get(site.action))

    def _bound(self, site: Site) -> list[str]:
        # A LET definition need not make sense in every step, so none is evaluated unasked.
        asked = story.mentioned(self._sentence(site) or "")
        return [*site.arguments, *(name for name in site.definitions if name in asked)]

    def _step(self, fired: Fired) -> story.Step:
        """The outermost action that has a sentence, or else that is more than a wrapper."""
        main = next((site for site, _ in fired if self._sentence(site)), None) or main_site(fired)
        return story.Step(main.replacement, self._sentence(main), arguments_of(main, fired))


def states_of(behaviour: Behaviour) -> list[State]:
    return [
        {name: parse_value(text) for name, text in state.items()} for state in behaviour["states"]
    ]


def ending_of(behaviour: Behaviour) -> list[str]:
    """How a counterexample to a liveness property goes on after its last step."""
    lines = []
    if behaviour["loops_to"] is not None:
        lines.append(f"Then it repeats from step {behaviour['loops_to'] + 1}, for ever.")
    if behaviour["stutters"]:
        lines.append("Then nothing more happens, for ever.")
    return lines


def main_site(fired: Fired) -> Site:
    """The outermost that is more than a wrapper. An `\\E` in a wrapper is a site of its own."""
    sites = [site for site, _ in fired]
    wrappers = {site.action for site in sites if site.wraps_others}
    own = [site for site in sites if not site.wraps_others]
    return ([site for site in own if site.action not in wrappers] or own or sites)[0]


def arguments_of(main: Site, fired: Fired) -> dict[str, Value]:
    own = [bound for site, bound in fired if site.action == main.action]
    return {name: value for bound in own for name, value in bound.items()}

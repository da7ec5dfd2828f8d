"""One search that tells, for many guards, whether to drop one adds a step: see DurcutProbe.tla.

It can only spare a mutant a claim. No catch ever comes from it.
"""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from durcut.harness._engines.tlc.judge import judge
from durcut.harness._engines.tlc.launch import Model
from durcut.harness._engines.tlc.output import Output
from durcut.harness._mutate import edit
from durcut.harness._mutate.guards import Guard
from durcut.harness._tla.modules import Module, parts, text_of
from durcut.harness._tla.names import Names, Term

_LIBRARY = Path(__file__).with_name("DurcutProbe.tla")


@dataclass(frozen=True)
class Findings:
    adds: set[Guard]
    culprit: Guard | None  # the search ended in an error while this one was dropped
    states: int | None  # None unless the search was complete, so that the other guards add nothing


def with_root(model: Model, text: str) -> Model:
    """The model under a new root module, in which `text` may use DurcutProbe."""
    root = f"---- MODULE DurcutRoot ----\nEXTENDS {model.root}, DurcutProbe\n{text}\n====\n"
    files = {**model.files, _LIBRARY.name: _LIBRARY.read_text(), "DurcutRoot.tla": root}
    return dataclasses.replace(model, files=files, root="DurcutRoot")


def instrumented(model: Model, names: Names, relation: Term, guards: Sequence[Guard]) -> Model:
    insertions: dict[Module, list[edit.Insertion]] = defaultdict(list)
    for k, guard in enumerate(guards, 1):
        again = edit.copy_of(guard.module, guard.node)
        insertions[guard.module] += edit.around(
            guard.node,
            f"(IF DurcutDropped({k}) THEN TRUE ELSE (",
            f") \\/ (DurcutDrop({k}) /\\ ~{again}) \\/ DurcutRestore({k}))",
        )
    real = f"UNCHANGED <<{_variables(names)}>> \\/ {edit.copy_of(relation.module, relation.node)}"
    insertions[relation.module] += edit.around(
        relation.node,
        "((DurcutAtRest(1) /\\ (",
        f") /\\ DurcutTake({real})) \\/ (DurcutAtRest(2) /\\ FALSE))",
    )
    files = dict(model.files)
    for module, own in insertions.items():
        imports = edit.extending(module, _LIBRARY.stem)
        files[f"{module.name}.tla"] = edit.inserted(module, [imports, *own])
    config = model.config.with_sections(
        INVARIANT=(), PROPERTY=(), POSTCONDITION=(), CHECK_DEADLOCK=("FALSE",)
    )
    marked = dataclasses.replace(model, files=files, config=config)
    return with_root(marked, f"ASSUME DurcutStart({len(guards)})")


def read(output: Output, model: Model, guards: Sequence[Guard]) -> Findings:
    def printed(word: str) -> list[Guard]:
        numbers = re.findall(rf'<<"durcut {word}", -?(\d+)>>', output.text)
        return [guards[int(k) - 1] for k in numbers]

    adds, left = set(printed("adds")), printed("left")
    complete = not left and judge(output, model, None).status == "passed"
    return Findings(adds, left[0] if left else None, output.states if complete else None)


def _variables(names: Names) -> str:
    units = [unit for module in names.extended() for unit in module.units]
    declarations = [unit for unit in units if unit.type == "variable_declaration"]
    return ", ".join(text_of(node) for unit in declarations for node in parts(unit))

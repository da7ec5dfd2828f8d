"""Makes a copy of a model in which a constraint can watch the actions: see DurcutMarks.tla.

No verdict on a property ever comes from such a copy.
"""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from durcut.harness._engines.tlc.launch import Model
from durcut.harness._tla.actions import Site
from durcut.harness._tla.modules import Module, parts

_MARKS = Path(__file__).with_name("DurcutMarks.tla")


def tla_set(members: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, members)) + "}"


def watched(
    model: Model,
    modules: Mapping[str, Module],
    sites: Sequence[Site],
    watcher: str,
    bound: Callable[[Site], Sequence[str]],
) -> Model:
    """`watcher` is TLA+ that defines `DurcutWatch`. `bound` gives the names to keep at a site."""
    files = {**model.files, _MARKS.name: _MARKS.read_text()}
    for name, module in modules.items():
        own = {k: site for k, site in enumerate(sites) if site.term.module is module}
        if own:
            files[f"{name}.tla"] = _mark(module, own, bound)
    files["DurcutRoot.tla"] = (
        f"---- MODULE DurcutRoot ----\nEXTENDS {model.root}, DurcutMarks\n{watcher}\n====\n"
    )
    config = model.config.with_sections(
        INVARIANT=(),
        PROPERTY=(),
        POSTCONDITION=(),
        CHECK_DEADLOCK=("FALSE",),
        # Last, so that it sees only the steps that the model's own constraints allow.
        ACTION_CONSTRAINT=(*model.config["ACTION_CONSTRAINT"], "DurcutWatch"),
    )
    # One worker, since each has registers of its own.
    return dataclasses.replace(model, files=files, root="DurcutRoot", config=config, workers=1)


def _mark(module: Module, sites: Mapping[int, Site], bound: Callable[[Site], Sequence[str]]) -> str:
    insertions = [_import_marks(module)]
    for k, site in sites.items():
        node = site.term.node
        names = bound(site)
        bind = f" /\\ DurcutBind({k}, <<{', '.join(names)}>>)" if names else ""
        # The middle of each triple sorts insertions at one position, so that they nest.
        insertions.append((node.start_byte, (1, -node.end_byte, k), f"((DurcutEnter({k}) /\\ ("))
        insertions.append(
            (_end(site), (0, -node.start_byte, -k), f"){bind}) \\/ DurcutLeave({k}))")
        )
    source = module.text.encode()
    pieces, done = [], 0
    for position, _, text in sorted(insertions):
        # Columns give bulleted lists their meaning, so the source resumes in its own column.
        line = source[source.rfind(b"\n", 0, position) + 1 : position].decode()
        indent = "".join(char if char == "\t" else " " for char in line)
        pieces += [source[done:position].decode(), text, "\n", indent]
        done = position
    return "".join(pieces) + source[done:].decode()


def _end(site: Site) -> int:
    """A bulleted list's node runs on over the comments and blanks that follow it."""
    node = site.term.node
    while inner := [child for child in node.children if "comment" not in child.type]:
        if node.type == "string":
            break
        node = inner[-1]
    return node.end_byte


def _import_marks(module: Module) -> tuple[int, tuple[int, int, int], str]:
    for unit in module.units:
        if unit.type == "extends":
            return parts(unit)[-1].end_byte, (0, 0, 0), ", DurcutMarks"
    header = [unit for unit in module.units if unit.type == "header_line"][1]
    return header.end_byte, (0, 0, 0), "\nEXTENDS DurcutMarks"

"""Keeps an attack's graph as an SVG file. Tamarin's own shows every fact, and fills a wall."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from durcut.harness._claims import cache
from durcut.harness._engines.tamarin.attack import Step
from durcut.harness._tools import folders, process
from durcut.harness._tools.programs import Program, ToolMissing

_DOT = Program("dot", "graphs of attacks", "apt-get install graphviz", ("-V",))


def stamp(inputs: str) -> str:
    """Marks a picture as that of a run on these inputs."""
    return f"<!-- durcut inputs {inputs} -->"


def keep(
    steps: Sequence[Step], file: Path, inputs: str, scratch: Path, deadline: process.Deadline
) -> None:
    """Raises `ToolMissing` or `OSError`. Another version of Graphviz alone changes no file."""
    source = _source(steps)
    marks = f"{stamp(inputs)}\n<!-- durcut graph {cache.digest({'dot': source})} -->\n"
    if file.is_file() and marks.encode() in file.read_bytes():
        return
    (scratch / "attack.dot").write_text(source, encoding="utf-8")
    finished = process.run([_DOT.path(), "-Tsvg", "-oattack.svg", "attack.dot"], deadline, scratch)
    if finished.status:
        raise ToolMissing(f"dot does not work: {finished.last_lines(1)}")
    drawn = (scratch / "attack.svg").read_text(encoding="utf-8")
    drawn = re.sub(r"<!--.*?-->\n|<title>.*?</title>\n", "", drawn[drawn.index("<svg") :])
    folders.write_atomically(file, (marks + drawn).encode())


def _source(steps: Sequence[Step]) -> str:
    lines = [
        "digraph attack {",
        'graph [nodesep=0.25, ranksep=0.25, fontname=Helvetica, fontsize=9, label="'
        'Red: the attacker acts. Dashed: the attacker carries a message. Solid: comes before."]',
        'node [shape=box, style="rounded,filled", color="#556070"]',
        "node [fontname=Helvetica, fontsize=10]",
        'edge [color="#556070", arrowsize=0.6]',
    ]
    ancestors: list[set[int]] = []
    for number, step in enumerate(steps):
        wrapped = textwrap.wrap(f"{number + 1}. {step.sentence}", 40)
        label = "".join(re.sub(r'["\\]', r"\\\g<0>", line) + r"\l" for line in wrapped)
        fill = "#fbdcd8" if step.rule.startswith("Attacker") else "#eef2f7"
        lines.append(f'{number} [label="{label.replace("&", "&amp;")}", fillcolor="{fill}"]')
        implied = {each for earlier in step.after for each in ancestors[earlier]}
        ancestors.append(implied | set(step.after))
        for earlier in step.after:
            # What a start-up announces, such as a public key, is heard everywhere.
            if earlier in step.hears and (earlier not in implied or steps[earlier].after):
                lines.append(f'{earlier} -> {number} [style=dashed, color="#c0392b"]')
            elif earlier not in implied:
                lines.append(f"{earlier} -> {number}")
    return "\n".join([*lines, "}", ""])

"""Runs every attack on every design, and writes the table into its page: `make attack-table`."""

import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

from durcut.harness._claims.claim import ClaimError
from durcut.harness._claims.load import load
from durcut.harness._engines.sim.attack import AttackCheck
from durcut.harness._tools import folders
from durcut.model._attacks.attacks import ATTACKS
from durcut.model._attacks.cell import Cell, attack
from durcut.model._attacks.client import Event
from durcut.model._attacks.subject import Design
from durcut.model._attacks.subjects import DESIGNS

CLAIMS = folders.suite_root() / "model/attacks/claims.toml"
PAGE = folders.suite_root() / "docs/attacks.md"

_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


@cache
def _cell(design: str, name: str) -> Cell:
    return attack(DESIGNS[design], name)


def regenerated(page: str, claims: Path = CLAIMS) -> str:
    """The page with new tables. Raises `ClaimError` unless a claim bears out each cell."""
    links = _links(claims)
    parts = {"outcomes": _outcomes(links), "evidence": _evidence()}
    if sorted(match[2] for match in _GENERATED.finditer(page)) != sorted(parts):
        raise ClaimError(f"{PAGE} must have one generated part for each of {', '.join(parts)}")
    return _GENERATED.sub(lambda match: f"{match[1]}\n{parts[match[2]]}\n{match[3]}", page)


def _links(claims: Path) -> dict[tuple[str, str], str]:
    lines = claims.read_text().splitlines()
    links = {}
    for check in load([claims]):
        if not isinstance(check, AttackCheck):
            raise ClaimError(f"{check.claim.place}: its form must be attack")
        outcome = check.settle(lambda design: _cell(design, check.attack))  # noqa: B023
        if outcome.status != "passed":
            raise ClaimError(f"{check.claim.place}: {outcome.reason}")
        id = check.claim.id
        line = next(at for at, text in enumerate(lines, 1) if _names(text, id))
        for design in check.designs:
            links[design, check.attack] = f'{os.path.relpath(CLAIMS, PAGE.parent)}#L{line} "{id}"'
    for design in DESIGNS:
        for name in ATTACKS:
            if (design, name) not in links:
                raise ClaimError(f"{claims}: no claim runs the attack {name!r} on {design}")
    return links


def _names(line: str, id: str) -> bool:
    return bool(re.match(rf"""\s*id\s*=\s*["']{re.escape(id)}["']""", line))


def _systems() -> dict[str, list[Design]]:
    groups = groupby(DESIGNS.values(), lambda design: design.system)
    return {system: list(designs) for system, designs in groups}


def _outcomes(links: Mapping[tuple[str, str], str]) -> str:
    def entry(designs: Sequence[Design], name: str) -> str:
        shown = {
            design.reading: f"[{_word(_cell(design.name, name))}]({links[design.name, name]})"
            for design in designs
        }
        if len(set(shown.values())) == 1:
            return shown[designs[0].reading]
        return "<br>".join(f"{reading}: {link}" for reading, link in shown.items())

    systems = _systems()
    rows = [[name, *(entry(designs, name) for designs in systems.values())] for name in ATTACKS]
    return _table(["attack", *systems], rows)


def _word(cell: Cell) -> str:
    word = "**undetected**" if "PromisesKept" in cell.breaches else cell.worst.outcome
    return word + "†" * ("AnswersKept" in cell.breaches) + "‡" * ("NoFalseAlarm" in cell.breaches)


def _evidence() -> str:
    def row(design: Design, name: str) -> list[str]:
        cell = _cell(design.name, name)
        moves = [move for event in cell.worst.events if (move := _move(event))]
        seen = cell.worst.evidence or "the right values, and no error"
        return [name, design.reading, cell.summary, ", and ".join(moves), seen]

    headings = ["attack", "reading", "runs", "in the worst, the attacker", "and the client sees"]
    sections = []
    for system, designs in _systems().items():
        rows = []
        for name in ATTACKS:
            each = [row(design, name) for design in designs]
            alike = all(other[2:] == each[0][2:] for other in each)
            rows += [[name, "both", *each[0][2:]]] if alike and each[1:] else each
        sections.append(f"### {system}\n\n{_table(headings, rows)}")
    return "\n".join(sections)


def _move(event: Event) -> str | None:
    if event.kind == "crash" and event.text:
        return f"cuts the power {event.text}"
    return event.text if event.kind == "attack" else None


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ((cell.replace("|", r"\|") for cell in line) for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


if __name__ == "__main__":
    try:
        PAGE.write_text(regenerated(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
    except ClaimError as error:
        sys.exit(str(error))
    print(f"Wrote {PAGE}")

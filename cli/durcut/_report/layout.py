"""Where a diagram's lanes, dots and arrows go.

Across is in percent and down is in pixels, so it fits any width, and its text keeps its size.
"""

from dataclasses import dataclass

from durcut.harness._review.diagram import Arrow, Diagram

ROW = 44  # the style sheet gives a step's sentence the same height


@dataclass(frozen=True)
class Line:
    x1: float
    y1: float
    x2: float
    y2: float
    label: str
    label_x: float
    label_y: float


@dataclass(frozen=True)
class Row:
    x: float
    y: float
    lines: list[Line]
    changed: list[float]  # the lanes whose state changes
    is_crash: bool


def lanes(diagram: Diagram) -> dict[str, float]:
    width = 100 / max(len(diagram.lanes), 1)
    return {lane: round((n + 0.5) * width, 2) for n, lane in enumerate(diagram.lanes)}


def rows(diagram: Diagram) -> list[Row]:
    x, placed = lanes(diagram), []
    for number, step in enumerate(diagram.steps, 1):
        y, lines = _middle(number), []
        level = [arrow for arrow in step.arrows if arrow.sent == number]
        for arrow in step.arrows:
            shift = _shift(arrow, level) if arrow in level else 0
            x1, x2 = x[arrow.source], x[arrow.target]
            y1, y2 = _middle(arrow.sent) + shift, y + shift
            share = 1 - 0.5 / max(number - arrow.sent, 1)  # just above the step that receives it
            at = round(x1 + (x2 - x1) * share, 2), round(y1 + (y2 - y1) * share - 5, 1)
            lines.append(Line(x1, y1, x2, y2, arrow.label, *at))
        changed = sorted({x[lane] for lane, _, _ in step.changes if lane in x})
        is_crash = step.action.endswith(("Crash", "PowerFails", "LosePower", "FailSupply"))
        placed.append(Row(x[step.lane], y, lines, changed, is_crash))
    return placed


def _shift(arrow: Arrow, level: list[Arrow]) -> float:
    """One step's arrows fan out, or labels would collide, and two would look like one relayed."""
    alike = [each for each in level if bool(each.label) == bool(arrow.label)]
    return (18 if arrow.label else 9) * (alike.index(arrow) - (len(alike) - 1) / 2)


def _middle(number: int) -> float:
    return (number - 0.5) * ROW

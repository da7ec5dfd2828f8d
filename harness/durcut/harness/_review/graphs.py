"""Tamarin's attack graphs, which a claim keeps as a picture with numbered steps."""

import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from durcut.harness._engines.tamarin import picture
from durcut.harness._engines.tamarin.check import TamarinCheck
from durcut.harness._review.results import Entry

_SVG = "{http://www.w3.org/2000/svg}"


@dataclass(frozen=True)
class Graph:
    svg: str  # fit to stand inside a page. Each step's box has `data-step`.
    steps: tuple[str, ...]
    is_current: bool  # drawn from the claim's present inputs, and no run here belies it


def file_of(entry: Entry) -> Path | None:
    return entry.check.graph if isinstance(entry.check, TamarinCheck) else None


def graph_of(entry: Entry) -> Graph | None:
    if not (file := file_of(entry)):
        return None
    try:
        drawn = file.read_bytes()
        root = ElementTree.fromstring(drawn)
    except (OSError, ElementTree.ParseError):
        return None
    is_current = entry.result.label != "failed" and picture.stamp(entry.digest).encode() in drawn
    steps = {}
    for element in root.iter():
        element.attrib.pop("id", None)  # a page has several graphs
        text = " ".join(line.text or "" for line in element.findall(f"{_SVG}text"))
        if element.get("class") == "node" and (step := re.fullmatch(r"(\d+)\. (.*)", text)):
            element.set("data-step", step[1])
            steps[int(step[1])] = step[2]
    for element in root.iter():
        element.tag = element.tag.removeprefix(_SVG)
    svg = ElementTree.tostring(root, encoding="unicode")
    return Graph(svg, tuple(steps[number] for number in sorted(steps)), is_current)

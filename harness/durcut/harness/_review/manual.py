"""The pages of `docs/`, by section and by table. Prose and figures stand there, and only there."""

import functools
import re
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

from durcut.harness._review.catalogue import Finding, ReviewError
from durcut.harness._tools import folders

PARSER = MarkdownIt("commonmark").enable("table")


@dataclass(frozen=True)
class Heading:
    level: int
    text: str
    anchor: str
    line: int


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[list[str]]  # in Markdown
    under: Heading | None


@dataclass(frozen=True)
class Section:
    page: "Page"
    heading: Heading
    text: str  # without the heading


@dataclass(frozen=True)
class Reading:
    """A row of the table that opens a page of findings."""

    reading: str
    outcome: str
    verdict: str
    repair: str


class Page:
    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text
        self.headings: list[Heading] = []
        self.tables: list[Table] = []
        self.lead = ""  # its first paragraph
        anchors, tokens = Anchors(), PARSER.parse(text)
        for token, inner in zip(tokens, [*tokens[1:], None], strict=True):
            content = inner.content if inner else ""
            if token.type == "heading_open" and token.map:
                level = int(token.tag[1])
                self.headings.append(Heading(level, plain(content), anchors(content), token.map[0]))
            elif token.type == "table_open":
                self.tables.append(Table([], [], self.headings[-1] if self.headings else None))
            elif token.type == "th_open":
                self.tables[-1].columns.append(plain(content))
            elif token.type == "tr_open" and inner and inner.type == "td_open":
                self.tables[-1].rows.append([])
            elif token.type == "td_open":
                self.tables[-1].rows[-1].append(content)
            elif token.type == "paragraph_open":
                self.lead = self.lead or plain(content)

    @property
    def title(self) -> str:
        return self.headings[0].text if self.headings else self.name

    def opening(self, title: str) -> str:
        """What stands between the heading with this text and the next, of any level."""
        for heading, later in zip(self.headings, [*self.headings[1:], None], strict=True):
            if heading.text == title:
                return "\n".join(
                    self.text.split("\n")[heading.line + 1 : later.line if later else None]
                )
        return ""

    @functools.cached_property
    def prefix(self) -> str:
        """What the page leaves off the ids of claims."""
        said = re.search(r"prefix\s+`([\w-]+)`", self.text)
        return said[1] if said else ""

    def claim_named(self, word: str, ids: Container[str]) -> str | None:
        return next((id for id in (self.prefix + word, word) if id in ids), None)

    def section(self, heading: Heading) -> Section:
        later = (each for each in self.headings if each.line > heading.line)
        end = next((each.line for each in later if each.level <= heading.level), None)
        lines = self.text.split("\n")[heading.line + 1 : end]
        return Section(self, heading, "\n".join(lines).strip())


class Anchors:
    """Names the headings of one page as GitHub does."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def __call__(self, heading: str) -> str:
        name = re.sub(r"[^\w\- ]", "", plain(heading).lower()).replace(" ", "-")
        self._seen[name] += 1
        return name if self._seen[name] == 1 else f"{name}-{self._seen[name] - 1}"


def plain(markdown: str) -> str:
    parts = PARSER.parseInline(markdown)[0].children or []
    kept = (part for part in parts if part.type in ("text", "code_inline", "softbreak"))
    return "".join(" " if part.type == "softbreak" else part.content for part in kept)


def folder() -> Path:
    return folders.suite_root() / "docs"


def names() -> list[str]:
    return sorted(file.name for file in folder().glob("*.md"))


@functools.cache
def page(name: str) -> Page:
    try:
        return Page(name, (folder() / name).read_text(encoding="utf-8-sig", errors="replace"))
    except OSError as error:
        raise ReviewError(f"{folder() / name}: {error.strerror}") from None


def sections_of(finding: Finding) -> list[Section]:
    """Those whose heading begins with its id. The first is its main account."""
    sections = [
        page(name).section(heading)
        for name in finding.pages
        for heading in page(name).headings
        if heading.text.startswith(f"{finding.id}. ")
    ]
    if not sections:
        raise ReviewError(f"no heading begins with {finding.id}. in {', '.join(finding.pages)}")
    return sections


def title_of(finding: Finding) -> str:
    return sections_of(finding)[0].heading.text.removeprefix(f"{finding.id}. ")


def readings_of(finding: Finding) -> list[Reading]:
    """Its rows in the first page that has any. A row with no id goes with the one above."""
    for name in finding.pages:
        readings, id = [], ""
        for table in page(name).tables:
            for first, *rest in table.rows if table.columns[1:3] == ["reading", "outcome"] else ():
                if (id := plain(first) or id) == finding.id:
                    readings.append(Reading(*rest))
        if readings:
            return readings
    raise ReviewError(f"no table of readings has {finding.id} in {', '.join(finding.pages)}")

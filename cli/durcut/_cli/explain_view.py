"""A finding, as text for a terminal or as data."""

import itertools
import re
import shutil
from collections.abc import Mapping, Sequence
from typing import TypedDict

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from durcut._cli.console import PlainConsole
from durcut._report import words
from durcut.harness._review import catalogue, counterexamples, graphs, manual
from durcut.harness._review.catalogue import Finding
from durcut.harness._review.results import Entry, Label, doubts, entries

_WORDS = 260  # of prose, which with the steps make two minutes


class Summary(TypedDict):
    id: str
    title: str
    verdict: str
    papers: list[dict[str, str]]
    readings: list[dict[str, str]]


class Evidence(TypedDict):
    id: str
    statement: str
    bounds: str
    engine: str
    expect: str
    label: str
    provenance: str
    found: str
    command: str


class Example(Evidence):
    terms: str
    steps: list[str]
    ending: list[str]


class Account(Summary):
    text: str  # in Markdown
    is_whole: bool
    doubts: dict[str, Label]  # its claims that have no pass
    counterexamples: list[Example]
    repairs: list[Evidence]


def summary(finding: Finding) -> Summary:
    titles = {paper.id: paper.title for paper in catalogue.papers()}
    return Summary(
        id=finding.id,
        title=manual.title_of(finding),
        verdict=finding.verdict,
        papers=[{"title": titles[id], "section": at} for id, at in finding.papers.items()],
        readings=[
            {name: manual.plain(text) for name, text in vars(row).items()}
            for row in manual.readings_of(finding)
        ],
    )


def account(finding: Finding, full: bool) -> Account:
    suite = entries()
    sections = [_with_whole_ids(section, suite) for section in manual.sections_of(finding)]
    whole = "\n\n".join(sections)
    text = whole if full else _opening(sections[0])
    examples = _present(finding.counterexamples, suite)
    return Account(
        **summary(finding),
        text=text,
        is_whole=full or (text == whole and not examples[1:]),
        doubts=doubts(finding.claims, suite),
        counterexamples=[_example(entry) for entry in (examples if full else examples[:1])],
        repairs=[_evidence(entry) for entry in _present(finding.repairs, suite)],
    )


def print_list(findings: Sequence[Finding]) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    for finding in findings:
        table.add_row(finding.id, manual.title_of(finding), words.VERDICTS[finding.verdict])
    _print(table, "", "`durcut explain R3` tells one.")


def print_account(told: Account) -> None:
    readings, example = told["readings"], told["counterexamples"]
    where = [f'"{paper["title"]}", {paper["section"]}.' for paper in told["papers"]]
    verdict = f"Verdict{', at worst' * bool(readings[1:])}: {words.VERDICTS[told['verdict']]}."
    parts: list[RenderableType] = [Text(f"{told['id']}. {told['title']}", "bold")]
    parts += _under("The section", *where, verdict, *_caveat(told["doubts"]))
    parts += _under("The question", *_blocks(told["text"]))
    heading = "The counterexample" + ", if a check is taken away" * (told["verdict"] == "unfounded")
    for number, each in enumerate(example):
        terms = [f"Terms: {each['terms']}", ""] if each["terms"] and not number else []
        steps = _hanging([(f"{n}.", step) for n, step in enumerate(each["steps"], 1)])
        parts += _under(heading, _cited(each), "", *terms, steps, *each["ending"])
    repairs = [
        ("-", f"{row['repair'] or 'None needed'}." if not readings[1:] else _repair(row))
        for row in readings
    ]
    checks = [*map(_cited, told["repairs"][:1]), *map(_result, told["repairs"][1:])]
    parts += _under("The repair", _hanging(repairs), "", *checks)
    _print(*parts, "", Text("Run it again", "bold"))
    console = _console()
    for evidence in (*example, *told["repairs"][:1]):
        needs = "  # needs Tamarin" * (evidence["engine"] == "tamarin")
        console.print(f"  {evidence['command']}{needs}", soft_wrap=True)
    if not told["is_whole"]:
        _print("", f"There is more: durcut explain {told['id']} --full")


def _present(ids: Sequence[str], suite: Mapping[str, Entry]) -> list[Entry]:
    return [suite[id] for id in ids if id in suite]


def _with_whole_ids(section: manual.Section, suite: Mapping[str, Entry]) -> str:
    """Out of its page and in plain text, a claim's short name reads as an ordinary word."""

    def whole(word: re.Match[str]) -> str:
        return f"`{section.page.claim_named(word[1], suite) or word[1]}`"

    return re.sub(r"`([\w-]+)`", whole, section.text)


def _caveat(lacking: Mapping[str, Label]) -> list[RenderableType]:
    named = ", ".join(f"{id} ({words.LABELS[label]})" for id, label in lacking.items())
    return [Text(f"{words.caveat(lacking).capitalize()}: {named}.", "bold")] if lacking else []


def _evidence(entry: Entry) -> Evidence:
    claim, result = entry.claim, entry.result
    return Evidence(
        id=claim.id,
        statement=claim.statement,
        bounds=claim.bounds,
        engine=claim.engine,
        expect=claim.expect,
        label=result.label,
        provenance=words.provenance(result),
        found=result.detail,
        command=entry.command,
    )


def _example(entry: Entry) -> Example:
    found = graphs.graph_of(entry) or counterexamples.find(entry)
    if found is None:
        steps, ending = [], ["No steps are on record. The command below finds them."]
    elif isinstance(found, graphs.Graph):
        steps, ending = list(found.steps), []
    else:
        steps, ending = [step.sentence for step in found.diagram.steps], [*found.diagram.ending]
    if found and not found.is_current:
        ending.append(words.EARLIER)
    elif found and entry.result.is_pass:
        ending.append(f"That breaks {entry.claim.named[0]}.")
    terms = {paper.id: paper.terms for paper in catalogue.papers()}.get(entry.claim.folder.name, "")
    return Example(**_evidence(entry), terms=terms, steps=steps, ending=ending)


def _opening(text: str) -> str:
    """The first blocks, up to one that ends a thought."""
    blocks = text.split("\n\n")
    for count, total in enumerate(itertools.accumulate(len(each.split()) for each in blocks), 1):
        last = blocks[count - 1]
        if total >= _WORDS and not (last.endswith(":") or last.startswith("#")):
            return "\n\n".join(blocks[:count])
    return text


def _blocks(markdown: str) -> list[RenderableType]:
    """Rich's own Markdown cuts long cells short, and centres headings."""
    blocks: list[RenderableType] = []
    for block in markdown.split("\n\n"):
        tokens = manual.PARSER.parse(block)
        texts = [manual.plain(token.content) for token in tokens if token.type == "inline"]
        kind = tokens[0].type if tokens else ""
        if kind == "ordered_list_open":
            blocks.append(_hanging([(f"{n}.", text) for n, text in enumerate(texts, 1)]))
        elif kind == "bullet_list_open":
            blocks.append(_hanging([("-", text) for text in texts]))
        elif kind == "table_open":
            (table,) = manual.Page("", block).tables
            blocks.append(_hanging([("-", _row(table.columns, row)) for row in table.rows]))
        elif kind == "fence":
            blocks.append(tokens[0].content.rstrip())
        else:
            blocks.append(Text(" ".join(texts), "underline" if kind == "heading_open" else ""))
        blocks.append("")
    return blocks[:-1]


def _row(columns: Sequence[str], cells: Sequence[str]) -> str:
    named = zip(columns, map(manual.plain, cells), strict=True)
    return "\n".join(f"{name}: {cell}" if name else cell for name, cell in named if cell)


def _repair(row: Mapping[str, str]) -> str:
    return f"{row['reading']}: {row['outcome']}. Repair: {row['repair'] or 'None needed'}."


def _cited(evidence: Evidence) -> str:
    return f"{evidence['statement']}\nBounds: {evidence['bounds']}\n{_result(evidence)}"


def _result(evidence: Evidence) -> str:
    label = evidence["label"]
    said = words.LABELS[label]
    if label in ("here", "release"):
        said = "holds" if evidence["expect"] == "holds" else "refuted, as it must be"
    elif label in ("failed", "undecided") and evidence["found"]:
        said += f" ({evidence['found'].splitlines()[0]})"
    return "; ".join(filter(None, [f"{evidence['id']}: {said}", evidence["provenance"]]))


def _hanging(rows: Sequence[tuple[str, str]]) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(justify="right", no_wrap=True)
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    return table


def _under(heading: str, *parts: RenderableType) -> list[RenderableType]:
    return ["", Text(heading, "bold"), *(Padding.indent(part or " ", 2) for part in parts)]


def _console() -> Console:
    console = PlainConsole()
    console.width = min(shutil.get_terminal_size((100, 24)).columns, 100)
    return console


def _print(*parts: RenderableType) -> None:
    console = _console()
    with console.capture() as captured:
        for part in parts:
            console.print(part)
    for line in captured.get().splitlines():
        print(line.rstrip())

"""The manual's links lead somewhere, and its command lines are ones that `durcut` takes."""

import re
import shlex
from functools import cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import pytest
from markdown_it import MarkdownIt

from durcut._cli import main

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))
each_page = pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    """The ids that GitHub gives the headings."""
    found = set()
    for opening, heading in pairwise(tokens(page)):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children)
            first = slug = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            repeats = 0
            while slug in found:
                repeats += 1
                slug = f"{first}-{repeats}"
            found.add(slug)
    return found


def links(page):
    """Each link or image within the project, with its file and its anchor."""
    for token in tokens(page):
        for child in token.children or ():
            link = child.attrs.get("href") or child.attrs.get("src")
            if link and not (url := urlsplit(link)).scheme:
                target = page.parent / unquote(url.path) if url.path else page
                yield link, target.resolve(), unquote(url.fragment)


def resolves(target, anchor):
    if not anchor or not target.is_file():
        return target.exists()
    if target.suffix == ".md":
        return anchor in anchors(target)
    lines = re.fullmatch(r"(?:L\d+-)?L(\d+)", anchor)
    return bool(lines) and int(lines[1]) <= len(target.read_bytes().splitlines())


def dead_links(page):
    return [link for link, target, anchor in links(page) if not resolves(target, anchor)]


def uneven_rows(page):
    """The lines of tables with more or fewer cells than their heading. A surplus is not shown."""
    lines = page.read_text(encoding="utf-8").splitlines()
    for start, end in (token.map for token in tokens(page) if token.type == "table_open"):
        bars = [len(re.findall(r"(?<!\\)\|", line)) for line in lines[start:end]]
        yield from (start + row for row, count in enumerate(bars, 1) if count != bars[0])


def command_lines(page):
    """The arguments of each `durcut` command in a code block."""
    blocks = [token.content for token in tokens(page) if token.type in ("fence", "code_block")]
    start = r"(?m)(?:^|[|&;$:]|\bsudo)[ \t]*(?:\S*/)?durcut (?=[a-z-])"
    for block in blocks:
        text = block.replace("\\\n", " ")
        for match in re.finditer(start, text):
            # The lexer is lazy, so it never reaches the output that may follow.
            lexer = shlex.shlex(text[match.end() :], posix=True, punctuation_chars="|&;<>()\n")
            lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
            words = []
            for word in lexer:
                if word and (word[0] == "#" or set(word) <= set(lexer.punctuation_chars)):
                    break
                words.append(word)
            yield words


def refusal(words, command=main, parent=None):
    """Why Click's parser refuses the words, if it does. No value is judged, and nothing runs."""
    context = click.Context(command, parent, **command.context_settings)
    try:
        _, rest, _ = command.make_parser(context).parse_args(list(words))
        if rest and isinstance(command, click.Group):
            if not (child := command.get_command(context, rest[0])):
                return f"No such command: {rest[0]}"
            return refusal(rest[1:], child, context)
    except click.UsageError as error:
        return error.message
    return None


@each_page
def test_links_and_anchors_resolve(page):
    assert dead_links(page) == []


@each_page
def test_command_lines_use_only_what_exists(page):
    refused = {shlex.join(words): why for words in command_lines(page) if (why := refusal(words))}
    assert refused == {}


@each_page
def test_each_row_of_a_table_has_all_its_cells(page):
    assert list(uneven_rows(page)) == []


def test_uneven_rows_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("| a | b |\n| --- | --- |\n| `1 \\| 2` | |\n| 1 | 2 | 3 |\n| 1 |\n")
    assert list(uneven_rows(page)) == [4, 5]


def test_the_readme_lists_every_page():
    listed = {target for _, target, _ in links(README)}
    assert PAGES
    assert [page.name for page in PAGES if page not in listed] == []


def test_dead_links_are_found(tmp_path):
    (tmp_path / "code.py").write_text("one line\n")
    page = tmp_path / "page.md"
    page.write_text(
        "# R1. A `name`\n# Twice\n# Twice\n```\n# Comment\n```\n"
        "[a](#r1-a-name) [b](page.md#twice-1) [c](code.py#L1) [d](https://example.org/x)\n\n"
        "| [e](#comment) | ![f](gone.svg) |\n| --- | --- |\n| [g](code.py#L2) | [h](gone.md#x) |\n"
    )
    assert dead_links(page) == ["#comment", "gone.svg", "code.py#L2", "gone.md#x"]


@pytest.mark.parametrize(
    ("line", "wrong"),
    [
        ("durcut check --json a | grep --colour x  # it's --fine", None),
        ("durcut probe URI --serve 'nbdkit --filter=cache' # --gone\nit's output", None),
        ("durcut check a \\\n    --gone", "--gone"),
        ("true && sudo .venv/bin/durcut ctl recover d --gone=1", "--gone"),
        ("$ durcut ctl gone d", "gone"),
    ],
)
def test_wrong_command_lines_are_found(tmp_path, line, wrong):
    page = tmp_path / "page.md"
    page.write_text(f"```sh\n{line}\n```\n")
    (words,) = command_lines(page)
    assert wrong in refusal(words) if wrong else refusal(words) is None

"""Follows docs/tutorial.md as a student would, answers included.

A `console` block is run, a `diff` block is applied, and a block after "as `NAME`:" is saved.
"""

import re
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

PAGE = (Path(__file__).parents[3] / "docs" / "tutorial.md").read_text(encoding="utf-8")


def blocks(text):
    """Each fenced block's language and text, with the paragraph before it."""
    before = ""
    for token in MarkdownIt().parse(text):
        if token.type == "inline":
            before = token.content
        elif token.type == "fence":
            yield token.info, token.content, before


def commands(block):
    """Each command, with the output and the exit status that the page shows."""
    assert block.startswith("$ ")
    for part in re.split(r"(?m)^\$ ", block)[1:]:
        command, _, shown = part.partition("\n")
        shown, _, status = shown.partition("[exit status ")
        yield command, shown, int(status.strip().removesuffix("]") or 0)


def lines(text):
    """Without times, line numbers in specs, or the spacing that those shift."""
    steady = re.sub(r"\b\d+\.\d s\b|(?<=\.tla:)\d+", "N", text)
    return [" ".join(line.split()) for line in steady.splitlines() if line.strip()]


def matches(shown, printed):
    parts = [r"(?:.*\n)*?" if line == "..." else re.escape(f"{line}\n") for line in lines(shown)]
    return bool(re.fullmatch("".join(parts), "".join(f"{line}\n" for line in lines(printed))))


def run(command, shown, status):
    done = subprocess.run(
        command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == status, f"{command}\n{done.stdout}"
    assert not (command.startswith("durcut verify") and "warning" in done.stdout), done.stdout
    assert matches(shown, done.stdout), f"{command}\n{done.stdout}\nThe page shows:\n{shown}"


def edit(file, diff):
    old, new = (
        "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] in f" {sign}")
        for sign in "-+"
    )
    text = file.read_text(encoding="utf-8")
    assert text.count(old) == 1, f"{file} should have this once:\n{old}"
    file.write_text(text.replace(old, new), encoding="utf-8")


@pytest.mark.timeout(1200)
def test_every_command_prints_what_the_page_shows(elsewhere):
    ran = 0
    for language, text, before in blocks(PAGE):
        files = re.findall(r"`([\w/-]+\.(?:jsonl|tla|py|toml))`", before)
        if language == "console":
            for command in commands(text):
                run(*command)
                ran += 1
        elif language == "diff":
            edit(elsewhere / files[-1], text)
        elif language == "json":
            assert before.endswith(f"as `{files[-1]}`:")
            (elsewhere / files[-1]).write_text(text, encoding="utf-8")
        else:  # an excerpt of a spec
            assert text in (Path(__file__).parents[3] / files[-1]).read_text(encoding="utf-8")
    assert ran == len(re.findall(r"(?m)^\s*\$ ", PAGE)) > 10


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("one\ntwo  in 0.1 s\nthree", True),
        ("...\ntwo in 9.9 s\n...", True),
        ("one\nthree", False),
        ("one\n...\nfour", False),
        ("three\n...\none", False),
        ("...\ntwo\n...", False),
        ("", False),
    ],
)
def test_only_times_and_elided_lines_may_differ(shown, expected):
    assert matches(shown, "one\n\ntwo in 12.5 s\nthree\n") == expected

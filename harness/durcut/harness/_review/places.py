"""Finds the lines of a definition by its name, so that no line number is ever stored."""

import ast
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from durcut.harness._claims.claim import Check
from durcut.harness._engines.tla_check import TlaCheck
from durcut.harness._tla.modules import parse_module
from durcut.harness._tools import folders

Lines = tuple[int, int]  # the first and the last, from 1

# A definition's name, and all up to its end.
_DEFINITIONS = {
    ".v": r"^ *(?:Theorem|Lemma|Corollary|Example|Definition|Fixpoint|Inductive|Record)"
    r"\s+([\w']+).*?\.$",
    ".spthy": r"^ *(?:lemma|rule|restriction)\s+(\w+).*?(?=\n *\n|\Z)",
    ".toml": r'^\[\[claim\]\]\nid = "([^"]+)".*?(?=\n+[\[#]|\Z)',
}


@dataclass(frozen=True)
class Place:
    path: str  # as a checkout has it
    name: str = ""
    lines: Lines | None = None


def find(link: str) -> Place | None:
    """`link` is a path, and optionally `#` and the name of a definition."""
    path, _, name = link.partition("#")
    if text_of(path) is None:
        return None
    if not name:
        return Place(path)
    lines = _definitions(path).get(name)
    return Place(path, name, lines) if lines else None


@functools.cache
def text_of(path: str) -> str | None:
    if Path(path).is_absolute() or ".." in Path(path).parts:
        return None
    try:
        return folders.source(path).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError):
        return None


def path_of(file: Path) -> str:
    """Empty for a file outside the suite."""
    file, root = file.resolve(), folders.suite_root().resolve()
    return file.relative_to(root).as_posix() if file.is_relative_to(root) else ""


def links_of(check: Check) -> Iterator[tuple[str, str]]:
    """What a claim is made of, each with its role."""
    claim, table = check.claim, check.claim.table

    def named(key: str) -> str:
        return path_of(claim.folder / table[key])

    if isinstance(check, TlaCheck):
        properties = claim.named or (*check.config["INVARIANT"], *check.config["PROPERTY"])
        if claim.engine != "sim":  # a replay's property is the model's
            yield from _in_spec(check, "property", properties)
        for override in table.get("override", ()):
            if replaced := re.fullmatch(r"\s*(\w+)\s*<-\s*(?:\[\w+\])?\s*(\w+)\s*", override):
                yield from _in_spec(check, "replaced", replaced.groups()[:1])
                yield from _in_spec(check, "by", replaced.groups()[1:])
        yield "model", named("spec")
        config = named("config") if "config" in table else named("spec")[:-4] + ".cfg"
        if text_of(config) is not None:
            yield "bounds", config
    elif "theorem" in table:
        yield "theorem", f"{named('file')}#{table['theorem']}"
    elif "theory" in table:
        yield from (("lemma", f"{named('theory')}#{lemma}") for lemma in claim.named)
    yield "claim", f"{path_of(claim.file)}#{claim.id}"


def _in_spec(check: TlaCheck, role: str, names: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    for name in names:
        module = check.property_named(name).module
        for file in _modules().get(module, ()):
            if text_of(file) == check.modules[module].text:
                yield role, f"{file}#{name}"
                break


@functools.cache
def _modules() -> dict[str, list[str]]:
    modules: dict[str, list[str]] = {}
    for file in sorted((folders.suite_root() / "specs").rglob("*.tla")):
        modules.setdefault(file.stem, []).append(path_of(file))
    return modules


@functools.cache
def _definitions(path: str) -> dict[str, Lines]:
    text, file = text_of(path) or "", Path(path)
    if file.suffix == ".tla":
        return {
            name: _trimmed(node.start_point[0], (node.text or b"").decode())
            for name, node in parse_module(file.stem, text).declared.items()
        }
    if file.suffix == ".py":
        try:
            return dict(_in_python(ast.parse(text).body, ""))
        except SyntaxError:
            return {}
    found: dict[str, Lines] = {}
    for match in re.finditer(_DEFINITIONS.get(file.suffix, "(?!)"), text, re.M | re.S):
        first = text.count("\n", 0, match.start()) + 1
        found.setdefault(match[1], (first, first + match[0].rstrip().count("\n")))
    return found


def _trimmed(row: int, definition: str) -> Lines:
    """The parser counts the comments after a list of conjuncts as part of it."""
    own = re.split(r"\n\s*\n(?=\S)|\n(?=\(\*|\\\*)", definition)[0]
    return row + 1, row + 1 + own.rstrip().count("\n")


def _in_python(body: list[ast.stmt], within: str) -> Iterator[tuple[str, Lines]]:
    for node in body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            yield within + node.name, (node.lineno, node.end_lineno or node.lineno)
        if isinstance(node, ast.ClassDef):
            yield from _in_python(node.body, f"{within}{node.name}.")

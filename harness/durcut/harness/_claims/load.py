"""From paths to the checks that they ask for."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from durcut.harness._claims.claim import Check, Claim, ClaimError
from durcut.harness._claims.fields import Fields
from durcut.harness._claims.text import read_text
from durcut.harness._engines import ENGINES
from durcut.harness._tools import folders

_TIMEOUTS = {"default": 600, "deep": 3600}


def load(paths: Sequence[Path]) -> list[Check]:
    """Every claim at or under `paths`, or the bundled suite's if there are no paths."""
    files = {file.resolve(): file for path in paths or folders.suite() for file in _find(path)}
    checks: dict[str, Check] = {}
    for file in files.values():
        for check in _read_file(file):
            first = checks.setdefault(check.claim.id, check)
            if first is not check:
                raise ClaimError(f"{check.claim.place}: the id is taken in {first.claim.file}")
    return list(checks.values())


def select(checks: Sequence[Check], pattern: str | None, deep: bool) -> list[Check]:
    """The checks to run, each validated."""
    return validated(choose(checks, [pattern] if pattern else [], deep))


def choose(checks: Sequence[Check], patterns: Sequence[str], deep: bool) -> list[Check]:
    """Every pattern must select something, or a mistyped one would pass unseen."""
    selected: set[str] = set()
    for pattern in patterns or [""]:
        matching = [c.claim for c in checks if matches(c.claim.id, c.claim.file, [pattern])]
        runnable = {claim.id for claim in matching if deep or claim.tier != "deep"}
        if not matching:
            cause = f"no claim's id or path has {pattern!r} in it" if pattern else "no claims"
            raise ClaimError(cause)
        if not runnable:
            by = f" by {pattern!r}" if len(patterns) > 1 else ""
            raise ClaimError(f"only deep claims are selected{by}: add --deep to run them")
        selected |= runnable
    return [check for check in checks if check.claim.id in selected]


def validated(checks: list[Check]) -> list[Check]:
    for check in checks:
        try:
            check.validate()
        except ClaimError as error:
            raise ClaimError(f"{check.claim.place}: {error}") from None
    return checks


def matches(claim_id: str, file: Path, patterns: Sequence[str]) -> bool:
    # Where the suite happens to lie is no part of its claims' paths.
    root = folders.suite_root()
    path = file.relative_to(root) if file.is_relative_to(root) else file
    names = f"^{claim_id.lower()}$", str(path).lower()
    return any(pattern.lower() in name for pattern in patterns or [""] for name in names)


def _find(path: Path) -> list[Path]:
    if found := files_under(path):
        return found
    if not os.path.isdir(path):
        raise ClaimError(f"{path}: no such file or folder")
    raise ClaimError(f"{path}: there is no claims.toml in it or under it")


def files_under(path: Path) -> list[Path]:
    if os.path.isfile(path):
        return [path]
    if not os.path.isdir(path):
        return []

    def refuse(error: OSError) -> None:  # skipping a folder would skip its claims
        raise ClaimError(f"{error.filename}: {error.strerror}")

    found = []
    for folder, subfolders, names in os.walk(path, onerror=refuse):
        subfolders[:] = sorted(name for name in subfolders if not is_copy(name))
        if "claims.toml" in names:
            found.append(Path(folder, "claims.toml"))
    return found


def is_copy(folder: str) -> bool:
    """Hidden folders and built packages hold copies of claims, not claims."""
    return folder.startswith(".") or folder == "_suite"


def _read_file(file: Path) -> Iterator[Check]:
    tables, story = read_tables(file)
    for number, table in enumerate(tables, 1):
        yield read_check(file, table, story, number)


def read_tables(file: Path) -> tuple[list[Mapping[str, Any]], dict[str, str]]:
    """The claims as they are written, and the sentences of their stories."""
    try:
        top = Fields(tomllib.loads(read_text(file)), file.parent, str(file))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ClaimError(f"{file}: not valid TOML: {error}") from None
    sentences = top.table("story")
    story = {action: sentences.text(action) for action in sentences.unread()}
    tables = top.tables("claim")
    top.finish()
    return tables, story


def read_check(
    file: Path, table: Mapping[str, Any], story: Mapping[str, str], number: int = 1
) -> Check:
    fields = Fields(table, file.parent, f"{file}: claim {table.get('id', f'number {number}')}")
    claim = _read_claim(fields, file, story, table)
    check = ENGINES[claim.engine](claim, fields)
    fields.finish()
    return check


def _read_claim(
    fields: Fields, file: Path, story: Mapping[str, str], table: Mapping[str, Any]
) -> Claim:
    tier = fields.choice("tier", _TIMEOUTS, "default")
    claim = Claim(
        file=file,
        id=fields.text("id"),
        statement=fields.text("statement"),
        source=fields.text("source"),
        engine=fields.choice("engine", ENGINES),
        bounds=fields.text("bounds"),
        expect=fields.choice("expect", ("holds", "refuted")),
        named=fields.texts("property"),
        tier=tier,
        timeout=fields.seconds("timeout", _TIMEOUTS[tier]),
        show=fields.flag("show"),
        story=story,
        table=table,
    )
    if not re.fullmatch(r"[\w.-]+", claim.id):
        raise fields.error("an id has only letters, digits, `-`, `_` and `.`")
    if claim.expect == "refuted" and not claim.named:
        raise fields.error("a refuted claim needs `property`, the one that must break")
    return claim

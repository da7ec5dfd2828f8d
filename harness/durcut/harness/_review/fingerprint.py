"""A digest of a claim's inputs that is the same in a checkout and a wheel, with or without tools.

The cache's own digest will not do: it covers the compiled checker, and Coq's installed libraries.
"""

import functools
import hashlib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from durcut.harness._claims import cache
from durcut.harness._claims.claim import Check, Claim
from durcut.harness._claims.text import read_text
from durcut.harness._tools import folders

_COMPILED = "durcut.checker._native"
_DECIDE_NOTHING = ("statement", "source", "bounds", "tier", "timeout", "show")
_CHECKER = ("checker/src", "checker/durcut/checker")
_MODELS = (*_CHECKER, "model/durcut/model")
_EVERYTHING = (*_MODELS, "harness/durcut/harness", "cli/durcut/_cli", "specs", "model", "harness")
_NO_INPUT = ("durcut", "tests", "__pycache__", "_suite", "_review", "claims.toml", "last-run.json")


def fingerprint(check: Check, inputs: Mapping[str, str] | None) -> str:
    """`inputs` are the check's own."""
    claim = check.claim
    table = table_of(claim)
    if claim.engine == "coq":
        content = _whole(table, "proofs/coq")
    elif table.get("form") == "extracted":
        content = _whole(table, "proofs/coq", *_MODELS)
    elif claim.engine == "trace" and "command" not in table:
        content = _whole(table, "traces", *_CHECKER)
    elif inputs is None or claim.engine == "vm" or "command" in table:
        content = _whole(table, *_EVERYTHING)
    else:
        content = dict(inputs)
        if _COMPILED in content:
            content[_COMPILED] = _tree(folders.source("checker/src"))
    return cache.digest(content)[:20]


def table_of(claim: Claim) -> Mapping[str, Any]:
    """The claim as its file has it."""
    return _tables(claim.file)[claim.id]


@functools.cache
def _tables(file: Path) -> dict[str, dict[str, Any]]:
    return {table["id"]: table for table in tomllib.loads(read_text(file))["claim"]}


def _whole(table: Mapping[str, Any], *trees: str) -> dict[str, str]:
    """The claim's settings, and every file of the folders that it may read."""
    settings = sorted((key, value) for key, value in table.items() if key not in _DECIDE_NOTHING)
    return {"claim": repr(settings)} | {name: _tree(folders.source(name)) for name in trees}


@functools.cache
def _tree(root: Path) -> str:
    def counts(name: str) -> bool:
        is_built = name.endswith((".so", ".pyc", ".vo", ".vok", ".vos", ".glob", ".egg-info", "~"))
        return not (is_built or name.startswith(".") or name in _NO_INPUT)

    files = {}
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = filter(counts, subfolders)
        for file in (Path(folder, name) for name in names if counts(name)):
            files[file.relative_to(root).as_posix()] = hashlib.sha256(file.read_bytes()).hexdigest()
    return cache.digest(files)

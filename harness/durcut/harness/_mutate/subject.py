"""From a path to the guards that it means, the claims that may miss them, and their reasons."""

import fnmatch
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from durcut.harness._claims.claim import ClaimError
from durcut.harness._claims.fields import suggestion
from durcut.harness._claims.load import load
from durcut.harness._claims.text import read_text
from durcut.harness._engines.tlc.check import TlcCheck
from durcut.harness._mutate.guards import Guard, Survey, next_state_relations
from durcut.harness._mutate.reasons import Key, Reasons, read_reasons
from durcut.harness._tla.config import Config
from durcut.harness._tla.modules import Module, parse_module
from durcut.harness._tla.names import Names


@dataclass(frozen=True)
class Subject:
    files: Mapping[Module, Path]
    guards: list[Guard]  # in the order of the text
    checks: list[TlcCheck]
    reasons: Reasons
    stale: list[Key]


def find_subject(
    spec: Path, claims: Sequence[Path] = (), deep: bool = False, ids: Sequence[str] = ()
) -> Subject:
    """`spec` is a module or a folder, and `ids` are globs. Raises `ClaimError`."""
    if not spec.exists():
        raise ClaimError(f"{spec}: no such file or folder")
    if not spec.is_dir() and spec.suffix != ".tla":
        raise ClaimError(f"{spec}: SPEC is a .tla file, or a folder of them")
    home = _home(spec if spec.is_dir() else spec.parent)
    if not (home or claims):
        raise ClaimError(f"{spec}: there is no claims.toml beside it or above it: give --claims")
    home = home or (spec if spec.is_dir() else spec.parent)
    reasons = read_reasons(home)
    whole = spec.is_dir() and spec.samefile(home)
    files = {_parse(file): file for file in (whole and reasons.modules) or _modules_at(spec)}

    loaded = [each for each in load(claims or [home / "claims.toml"]) if isinstance(each, TlcCheck)]
    holding = [check for check in loaded if check.claim.expect == "holds"]
    users = [check for check in holding if any(m in files for m in check.modules.values())]
    checks = [check for check in users if deep or check.claim.tier != "deep"]
    if not checks:
        hint = ", but for deep ones: add --deep" if users else ""
        raise ClaimError(f"{spec}: no tlc claim that holds uses it{hint}")
    if ids:
        checks = _with_ids(checks, ids)
    for check in checks:
        _validate(check)

    guards = [guard for guard in _guards(users, files) if guard.module in files]
    if not guards:
        raise ClaimError(f"{spec}: no action of the claims' next-state relations has a guard in it")
    guards.sort(key=lambda guard: (list(files).index(guard.module), guard.node.start_byte))
    stale = reasons.stale(guards, None if whole else [module.name for module in files])
    return Subject(files, guards, checks, reasons, stale)


def _home(folder: Path) -> Path | None:
    above = [Path(os.path.relpath(parent)) for parent in folder.resolve().parents]
    return next((each for each in (folder, *above) if (each / "claims.toml").is_file()), None)


def _with_ids(checks: Sequence[TlcCheck], ids: Sequence[str]) -> list[TlcCheck]:
    known = [check.claim.id for check in checks]
    for glob in ids:
        if not fnmatch.filter(known, glob):
            hint = suggestion(glob, known)
            raise ClaimError(f"{glob} is none of the claims that hold and use the spec{hint}")
    return [check for check in checks if any(fnmatch.fnmatch(check.claim.id, glob) for glob in ids)]


def _modules_at(spec: Path) -> list[Path]:
    """By custom, a module whose name begins with MC holds a model's bounds."""
    if not spec.is_dir():
        return [spec]
    return sorted(file for file in spec.glob("*.tla") if not file.name.startswith("MC"))


def _parse(file: Path) -> Module:
    module = parse_module(file.stem, read_text(file))
    if line := module.first_error_line():
        raise ClaimError(f"{file}:{line}: durcut cannot parse the module near here")
    return module


def _validate(check: TlcCheck) -> None:
    try:
        check.validate()
        for module in check.modules.values():
            if line := module.first_error_line():
                raise ClaimError(f"durcut cannot parse {module.name}.tla near line {line}")
    except ClaimError as error:
        raise ClaimError(f"{check.claim.place}: {error}") from None


def _shape(check: TlcCheck) -> object:
    """Claims that differ only in their bounds and properties have the same guards."""
    config = check.config
    replaced = frozenset(constant for constant in config.constants if constant.operator == "<-")
    return frozenset(check.modules.values()), config["SPECIFICATION"], config["NEXT"], replaced


def _guards(checks: Sequence[TlcCheck], modules: Mapping[Module, Path]) -> set[Guard]:
    guards: set[Guard] = set()
    for check in {_shape(check): check for check in checks}.values():
        guards |= Survey(check.names, next_state_relations(check.names, check.config)).guards
    # An action that every model leaves out or replaces has guards too, and no claim misses them.
    for module in modules:
        if user := next((check for check in checks if module in check.modules.values()), None):
            names = Names(user.modules, module.name, Config())
            own = tuple(name for name in module.declared if name.endswith("Next"))
            relations = next_state_relations(names, Config(sections={"NEXT": own}))
            guards |= Survey(names, filter(names.is_action, relations)).guards
    return guards

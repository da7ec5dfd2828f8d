"""Reads a scenario's TOML, and lays a user's choices over it."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._claims.claim import ClaimError
from .._claims.fields import Fields, suggestion
from .._claims.text import read_text
from .._nbd.errors import SetupError
from .._tools import folders
from .faults import Fault, parse_fault
from .guest import DEVICES
from .machine import Machine
from .scenario import TARGETS, Disk, Scenario, Scripts

_PACKAGE = re.compile(r"[a-z0-9][a-z0-9+.-]+")
_RESERVED = ("DISK", "ACKS", "SEED", "BOOT", "PATH")


def bundled() -> dict[str, Path]:
    files = (folders.suite_root() / "harness/scenarios").glob("*.toml")
    return {file.stem: file for file in sorted(files)}


def find(name: str, folder: Path = Path()) -> Path:
    """A file or a pipe, or else the bundled scenario of that name."""
    if (folder / name).exists() and not (folder / name).is_dir():
        return folder / name
    if name in (known := bundled()):
        return known[name]
    hint = suggestion(name, known) or f"; the bundled ones are {', '.join(known)}"
    raise SetupError(f"there is no scenario file {folder / name}{hint}")


def load(file: Path) -> Scenario:
    """Raises `SetupError`."""
    try:
        top = Fields(tomllib.loads(read_text(file)), file.parent, str(file))
        scenario = _read(top, file)
        top.finish()
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SetupError(f"{file}: not valid TOML: {error}") from None
    except ClaimError as error:
        raise SetupError(str(error)) from None
    return scenario


def with_choices(disk: Disk, **choices: Any) -> Disk:
    """A choice of None is none. To choose a target sets aside all that was said of the old one."""
    choices = {key: value for key, value in choices.items() if value is not None}
    if "target" in choices and "serve" in choices:
        raise SetupError("choose a `target` or a command to `serve` one, not both")
    if "serve" in choices or ("target" in choices and disk.serve):
        disk = replace(disk, serve="", uri="")
    if "serve" in choices or choices.get("target", "replicator") != "replicator":
        disk = replace(disk, f=None, nodes=None)
    return replace(disk, **choices)


def read_disk(fields: Fields) -> dict[str, Any]:
    """The choices that a scenario's `[disk]` and a claim can both make."""
    readers: dict[str, Callable[[str], object]] = {
        "target": lambda key: fields.choice(key, TARGETS),
        "device": lambda key: fields.choice(key, DEVICES),
        "size": lambda key: _size(fields, key),
        "sector": lambda key: _sector(fields),
        "f": lambda key: fields.integer(key, least=0),
        "nodes": fields.integer,
        "serve": fields.text,
        "uri": fields.text,
    }
    return {key: read(key) for key, read in readers.items() if fields.has(key)}


def read_faults(fields: Fields) -> tuple[Fault, ...]:
    try:
        return tuple(map(parse_fault, fields.texts("faults")))
    except ValueError as error:
        raise fields.error(str(error)) from None


def _read(top: Fields, file: Path) -> Scenario:
    if top.has("scripts") == top.has("probe"):
        raise top.error("a scenario has either [scripts] or [probe]")
    tables = guest, disk, extra, scripts, probe = [
        top.table(key) for key in ("guest", "disk", "extra_disks", "scripts", "probe")
    ]
    modules = guest.texts("modules")
    own_modules = [name for name in modules if name.endswith(".ko")]
    scenario = Scenario(
        name=file.stem,
        description=top.text("description", ""),
        machine=_machine(guest, file.parent),
        disk=with_choices(Disk(), **read_disk(disk)),
        scripts=_scripts(scripts) if top.has("scripts") else None,
        probe_rounds=probe.integer("rounds") if top.has("probe") else 0,
        faults=read_faults(top),
        files=_files(guest, file.parent, [*guest.texts("files"), *own_modules]),
        modules=tuple(Path(name).name for name in modules),
        extra_disks={_variable(extra, name): _size(extra, name) for name in extra.unread()},
        timeout=top.seconds("timeout", Scenario.timeout),
    )
    for table in tables:
        table.finish()
    return scenario


def _machine(guest: Fields, folder: Path) -> Machine:
    kernel = guest.text("kernel", "")
    is_package = not (folder / kernel).is_file() and kernel.startswith("linux-image-")
    source = kernel if is_package or not kernel else guest.file("kernel").absolute()
    modules = [path.resolve() for path in guest.folders("kernel_modules")]
    if modules and (len(modules) > 1 or isinstance(source, str) or source.suffix == ".deb"):
        raise guest.error("`kernel_modules` is one folder, for a `kernel` that is an image file")
    packages = guest.texts("packages")
    for name in (*packages, *[kernel] * is_package):
        if not _PACKAGE.fullmatch(name):
            raise guest.error(f"{name!r} is not the name of a Debian package")
    return Machine(
        kernel=source or Machine.kernel,
        kernel_modules=modules[0] if modules else None,
        packages=packages,
        memory=_size(guest, "memory") >> 20 if guest.has("memory") else Machine.memory,
        cpus=guest.integer("cpus", Machine.cpus),
    )


def _scripts(scripts: Fields) -> Scripts:
    return Scripts(
        setup=scripts.text("setup", ""),
        recover=scripts.text("recover", ""),
        check=scripts.text("check"),
        run=scripts.text("run"),
    )


def _files(guest: Fields, folder: Path, names: list[str]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for path in (folder / name for name in dict.fromkeys(names)):
        if path.name in files:
            raise guest.error(f"two files are named {path.name}")
        try:
            files[path.name] = path.read_bytes()
        except (OSError, ValueError) as error:
            raise guest.error(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    return files


def _size(fields: Fields, key: str) -> int:
    text = fields.text(key)
    if not (size := re.fullmatch(r"([1-9]\d{0,8}) ?([MGT])(?:I?B)?", text.upper())):
        raise fields.error(f'`{key}` must be a size such as "64M" or "2G", not {text!r}')
    return int(size[1]) << 10 * ("MGT".index(size[2]) + 2)


def _sector(fields: Fields) -> int:
    if (sector := fields.integer("sector")) not in (512, 4096):
        raise fields.error(f"`sector` must be 512 or 4096, not {sector}")
    return sector


def _variable(fields: Fields, name: str) -> str:
    if not re.fullmatch(r"[A-Z][A-Z0-9_]*", name) or name in _RESERVED:
        raise fields.error(
            f"{name!r} is to be a variable of the scripts: use capitals, "
            f"and none of {', '.join(_RESERVED)}"
        )
    return name

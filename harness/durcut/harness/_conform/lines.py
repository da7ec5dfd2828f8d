"""The files and lines of a protocol log, whichever system wrote it."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from durcut.harness._claims.claim import ClaimError
from durcut.harness._claims.text import read_text


def _number(text: str) -> float:
    """Some JSON libraries have only doubles, and write 1 as 1.0."""
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


_DECODER = json.JSONDecoder(parse_float=_number)


class LogError(ValueError):
    """The input is not a protocol log."""

    def __init__(self, file: str, line: int | None, cause: str) -> None:
        super().__init__(f"{file}: {cause}" if line is None else f"{file}, line {line}: {cause}")
        self.file, self.line, self.cause = file, line, cause


@dataclass(frozen=True)
class Gap:
    """Something that the logs lack."""

    kind: str
    summary: str
    file: str | None = None
    line: int | None = None


def read_files(paths: Sequence[Path]) -> list[tuple[str, str]]:
    """The name and text of each file, and of each `.jsonl` file of the folders."""
    files = {os.path.realpath(file): file for path in paths for file in _files(path)}
    return [(str(file), _text(file)) for file in files.values()]


def _files(path: Path) -> list[Path]:
    if not os.path.isdir(path):
        return [path]
    try:
        names = sorted(name for name in os.listdir(path) if not name.startswith("."))
    except OSError as error:
        raise LogError(str(path), None, str(error.strerror)) from None
    if found := [path / name for name in names if name.lower().endswith(".jsonl")]:
        return found
    raise LogError(str(path), None, "the folder has no .jsonl file")


def _text(file: Path) -> str:
    try:
        return read_text(file)
    except ClaimError as error:
        raise LogError(str(file), None, str(error).removeprefix(f"{file}: ")) from None


def entries(file: str, text: str, gaps: list[Gap]) -> Iterator[tuple[int, str, dict[str, Any]]]:
    """Each line's number, text and object. A last line that is cut off is added to `gaps`."""
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        # Files that were joined with cat have a header, and perhaps a BOM, in the middle.
        if not (line := line.strip().lstrip("\ufeff")):
            continue
        try:
            entry = _DECODER.decode(line)
        except (ValueError, RecursionError) as error:
            if number == len(lines) and line.startswith("{") and _is_unfinished(line):
                gaps.append(Gap("cut-off", "the last line is cut off", file, number))
                return
            raise LogError(file, number, _not_json(error)) from None
        if not isinstance(entry, dict):
            raise LogError(file, number, f"a line must be a JSON object, not {shown(entry)}")
        yield number, line, entry


def require_version(header: Mapping[str, Any]) -> None:
    version = header["durcut_protocol"]
    if type(version) is not int or version < 1:
        raise ValueError(
            f"`durcut_protocol` must be a whole number, 1 or more, not {shown(version)}"
        )
    if version != 1:
        raise ValueError(f"this durcut reads version 1 of the format, not {version}")


def _is_unfinished(line: str) -> bool:
    return line.count("{") > line.count("}") or not line.endswith("}")


def _not_json(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        cause = error.msg.removesuffix(" at")
        return f"not JSON ({cause} at column {error.colno}); each line is one JSON object"
    return "not JSON that can be read: it nests too deeply, or a number is too long"


def shown(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:57]}..."

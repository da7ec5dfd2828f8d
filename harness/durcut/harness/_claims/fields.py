"""Typed access to one TOML table, which notices the keys that nobody asked for."""

import difflib
import glob
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from durcut.harness._claims.claim import ClaimError


def suggestion(word: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(word, known, n=1)
    return f" (did you mean {close[0]}?)" if close else ""


class Fields:
    """A method with no `default` requires its key."""

    def __init__(self, table: Mapping[str, Any], folder: Path, place: str) -> None:
        self._table = table
        self._folder = folder
        self._asked: set[str] = set()
        self.place = place

    def error(self, cause: str) -> ClaimError:
        return ClaimError(f"{self.place}: {cause}")

    def has(self, key: str) -> bool:
        self._asked.add(key)
        return key in self._table

    def _get(self, key: str, default: object, kinds: tuple[type, ...], wanted: str) -> Any:
        if not self.has(key):
            if default is None:
                near = difflib.get_close_matches(key, self._table.keys() - self._asked, 1, 0.75)
                raise self.error(f"`{key}` is missing" + (f" (found `{near[0]}`)" if near else ""))
            return default
        value = self._table[key]
        if type(value) not in kinds:
            raise self.error(f"`{key}` must be {wanted}, not {value!r}")
        return value

    def text(self, key: str, default: str | None = None) -> str:
        value: str = self._get(key, default, (str,), "a string").strip()
        if self.has(key) and not value:
            raise self.error(f"`{key}` is empty")
        if "\0" in value:
            raise self.error(f"`{key}` holds a NUL")
        return value

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        value = self.text(key, default)
        if self.has(key) and value not in choices:
            raise self.error(f"`{key}` must be one of {', '.join(choices)}, not {value!r}")
        return value

    def texts(self, key: str) -> tuple[str, ...]:
        """A list of strings, empty by default. One string stands for a list of it."""
        value = self._get(key, [], (str, list), "a list of strings")
        values = [value] if isinstance(value, str) else value
        if not all(isinstance(item, str) and item.strip() for item in values):
            raise self.error(f"`{key}` must be a list of strings, none empty, not {value!r}")
        return tuple(values)

    def label(self, key: str) -> str:
        return str(self._get(key, None, (str, int), "a string or a whole number"))

    def flag(self, key: str) -> bool:
        return bool(self._get(key, False, (bool,), "true or false"))

    def integer(self, key: str, default: int | None = None, least: int = 1) -> int:
        value: int = self._get(key, default, (int,), "a whole number")
        if self.has(key) and value < least:
            raise self.error(f"`{key}` must be at least {least}, not {value}")
        return value

    def seconds(self, key: str, default: float) -> float:
        value = self._get(key, default, (int, float), "a number of seconds")
        if not 0 < value < 1e9:
            raise self.error(f"`{key}` must be a positive number of seconds, not {value}")
        return float(value)

    def file(self, key: str, default: str | None = None) -> Path:
        path = self._folder / self.text(key, default)
        if not os.path.isfile(path):
            raise self.error(f"`{key}`: there is no file {path}")
        return path

    def files(self, key: str) -> list[Path]:
        """The files that a glob matches, of which there must be some."""
        pattern = self.text(key)
        names = glob.glob(pattern, root_dir=self._folder, recursive=True)
        paths = [self._folder / name for name in sorted(names) if (self._folder / name).is_file()]
        if not paths:
            raise self.error(f"`{key}`: no file matches {self._folder / pattern}")
        return paths

    def folders(self, key: str) -> list[Path]:
        paths = [self._folder / name for name in self.texts(key)]
        for path in paths:
            if not os.path.isdir(path):
                raise self.error(f"`{key}`: there is no folder {path}")
        return paths

    def table(self, key: str) -> "Fields":
        table = self._get(key, {}, (dict,), "a table")
        return Fields(table, self._folder, f"{self.place}: {key}")

    def tables(self, key: str) -> list[Mapping[str, Any]]:
        tables: list[Mapping[str, Any]] = self._get(key, None, (list,), f"written as [[{key}]]")
        if not tables or not all(isinstance(table, dict) for table in tables):
            raise self.error(f"`{key}` must be written as one or more [[{key}]] tables")
        return tables

    def unread(self) -> list[str]:
        return [key for key in self._table if key not in self._asked]

    def finish(self) -> None:
        """A misspelt key would silently weaken a claim, so it is an error."""
        for key in self.unread():
            raise self.error(f"unknown key `{key}`{suggestion(key, self._asked)}")

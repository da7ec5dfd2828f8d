"""`guards.toml`: why it is right that no claim misses a guard."""

import json
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from durcut.harness._claims.claim import ClaimError
from durcut.harness._claims.fields import Fields
from durcut.harness._claims.text import read_text
from durcut.harness._mutate.guards import Guard

FILE_NAME = "guards.toml"


@dataclass(frozen=True)
class Key:
    module: str
    definition: str
    text: str

    @classmethod
    def of(cls, guard: Guard) -> "Key":
        return cls(guard.module.name, guard.definition, guard.text)


@dataclass(frozen=True)
class Reasons:
    file: Path
    modules: list[Path]  # those that the folder stands for, if the file says
    stated: Mapping[Key, str]

    def of(self, guard: Guard) -> str | None:
        return self.stated.get(Key.of(guard))

    def stale(self, guards: Collection[Guard], modules: Collection[str] | None) -> list[Key]:
        """The reasons for `modules`, or for any, that name none of the guards."""
        present = set(map(Key.of, guards))
        asked = [key for key in self.stated if modules is None or key.module in modules]
        return [key for key in asked if key not in present]


def read_reasons(folder: Path) -> Reasons:
    file = folder / FILE_NAME
    try:
        top = Fields(tomllib.loads(read_text(file)) if file.exists() else {}, folder, str(file))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ClaimError(f"{file}: not valid TOML: {error}") from None
    modules = [folder / name for name in top.texts("modules")]
    for module in modules:
        if not module.is_file():
            raise top.error(f"`modules`: there is no file {module}")
    stated = {}
    for module_name in top.unread():
        definitions = top.table(module_name)
        for definition in definitions.unread():
            guards = definitions.table(definition)
            for text in guards.unread():
                stated[Key(module_name, definition, text)] = guards.text(text)
    return Reasons(file, modules, stated)


def blank_entries(guards: Collection[Guard]) -> str:
    """TOML to fill in. A reason that is left empty is an error."""
    tables: dict[str, list[str]] = {}
    for guard in guards:
        key = json.dumps(guard.text, ensure_ascii=False) if "'" in guard.text else f"'{guard.text}'"
        tables.setdefault(f"[{guard.module.name}.{guard.definition}]", []).append(f'{key} = ""')
    return "\n\n".join("\n".join([heading, *lines]) for heading, lines in tables.items())

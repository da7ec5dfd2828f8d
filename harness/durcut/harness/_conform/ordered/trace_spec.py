"""A system's trace spec: its modules, its actions and constants, and the readings beside it."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from durcut.harness._claims.claim import ClaimError
from durcut.harness._claims.fields import Fields
from durcut.harness._claims.text import read_text
from durcut.harness._conform.spec import texts
from durcut.harness._tla.config import Config, Constant, parse_config, parse_constant
from durcut.harness._tla.modules import descendants, gather, name_of, parts, text_of
from durcut.harness._tla.names import Names, Term
from durcut.harness._tools import folders
from durcut.model._sim.system import one_of

DRIVER = "TraceLog"
_DEFAULTS = {"INIT": "Init", "NEXT": "TraceStep"}
_SECTIONS = (*_DEFAULTS, "CHECK_DEADLOCK")


@dataclass(frozen=True)
class Reading:
    meaning: str
    overrides: tuple[Constant, ...]


def bundled(system: str) -> Path:
    name = "".join(word.capitalize() for word in system.split("-"))
    return folders.suite_root() / "specs" / system / "trace" / f"Trace{name}.tla"


class TraceSpec:
    """Raises `ClaimError` if the files are no trace spec."""

    def __init__(self, file: Path) -> None:
        self.file, self.root = file, file.stem
        read_text(file)  # for its error, since `gather` leaves a missing module to the tool
        beside = _read_toml(file.with_suffix(".toml"))
        table = beside.table("readings")
        self.readings = {name: _reading(table.table(name)) for name in table.unread()}
        above, suite = file.absolute().parent.parent, folders.suite_root() / "specs"
        self.is_bundled = file.resolve().is_relative_to(suite)
        library = [above, above / "models", *beside.folders("library")]
        library += [suite / "trusted-log", suite / "block-device"]
        beside.finish()
        driver = Path(__file__).with_name(f"{DRIVER}.tla")
        self.modules = gather(file, library, {DRIVER: read_text(driver)})
        self.config = _read_config(file.with_suffix(".cfg"))
        self._names = Names(self.modules, self.root, self.config)
        self._validate()

    def _validate(self) -> None:
        for module in self.modules.values():
            if line := module.first_error_line():
                raise ClaimError(f"{module.name}.tla, line {line}: this is not TLA+")
        if DRIVER not in self.modules:
            raise ClaimError(f"{self.file}: a trace spec extends module {DRIVER}")
        for name in (self.init, self.step):
            if not self._names.top(name):
                raise ClaimError(f"{self.file}: {name} is not defined")
        if not self.actions:
            raise ClaimError(f"{self.file}: {self.step} must be a CASE on Logged.action")
        # TLC ignores a value for a name that does not exist, and the reading would be the repair.
        for name, reading in self.readings.items():
            for override in reading.overrides:
                used = [override.name, *[override.value] * (override.operator == "<-")]
                for word in used[bool(override.module) :]:
                    if word.isidentifier() and not self._names.top(word):
                        raise ClaimError(f"{self.file}: reading {name}: {word} is not defined")

    @property
    def init(self) -> str:
        return self.config["INIT"][0]

    @property
    def step(self) -> str:
        return self.config["NEXT"][0]

    @cached_property
    def actions(self) -> Mapping[str, set[str]]:
        """For each, every word that could name a field that it reads."""
        step = self._names.top(self.step)
        assert step
        case = next((node for node in descendants(step.node) if node.type == "case"), None)
        if case is None:
            return {}
        before = [node for node in descendants(step.node) if node.end_byte <= case.start_byte]
        after = [node for node in descendants(step.node) if node.start_byte >= case.end_byte]
        common = self._words(map(step.at, before + after))
        actions: dict[str, set[str]] = {}
        for arm in (arm for arm in parts(case) if arm.type == "case_arm"):
            for node in descendants(parts(arm)[0]):
                if node.type == "string":
                    words = actions.setdefault(text_of(node)[1:-1], set(common))
                    words |= self._words([step.at(arm)])
        return actions

    def _words(self, terms: Iterable[Term]) -> set[str]:
        readers = {name for name, module in self.modules.items() if DRIVER in module.imports}
        return {
            text_of(each.node).strip('"')
            for term in terms
            for each in self._names.expansion(term)
            if each.module.name in {self.root, *readers} and _may_name_a_field(each)
        }

    @cached_property
    def constants(self) -> list[str]:
        """Those that a log's header must set, and the only names that it can."""
        fixed = {constant.name for constant in self.config.constants}
        return sorted(
            name_of(node)
            for module in self._names.extended()
            for unit in module.units
            if unit.type == "constant_declaration"
            for node in parts(unit)
            if name_of(node) not in fixed
        )

    def chosen(self, names: Iterable[str]) -> tuple[str, ...]:
        """The readings of these names, in the order of their declaration. Raises `ValueError`."""
        wanted = {one_of(self.readings, name, f"a reading of {self.root}") for name in names}
        chosen = tuple(name for name in self.readings if name in wanted)
        first: dict[tuple[str, str], tuple[str, Constant]] = {}
        for name in chosen:
            for override in self.readings[name].overrides:
                other, theirs = first.setdefault((override.name, override.module), (name, override))
                if theirs != override:
                    raise ValueError(f"readings {other} and {name} both replace {override.name}")
        return chosen

    def inputs(self) -> dict[str, str]:
        return texts(self.modules) | {"trace spec": f"{self.root} {self.config} {self.readings}"}


def _may_name_a_field(term: Term) -> bool:
    parent = term.node.parent
    is_selected = parent is not None and parent.type == "record_value"
    return term.node.type == "string" or (is_selected and term.node.type == "identifier_ref")


def _read_toml(file: Path) -> Fields:
    try:
        table = tomllib.loads(read_text(file)) if file.exists() else {}
    except tomllib.TOMLDecodeError as error:
        raise ClaimError(f"{file}: {error}") from None
    return Fields(table, file.parent, str(file))


def _reading(fields: Fields) -> Reading:
    meaning, lines = fields.text("meaning"), fields.texts("override")
    fields.finish()
    if not lines:
        raise fields.error("`override` is missing")
    return Reading(meaning, tuple(parse_constant(line, fields.place) for line in lines))


def _read_config(file: Path) -> Config:
    config = parse_config(read_text(file), str(file)) if file.exists() else Config()
    for section in config.sections:
        if section not in _SECTIONS:
            raise ClaimError(f"{file}: only CONSTANTS, INIT and NEXT apply here, not {section}")
    return config.with_sections(**{key: config[key] or (name,) for key, name in _DEFAULTS.items()})

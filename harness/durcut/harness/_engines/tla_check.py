"""What the engines for TLA+ share: a root module, its imports and a configuration."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from durcut.harness._claims.claim import Check, Claim, ClaimError, Clause, Property
from durcut.harness._claims.fields import Fields, suggestion
from durcut.harness._claims.text import read_text
from durcut.harness._engines import tla_clauses
from durcut.harness._tla.config import Config, parse_config, parse_constant
from durcut.harness._tla.modules import Module, gather
from durcut.harness._tla.names import Names
from durcut.harness._tools import folders

_MEMORY = {"default": 2048, "deep": 8192}


class TlaCheck(Check):
    """Files are read once. The tool sees copies of just those, so the cache key misses nothing."""

    def __init__(self, claim: Claim, fields: Fields, needs_config: bool) -> None:
        super().__init__(claim)
        self.spec = fields.file("spec")
        self.memory = fields.integer("memory", _MEMORY[claim.tier], least=16)
        self._config_file = None
        if needs_config or fields.has("config"):
            beside_spec = fields.text("spec").removesuffix(".tla") + ".cfg"
            self._config_file = fields.file("config", beside_spec)
        self._overrides = [
            parse_constant(line, f"{fields.place}: override {line!r}")
            for line in fields.texts("override")
        ]
        bundled = folders.suite_root() / "specs" / "block-device"
        self._search_path = [claim.folder, *fields.folders("library"), bundled]
        if len(claim.named) > 1:
            raise fields.error("`property` must be one name")

    def generated_modules(self) -> Mapping[str, str]:
        return {}

    @cached_property
    def modules(self) -> Mapping[str, Module]:
        return gather(self.spec, self._search_path, self.generated_modules())

    @property
    def texts(self) -> dict[str, str]:
        return {f"{name}.tla": module.text for name, module in self.modules.items()}

    @cached_property
    def config(self) -> Config:
        file = self._config_file
        config = parse_config(read_text(file), str(file)) if file else Config()
        for constant in self._overrides:
            config = config.with_constant(constant)
        return config

    @cached_property
    def names(self) -> Names:
        return Names(self.modules, self.spec.stem, self.config)

    @property
    def parses(self) -> bool:
        """If not, we check nothing that needs the syntax, and let the tool name the error."""
        return not any(module.tree.has_error for module in self.modules.values())

    def validate(self) -> None:
        names = self.names
        # TLC ignores a value for a name that does not exist, and would check the wrong bounds.
        for constant in self._overrides:
            is_plain = constant.operator == "=" and constant.name.isidentifier()
            if self.parses and is_plain and not constant.module and not names.top(constant.name):
                raise ClaimError(f"`override`: {self.spec.name} has no {constant.name}")

    def clauses_under(self, config: Config) -> dict[str, Clause]:
        return tla_clauses.clauses(self.modules, self.spec.stem, config)

    def checking_only(self, name: str) -> Config:
        """TLC does not always say which property broke, so it is given only one."""
        config = self.config
        return config.with_sections(
            INVARIANT=tuple({name} & set(config["INVARIANT"])),
            PROPERTY=tuple({name} & set(config["PROPERTY"])),
            POSTCONDITION=(),
            ALIAS=(),  # a counterexample needs the real variables
        )

    def require_listed(self, name: str) -> None:
        listed = (*self.config["INVARIANT"], *self.config["PROPERTY"])
        if name not in listed:
            hint = suggestion(name, listed)
            raise ClaimError(f"the configuration lists no INVARIANT or PROPERTY {name}{hint}")

    def property_named(self, name: str) -> Property:
        definition = self.names.top(name)
        return Property(definition.module.name if definition else self.spec.stem, name)


def stage(files: Mapping[str, str], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")

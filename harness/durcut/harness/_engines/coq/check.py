"""A claim that Coq proves: a theorem with a pinned statement and no assumption."""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from durcut.harness._claims import cache
from durcut.harness._claims.claim import Check, Claim, ClaimError, Clause, Outcome, Property
from durcut.harness._claims.fields import Fields
from durcut.harness._engines.coq import audit
from durcut.harness._engines.coq.build import (
    MEMORY,
    Build,
    CompileError,
    OutOfMemory,
    installation,
)
from durcut.harness._engines.coq.project import COQDEP, NAME, Project, Source, closure
from durcut.harness._tools.process import Deadline, OutOfTime
from durcut.harness._tools.programs import COQ, Program, ToolMissing

_COQCHK = Program("coqchk", COQ.purpose, COQ.remedy)
_DIGITS = 16


class CoqCheck(Check):
    usual_seconds = 4.0

    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim)
        self._file = fields.file("file")
        self._theorem = fields.text("theorem")
        self._type = fields.text("type")
        self._definitions = [claim.folder / name for name in fields.texts("definitions")]
        self._digest = fields.text("digest", "")
        self._imports = fields.texts("imports")
        self._coqchk = fields.flag("coqchk")
        self.memory = fields.integer("memory", MEMORY)
        if not claim.named:
            raise fields.error("`property` is missing: name the definition that `type` asserts")
        for name in (self._theorem, *self._imports, *claim.named):
            if not re.fullmatch(NAME, name):
                raise fields.error(f"{name!r} is not a Coq name")
        if re.search(r"\.(\s|$)", self._type):
            raise fields.error("`type` is one term, so it has no full stop")
        for file in (each for each in self._definitions if not each.is_file()):
            raise fields.error(f"`definitions`: there is no file {file}")

    @cached_property
    def _project(self) -> Project:
        return Project(self._file.parent, top=self.claim.folder)

    def validate(self) -> None:
        for file in (self._file, *self._definitions):
            self._project.root_of(file.resolve())

    def properties(self) -> list[Property]:
        return self._properties

    @cached_property
    def _properties(self) -> list[Property]:
        return [Property(self._definer(name), name) for name in self.claim.named]

    def _definer(self, name: str) -> str:
        """The last pinned file to define `name`; or nothing, if a library does."""
        try:
            pinned = closure(self._sources[1:])
        except ToolMissing:
            return ""
        keyword = "Definition|Fixpoint|Inductive|CoInductive|Variant|Record|Class"
        pattern = rf"\b({keyword})\s+{re.escape(name)}(?![\w'])"
        return next((each.module for each in reversed(pinned) if re.search(pattern, each.text)), "")

    @cached_property
    def _sources(self) -> list[Source]:
        """The theorem's file, then the definitions."""
        try:
            return self._project.sources([self._file, *self._definitions], Deadline(60))
        except OutOfTime:
            raise ClaimError("coqdep does not answer") from None

    @cached_property
    def _audit(self) -> audit.Audit:
        proof, *definitions = self._sources
        return audit.Audit(
            imports=[*self._imports, *(source.module for source in definitions)],
            statement=self._type,
            properties=self.claim.named,
            refuted=self.claim.expect == "refuted",
            module=proof.module,
            theorem=self._theorem,
        )

    def inputs(self) -> Mapping[str, str] | None:
        try:
            texts = {str(source.staged): source.text for source in closure(self._sources)}
            libraries = installation(COQ.path())
        except ToolMissing:
            return None
        roots = [(root.flag, root.name) for root in self._project.roots]
        settings = repr((self._digest, self._coqchk, self._imports, roots, libraries))
        return texts | {"audit": str(self._audit), "settings": settings}

    def clauses(self) -> Mapping[str, Clause]:
        try:
            pinned = closure(self._sources[1:])
        except ToolMissing:  # the key `digest` tells of an edit all the same
            return {}
        return {each.path.name: Clause("property", each.text) for each in pinned}

    def tool(self) -> str:
        version = COQ.version()
        for program in (COQDEP, _COQCHK) if self._coqchk else (COQDEP,):
            program.path()
        return f"Coq {version}"

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        try:
            objection = self._unpinned() or self._unproved(scratch, deadline)
        except CompileError as error:
            objection = str(error)
        except OutOfMemory as error:
            return Outcome("undecided", f"{error}: raise `memory`")
        return Outcome("failed", objection) if objection else Outcome("passed")

    def _unpinned(self) -> str | None:
        pinned = closure(self._sources[1:])
        digest = cache.digest({source.module: source.text for source in pinned})[:_DIGITS]
        if self._digest == (digest if pinned else ""):
            return None
        if not pinned:
            return "`digest` pins nothing, since `definitions` is empty"
        cause = "the definitions have changed" if self._digest else "the definitions are not pinned"
        names = ", ".join(source.path.name for source in pinned)
        return f'{cause}: review {names}, then set digest = "{digest}"'

    def _unproved(self, scratch: Path, deadline: Deadline) -> str | None:
        build = Build(self._sources, deadline, self.memory)
        # A file of the project, imported that way, would escape the digest.
        if strays := self._imports_from_project():
            return f"`imports` is for installed libraries: put {strays[0]} in `definitions`"
        options = build.stage(self._sources, scratch)
        (scratch / f"{audit.MODULE}.v").write_text(str(self._audit), encoding="utf-8")
        finished = build.coqc(options, f"{audit.MODULE}.v", scratch)
        if objection := self._audit.objection(finished, scratch):
            return objection
        if self._coqchk:
            command = [_COQCHK.path(), *options, f"{audit.MODULE}.vo"]
            finished = build.run(command, scratch)
            if finished.status or "Modules were successfully checked" not in finished.output:
                return f"coqchk rejects the proof:\n{finished.last_lines()}"
        return None

    def _imports_from_project(self) -> list[str]:
        modules = [f".{source.module}" for source in closure(self._sources)]
        return [name for name in self._imports if any(m.endswith(f".{name}") for m in modules)]

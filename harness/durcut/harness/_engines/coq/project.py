"""A Coq project: what its files are called in Coq, and which of them each one needs."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from durcut.harness._claims import cache, code
from durcut.harness._claims.claim import ClaimError
from durcut.harness._claims.text import read_text
from durcut.harness._tools import folders, process
from durcut.harness._tools.process import Deadline, Finished
from durcut.harness._tools.programs import COQ, Program

NAME = r"[^\W\d][\w']*(?:\.[^\W\d][\w']*)*"

_BUNDLED = "Durcut"
COQDEP = Program("coqdep", COQ.purpose, COQ.remedy)


@dataclass(frozen=True)
class Root:
    """A `-Q` or `-R` line of a `_CoqProject`."""

    flag: str
    folder: Path
    name: str


@dataclass(frozen=True, eq=False)
class Source:
    """A file as it was when it was read. All later work uses this text, not the file."""

    path: Path
    root: Root
    text: str
    needs: tuple["Source", ...]

    @property
    def staged(self) -> Path:
        """Its place in a build folder, where each root lies under its own name."""
        return self.root.name / self.path.relative_to(self.root.folder)

    @property
    def module(self) -> str:
        return ".".join(self.staged.with_suffix("").parts)


def closure(sources: Sequence[Source]) -> list[Source]:
    """The sources and all that they need, each after what it needs."""
    found: dict[Source, None] = {}

    def visit(source: Source) -> None:
        if source not in found:
            for needed in source.needs:
                visit(needed)
            found[source] = None

    for source in sources:
        visit(source)
    return list(found)


class Project:
    def __init__(self, folder: Path, top: Path | None = None) -> None:
        """That of the nearest `_CoqProject` at or above `folder`, or else all under `top`."""
        folder = folder.resolve()
        files = (each / "_CoqProject" for each in (folder, *folder.parents))
        file = next((each for each in files if os.path.isfile(each)), None)
        self.roots = _read_roots(file) if file else [Root("-R", (top or folder).resolve(), "Top")]
        if all(root.name != _BUNDLED for root in self.roots):
            bundled = folders.suite_root() / "proofs" / "coq"
            self.roots.append(Root("-Q", bundled.resolve(), _BUNDLED))

    def root_of(self, file: Path) -> Root:
        holders = [root for root in self.roots if file.is_relative_to(root.folder)]
        if not holders:
            raise ClaimError(f"{file} is in no folder that _CoqProject names with -Q or -R")
        root = max(holders, key=lambda holder: len(holder.folder.parts))
        parts = file.relative_to(root.folder).with_suffix("").parts
        if file.suffix != ".v" or not all(re.fullmatch(r"[^\W\d][\w']*", part) for part in parts):
            raise ClaimError(f"{file}: a Coq file ends in .v, and its path is made of identifiers")
        return root

    def sources(self, files: Sequence[Path], deadline: Deadline) -> list[Source]:
        """One `Source` for each of `files`. Raises `ToolMissing`."""
        files = [file.resolve() for file in files]
        graph = cache.derived(self._state(files), lambda: self._graph(files, deadline))
        needs = {self._path(name): list(map(self._path, needed)) for name, needed in graph.items()}
        read: dict[Path, Source] = {}

        def source(file: Path, chain: tuple[Path, ...]) -> Source:
            if file in chain:
                raise ClaimError(f"{file} requires itself, through {chain[-1]}")
            if file not in read:
                needed = tuple(source(each, (*chain, file)) for each in needs[file])
                read[file] = Source(file, self.root_of(file), read_text(file), needed)
            return read[file]

        return [source(file, ()) for file in files]

    def _state(self, files: Sequence[Path]) -> dict[str, str]:
        """All that coqdep's answer depends on: a new file can take the place of a library's."""
        state = {
            " coqdep": code.digest(Path(COQDEP.path())),
            " of": " ".join(map(self._name, files)),
        }
        for root in self.roots:
            state[f" root {root.name}"] = f"{len(state)} {root.flag} {self._name(root.folder)}"
            for folder, _, names in os.walk(root.folder, followlinks=True):
                paths = [Path(folder, name) for name in names if name.endswith(".v")]
                state |= {self._name(path): code.content(path) for path in paths}
        return state

    def _graph(self, files: Sequence[Path], deadline: Deadline) -> dict[str, list[str]]:
        needs = self._needs(sorted({*files, *self._likely_needs(files, deadline)}), deadline)
        while fresh := sorted({*files, *(n for ns in needs.values() for n in ns)} - needs.keys()):
            needs |= self._needs(fresh, deadline)
        return {self._name(file): list(map(self._name, needed)) for file, needed in needs.items()}

    def _name(self, file: Path) -> str:
        """One that does not depend on where the project lies."""
        holders = [root for root in self.roots if file.is_relative_to(root.folder)]
        return f"{holders[0].name}/{file.relative_to(holders[0].folder)}" if holders else str(file)

    def _path(self, name: str) -> Path:
        first, _, rest = name.partition("/")
        return next((root.folder / rest for root in self.roots if root.name == first), Path(name))

    def _coqdep(self, files: Sequence[Path], deadline: Deadline, *options: str) -> Finished:
        paths = [word for root in self.roots for word in (root.flag, str(root.folder), root.name)]
        command = [COQDEP.path(), *options, *paths, *map(str, files)]
        return process.run(command, deadline, Path("/"))

    def _likely_needs(self, files: Sequence[Path], deadline: Deadline) -> list[Path]:
        """Spares a run of coqdep for each level of imports. It misses paths that have spaces."""
        words = self._coqdep(files, deadline, "-sort").output.split()
        named = (Path(os.path.normpath(Path("/", word))) for word in words if word.endswith(".v"))
        return [file for file in named if self._owns(file) and os.path.isfile(file)]

    def _needs(self, files: Sequence[Path], deadline: Deadline) -> dict[Path, list[Path]]:
        finished = self._coqdep(files, deadline)
        if finished.status:
            raise ClaimError(f"coqdep: {finished.last_lines(5)}")
        needs = {}
        for line in finished.output.splitlines():
            if rule := re.search(r"\.required_vo: (.*)", line):
                file, *rest = map(_unescape, re.findall(r"(?:\\.|\S)+", rule[1]))
                for loaded in (each for each in rest if each.suffix != ".vo"):
                    raise ClaimError(f"{file} loads {loaded}: only `Require` is supported")
                needs[file] = [each.with_suffix(".v") for each in rest if self._owns(each)]
        for file in (each for each in files if each not in needs):
            raise ClaimError(f"coqdep says nothing of {file}: {finished.last_lines(5)}")
        return needs

    def _owns(self, file: Path) -> bool:
        return any(file.is_relative_to(root.folder) for root in self.roots)


def _unescape(word: str) -> Path:
    """coqdep writes paths for make."""
    return Path(os.path.normpath(Path("/", re.sub(r"\\(.)", r"\1", word).replace("$$", "$"))))


def _read_roots(file: Path) -> list[Root]:
    try:
        words = iter(shlex.split(read_text(file).replace("'", r"\'"), comments=True))
    except ValueError as error:
        raise ClaimError(f"{file}: {error}") from None
    roots: dict[str, Root] = {}
    for word in words:
        if word in ("-Q", "-R"):
            folder, name = next(words, ""), next(words, "")
            if not re.fullmatch(NAME, name) or name in roots:
                raise ClaimError(f"{file}: {word} takes a folder, and a name that no other has")
            roots[name] = Root(word, (file.parent / folder).resolve(), name)
        elif word == "-arg":
            # Flags such as -type-in-type and -impredicative-set change the logic.
            argument = next(words, "")
            if argument == "-w":
                next(words, ""), next(words, "")
            elif not re.fullmatch(r"-w \S+", argument):
                raise ClaimError(f"{file}: the only -arg allowed is -w, not {argument!r}")
        elif word.startswith("-"):
            raise ClaimError(f"{file}: {word} is not supported, only -Q, -R and -arg -w")
    return list(roots.values())

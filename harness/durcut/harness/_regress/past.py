"""A copy of the repository as it was at a commit."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from durcut.harness._claims import code, latest, load
from durcut.harness._claims.claim import ClaimError, Outcome
from durcut.harness._regress.git import Repository
from durcut.harness._regress.version import Version
from durcut.harness._tools import folders, process

_PARTS = ("checker", "model", "harness")
_EXTENSIONS = "checker/durcut/checker/*.so"
_RUST = ("Cargo.toml", "Cargo.lock", "checker/Cargo.toml", "checker/src", "checker/binding")
_BUILD = ("pyproject.toml", "requirements-dev.txt", "setup.py")
_PINS = ("*requirements*.txt", "requirements/*", "constraints*.txt", "pyproject.toml", "*.lock")


def is_checkout(folder: Path) -> bool:
    return (folder / "harness/durcut/harness/_claims").is_dir()


@dataclass(frozen=True)
class Baseline:
    outcomes: dict[str, Outcome]
    trouble: str = ""


class Past:
    def __init__(self, repository: Repository, commit: str, scratch: Path) -> None:
        self._top = repository.top
        self._scratch = scratch.resolve()
        self.root = self._scratch / "tree"
        self.changed = {
            self._top / name for name in repository.export(commit, self.root, scratch / "index")
        }
        # If the durcut that is running is in the repository, its own code has a past too.
        suite = folders.suite_root()
        is_ours = is_checkout(suite) and suite.is_relative_to(self._top)
        self.checkout = suite if is_ours and is_checkout(self.then(suite)) else None
        self.is_new_checkout = is_ours and not self.checkout and bool(self.changed_in(suite))
        if not self.changed_rust():
            self._lend_extension()

    def then(self, path: Path) -> Path:
        """Where a path of the work tree is in the copy."""
        for each in (Path(os.path.abspath(path)), path.resolve()):
            if each.is_relative_to(self._top):
                return self.root / each.relative_to(self._top)
        raise ClaimError(f"--since: {path} is outside the repository {self._top}")

    def changed_in(self, *places: Path) -> list[Path]:
        return sorted(file for file in self.changed if any(map(file.is_relative_to, places)))

    def changed_rust(self) -> list[Path]:
        return self._changed_in_checkout(_RUST)

    def changed_build(self) -> list[Path]:
        """The files that may choose which durcut runs, or with which libraries."""
        if self.checkout:
            return self._changed_in_checkout(_BUILD)
        pins = [file for file in sorted(self.changed) if any(map(file.match, _PINS))]
        return [file for file in pins if file.is_file() and b"durcut" in file.read_bytes()]

    def _changed_in_checkout(self, names: Sequence[str]) -> list[Path]:
        return self.changed_in(*(self.checkout / name for name in names)) if self.checkout else []

    def extensions(self) -> list[Path]:
        return list(self.checkout.glob(_EXTENSIONS)) if self.checkout else []

    def _lend_extension(self) -> None:
        """Git has no compiled checker, and the old one is not built again."""
        for file in self.extensions():
            with contextlib.suppress(FileExistsError):
                self.then(file).symlink_to(file)

    @contextlib.contextmanager
    def visit(self) -> Iterator[None]:
        """Within this, the bundled specs and the digests of durcut's code are the old ones."""
        with contextlib.ExitStack() as stack:
            if self.checkout:
                stack.enter_context(folders.suite_at(self.then(self.checkout)))
                stack.enter_context(code.read_from(self.checkout, self.then(self.checkout)))
            yield

    def runner(self) -> dict[str, str]:
        if not self.checkout:
            return code.runner()
        with self.visit():
            return code.runner(self.then(self.checkout) / "harness/durcut/harness")

    @staticmethod
    def read(file: Path) -> list[Version]:
        """Call it within `visit`. Raises `ClaimError` if the file is no list of claims at all."""
        tables, story = load.read_tables(file)
        versions = []
        for table in tables:
            try:
                check = load.read_check(file, table, story)
            except ClaimError:
                check = None
            versions.append(Version(str(table.get("id", "")).strip(), file, table, check))
        return versions

    def run(self, versions: Sequence[Version], use_cache: bool) -> Baseline:
        """Settles old claims with the old code, in a process of its own."""
        if not versions:
            return Baseline({})
        self._lend_extension()
        files = list(dict.fromkeys(version.file for version in versions))
        order, answers = self._scratch / "order.json", self._scratch / "answers.jsonl"
        suite = self.then(self.checkout) if self.checkout else folders.suite_root()
        wanted = {"files": list(map(str, files)), "ids": [version.id for version in versions]}
        order.write_text(json.dumps(wanted | {"use_cache": use_cache, "suite": str(suite)}))
        answers.touch()
        (self._scratch / "tmp").mkdir()
        environment = {"DURCUT_CACHE": str(folders.cache()), "TMPDIR": str(self._scratch / "tmp")}
        if self.checkout:
            inherited = filter(None, [os.environ.get("PYTHONPATH")])
            environment["PYTHONPATH"] = os.pathsep.join([str(self._package(suite)), *inherited])
        command = [sys.executable, "-P", Path(__file__).with_name("rerun.py"), order, answers]
        try:  # each claim has a time limit of its own
            finished = process.run(
                list(map(str, command)), process.Deadline(1e9), self.root, environment
            )
        finally:
            for file in files:
                latest.forget(file)
        lines = map(json.loads, answers.read_text().split("\n")[:-1])
        outcomes = {line.pop("id"): Outcome.from_json(line) for line in lines}
        return Baseline(outcomes, finished.last_lines(1))

    def _package(self, checkout: Path) -> Path:
        """Joins the checkout's parts into one package, as setup.py does."""
        package = self._scratch / "lib" / "durcut"
        package.mkdir(parents=True)
        parts = [checkout / part / "durcut" / part for part in _PARTS]
        for each in (*(checkout / "cli" / "durcut").glob("*"), *parts):
            (package / each.name).symlink_to(each)
        return package.parent

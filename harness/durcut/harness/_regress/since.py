"""Which claims the changes since a revision can affect, and what those did to them."""

import contextlib
import os
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from durcut.harness._claims import code, load
from durcut.harness._claims.claim import Check, ClaimError
from durcut.harness._claims.settle import Report
from durcut.harness._claims.shard import Shard
from durcut.harness._regress import changes
from durcut.harness._regress.changes import Change
from durcut.harness._regress.git import GitError, Repository
from durcut.harness._regress.past import Past, is_checkout
from durcut.harness._regress.version import Version
from durcut.harness._tools import folders, programs

_CODE = ("cli/durcut", "checker", "model/durcut", "harness/durcut")


@dataclass
class Affected:
    """A claim that a change can affect. It may have been removed, or be too deep to run."""

    version: Version
    because: list[str]
    changes: list[Change] = field(default_factory=list)
    old: Version | None = None
    runs: bool = False


@dataclass
class Comparison:
    revision: str
    commit: str
    changed_files: int = 0
    candidates: int = 0  # the claims that would run without --since
    affected: dict[str, Affected] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


@contextlib.contextmanager
def since(
    revision: str, paths: Sequence[Path], outputs: Collection[Path] = ()
) -> Iterator["Since"]:
    """`outputs` are the files that this run writes, which are no change. Raises `ClaimError`."""
    with tempfile.TemporaryDirectory(prefix="durcut-") as scratch:
        yield Since(revision, paths, outputs, Path(scratch))


class Since:
    def __init__(
        self, revision: str, paths: Sequence[Path], outputs: Collection[Path], scratch: Path
    ) -> None:
        for path in paths:
            if not path.exists():
                raise ClaimError(f"{path}: no such file or folder")
        self._paths = paths
        self._repository = Repository.around(paths[0]) if paths else _default_repository()
        commit = self._repository.commit(revision)
        self._past = Past(self._repository, commit, scratch)
        self._past.changed -= {file.resolve() for file in outputs}
        self.comparison = Comparison(revision, commit, len(self._past.changed))
        self._notice_other_code()
        # Each place to search: as the user would name it, and where it is in the old tree.
        self._places = [(path, self._past.then(path)) for path in paths]
        self.loaded = self._load()
        if not paths:
            self._refuse_to_pass_over(Path("claims.toml"))

    def _load(self) -> list[Check]:
        """With no path: the bundled suite in our checkout, and else all the repository's claims."""
        top, past = self._repository.top, self._past
        if self._paths:
            files = [file for path in self._paths for file in load.files_under(path)]
        elif is_checkout(top):
            for root in (top, past.root):
                with folders.suite_at(root):
                    names = [folder.name for folder in folders.suite()]
                self._places += [(top / name, past.root / name) for name in names]
            files = [file for place, _ in self._places for file in load.files_under(place)]
        else:
            self._places = [(Path(os.path.relpath(top)), past.root)]
            files = [
                Path(os.path.relpath(top / name))
                for name in self._repository.files("*claims.toml")
                if name.name == "claims.toml" and not any(map(load.is_copy, name.parts))
            ]
        for place, then in self._places:  # all the claims of a place may have been removed
            if self._paths and not (load.files_under(place) or load.files_under(then)):
                raise ClaimError(f"{place}: there is no claims.toml in it or under it")
        if not files and not any(load.files_under(then) for _, then in self._places):
            raise ClaimError(f"--since: there is no claims.toml in the repository {top}")
        return load.load(files) if files else []

    def _refuse_to_pass_over(self, file: Path) -> None:
        """Otherwise "no claim is affected" would be said of other claims than the user's."""
        if file.is_file() and not any(file.samefile(check.claim.file) for check in self.loaded):
            raise ClaimError(
                f"--since: with no PATH, this runs the claims of {self._repository.top}, "
                f"and ./{file} is not among them: name it, as in `durcut verify . --since REV`"
            )

    def _notice_other_code(self) -> None:
        """The claims run the code that is running, which may not be the code that was changed."""
        top, past = self._repository.top, self._past
        if is_checkout(top) and top != folders.suite_root():
            remedy = f"run the durcut of {top}, as with `make check ARGS='--since REV'`"
            problem = f"this durcut runs the code and bundled specs of {folders.suite_root()}"
            if edited := past.changed_in(*(top / name for name in _CODE)):
                raise ClaimError(f"--since: {edited[0]} has changed, but {problem}: {remedy}")
            self.comparison.warnings.append(f"{problem}: to check all, {remedy}")
        if rust := past.changed_rust():
            built = min((file.stat().st_mtime for file in past.extensions()), default=0)
            if any(file.exists() and file.stat().st_mtime > built for file in rust):
                warning = "the Rust checker was edited after it was built: run `make build`"
                self.comparison.warnings.append(warning)
            warning = "the Rust checker has changed, and the old results are of today's build"
            self.comparison.warnings.append(warning)

    def choose(self, patterns: Sequence[str], deep: bool, shard: Shard) -> list[Check]:
        """The checks to run, not yet validated."""
        now = {check.claim.id: Version.of(check) for check in self.loaded}
        old, removed = self._read_old(patterns, now.keys())
        matching = [c for c in self.loaded if load.matches(c.claim.id, c.claim.file, patterns)]
        known = [(it.claim.id, it.claim.file) for it in matching]
        known += [(version.id, version.file) for version in removed]
        for pattern in patterns or [""]:
            if not any(load.matches(id, file, [pattern]) for id, file in known):
                load.choose(self.loaded, [pattern], deep)  # for its error
        runnable = [check for check in matching if deep or check.claim.tier != "deep"]
        # Dealt before any is ruled out, since that can depend on the tools of a machine.
        ours = shard.of(runnable)
        unrun = shard.of([check for check in matching if check not in runnable])
        self.comparison.candidates = len(ours)

        affected = self.comparison.affected
        everything = self._cause_for_all()
        for check in (*ours, *unrun):
            new, before = now[check.claim.id], old.get(check.claim.id)
            if because := self._because(before, new) or everything:
                affected[new.id] = Affected(new, because, self._edits(before, new), before)
        for check in ours:
            if check.claim.id in affected:
                affected[check.claim.id].runs = True
        for version in removed if shard.number == 1 else ():
            change = Change("removed", "the claim is gone", version.table.get("statement"))
            affected[version.id] = Affected(version, ["it was removed"], [change])
        return [check for check in ours if check.claim.id in affected]

    def _read_old(
        self, patterns: Sequence[str], kept: Collection[str]
    ) -> tuple[dict[str, Version], list[Version]]:
        """The old claims by id, and those that are gone, each under its file's name of today."""
        names = {
            file: place / file.relative_to(then)
            for place, then in self._places
            for file in load.files_under(then)
        }
        old: dict[str, Version] = {}
        for file, name in names.items():
            try:
                with self._past.visit():
                    old |= {version.id: version for version in self._past.read(file)}
            except ClaimError as error:
                cause = str(error).replace(str(file), str(name))
                self.comparison.warnings.append(f"the old claims cannot be compared: {cause}")
        removed = [
            Version(version.id, names[version.file], version.table, None)
            for version in old.values()
            if version.id not in kept and load.matches(version.id, names[version.file], patterns)
        ]
        return old, removed

    def _cause_for_all(self) -> list[str]:
        past = self._past
        if not past.changed:
            return []
        if past.is_new_checkout or past.runner() != code.runner():
            return ["the code that judges every claim has changed"]
        return [f"{file.name} has changed" for file in past.changed_build()]

    def _because(self, old: Version | None, new: Version) -> list[str]:
        """Why the claim must run. Empty only if it is sure to come out as it did."""
        if old is None:
            return ["it is new"]
        with self._past.visit():
            old_inputs = old.inputs
        if old.table != new.table:
            return ["the claim was edited"]
        if old_inputs is None or new.inputs is None:
            # Its old form may be unreadable for want of a file that git ignores.
            is_opaque = old.check is not None and new.inputs is None
            return ["its inputs are not known"] if self._past.changed or not is_opaque else []
        if changed := changes.changed_inputs(old, new):
            return [f"{name} has changed" for name in changed]
        if self._past.changed and _has_absolute_path(new.table):
            return ["it names an absolute path, which has no past"]
        if self._past.changed and (own := _own_programs(new.table)):
            return [f"it needs {name}, which may be built from what has changed" for name in own]
        return []

    def _edits(self, old: Version | None, new: Version) -> list[Change]:
        if old is None:
            return [Change("added", "the claim is new", after=new.table.get("statement"))]
        with self._past.visit():
            _ = old.clauses  # read now, while the bundled files are the old ones
        return list(changes.of_versions(old, new))

    def to_rerun(self, reports: Sequence[Report]) -> list[Version]:
        """The old claims whose outcomes `compare` needs."""
        ran = [report.claim.id for report in reports if report.outcome.status != "not-run"]
        return [old for name in ran if (old := self.comparison.affected[name].old)]

    def compare(self, reports: Sequence[Report], use_cache: bool) -> None:
        """Adds how the outcomes differ from the old ones, which come from the cache or a run."""
        wanted = self.to_rerun(reports)
        baseline = self._past.run(wanted, use_cache)
        for report in reports:
            entry = self.comparison.affected[report.claim.id]
            if entry.old and entry.version.check:
                before = baseline.outcomes.get(report.claim.id)
                repeatable = entry.version.check.repeatable
                entry.changes += changes.of_outcomes(before, report.outcome, repeatable)
        if unknown := [version.id for version in wanted if version.id not in baseline.outcomes]:
            others = f" and {len(unknown) - 1} more" * (len(unknown) > 1)
            cause = baseline.trouble.replace(f"{self._past.root}{os.sep}", "")
            self.comparison.warnings.append(f"no old result for {unknown[0]}{others}: {cause}")


def _default_repository() -> Repository:
    try:
        return Repository.around(Path())
    except GitError:
        if not is_checkout(folders.suite_root()) or os.path.isfile("claims.toml"):
            raise
    return Repository.around(folders.suite_root())


def _own_programs(table: Mapping[str, Any]) -> list[str]:
    """Those of `needs` that are not well-known tools."""
    needs = table.get("needs", [])
    known = {"durcut", *(program.name for program in programs.PROGRAMS)}
    return [name for name in ([needs] if isinstance(needs, str) else needs) if name not in known]


def _has_absolute_path(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_has_absolute_path, value.values()))
    if isinstance(value, list):
        return any(map(_has_absolute_path, value))
    return isinstance(value, str) and value.strip().startswith("/")

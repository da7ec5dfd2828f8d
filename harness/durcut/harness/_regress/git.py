"""Reads a git repository. Nothing is written to its work tree, its index or its objects."""

import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from durcut.harness._claims.claim import ClaimError

_SUBMODULE = "160000"
_SETTINGS = ("core.splitIndex=false", "core.sparseCheckout=false", "core.fsmonitor=false")
# Git sets these for a hook, and they would turn each command to the hook's own repository.
_LOCATORS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


class GitError(ClaimError):
    pass


def _git(folder: Path, *arguments: str, index: Path | None = None) -> str:
    environment = {name: value for name, value in os.environ.items() if name not in _LOCATORS}
    environment |= {"GIT_OPTIONAL_LOCKS": "0"} | ({"GIT_INDEX_FILE": str(index)} if index else {})
    settings = [word for each in (*_SETTINGS, "core.hooksPath=/dev/null") for word in ("-c", each)]
    try:
        done = subprocess.run(
            ["git", "-C", folder, *settings, *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    except FileNotFoundError:
        raise ClaimError("--since needs git, which is not on PATH") from None
    if done.returncode:
        raise GitError(f"git {arguments[0]}: {done.stderr.decode(errors='replace').strip()}")
    return os.fsdecode(done.stdout)


@dataclass(frozen=True)
class Repository:
    top: Path

    @staticmethod
    def around(path: Path) -> "Repository":
        folder = path if path.is_dir() else path.parent
        try:
            top = _git(folder, "rev-parse", "--show-toplevel").removesuffix("\n")
        except GitError as error:
            cause = f"{folder.absolute()} is in no git work tree ({error})"
            raise GitError(f"--since: {cause}") from None
        return Repository(Path(top).resolve())

    def commit(self, revision: str) -> str:
        try:
            found = _git(self.top, "rev-parse", "--verify", "--end-of-options", revision).strip()
            return _git(self.top, "rev-parse", "--verify", f"{found}^{{commit}}").strip()
        except GitError:
            problem = f"--since: {self.top} has no commit {revision!r}"
        if _git(self.top, "rev-parse", "--is-shallow-repository").strip() == "true":
            problem += (
                ". It is a shallow clone: run `git fetch --unshallow`, "
                "or give actions/checkout `fetch-depth: 0`"
            )
        elif not _git(self.top, "rev-list", "--all", "--max-count=1"):
            problem += ", nor any other: commit first, or leave out --since"
        raise GitError(problem)

    def files(self, pattern: str) -> list[Path]:
        """Those in the work tree that match and are not ignored, whether tracked or not."""
        tracked = self._list("ls-files", "-z", "--recurse-submodules", "--", pattern)
        others = self._list("ls-files", "-z", "--others", "--exclude-standard", "--", pattern)
        return [Path(name) for name in sorted(tracked | others) if (self.top / name).is_file()]

    def export(self, commit: str, folder: Path, index: Path) -> set[Path]:
        """Writes the commit's files into `folder`. Returns those that the work tree has otherwise.

        `index` is a scratch file. With an index of our own, the user's cannot hide a change, and
        unlike `git archive`, a checkout leaves nothing out.
        """
        folder.mkdir(parents=True, exist_ok=True)
        index.unlink(missing_ok=True)
        _git(self.top, "read-tree", commit, index=index)
        _git(self.top, "checkout-index", "--all", f"--prefix={folder}/", index=index)
        entries = [each.split("\t", 1) for each in self._list("ls-files", "-zs", index=index)]
        _git(self.top, "update-index", "-q", "--refresh", index=index)
        names = self._list(
            "diff-files", "-z", "--name-only", "--ignore-submodules=none", index=index
        )
        names |= self._list("ls-files", "-z", "--others", "--exclude-standard", index=index)
        names |= self._list("ls-files", "-z") - {name for _, name in entries}  # added by force
        changed = set(map(Path, names))
        for details, name in entries:
            mode, inner_commit, _ = details.split()
            if mode == _SUBMODULE and (self.top / name / ".git").exists():
                changed |= set(self._submodule(name, inner_commit, folder, index))
            elif (folder / name).is_symlink():
                self._turn_inward(folder / name, folder)
        return changed

    def _submodule(self, name: str, commit: str, folder: Path, index: Path) -> Iterator[Path]:
        try:
            changed = Repository(self.top / name).export(commit, folder / name, index)
        except GitError:  # it lacks that commit, so all that reads it will run
            changed = {Path()}
        return (name / each for each in changed)

    def _turn_inward(self, link: Path, folder: Path) -> None:
        """An absolute link into the work tree would show the old claims the new files."""
        target = link.readlink()
        if target.is_absolute() and target.resolve().is_relative_to(self.top):
            link.unlink()
            link.symlink_to(folder / target.resolve().relative_to(self.top))

    def _list(self, *arguments: str, index: Path | None = None) -> set[str]:
        return set(_git(self.top, *arguments, index=index).split("\0")) - {""}

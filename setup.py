"""Joins the top-level folders into the one `durcut` package, with the suite inside it."""

import shutil
import sys
from pathlib import Path

from setuptools import find_namespace_packages, setup
from setuptools.command.build_py import build_py

PARTS = {
    "durcut": "cli",
    "durcut.checker": "checker",
    "durcut.model": "model",
    "durcut.harness": "harness",
}
PACKAGE_FOLDERS = {name: f"{part}/{name.replace('.', '/')}" for name, part in PARTS.items()}

# What `folders.suite_root()` holds: the claims, and all that the review site shows or links to.
SUITE = (
    *("specs", "proofs", "traces", "model", "harness"),
    *("docs", "review", "checker/src", "README.md", "LICENSE"),
)
BUILT = ("__pycache__", "*.py[co]", "*.so")


class BuildWithSuite(build_py):
    def run(self) -> None:
        shutil.rmtree(Path(self.build_lib, "durcut"), ignore_errors=True)  # no deleted file lingers
        super().run()
        if not self.editable_mode:
            self.copy_packages()
            self.copy_suite()

    def copy_packages(self) -> None:
        """Every file in a package's folder is part of it, whatever its name."""
        for name, folder in PACKAGE_FOLDERS.items():
            target = Path(self.build_lib, *name.split("."))
            shutil.copytree(
                folder, target, ignore=shutil.ignore_patterns(*BUILT), dirs_exist_ok=True
            )

    def copy_suite(self) -> None:
        ignored = shutil.ignore_patterns(*BUILT, ".*", "durcut", "tests")
        for source in filter(Path.exists, map(Path, SUITE)):
            target = Path(self.build_lib, "durcut/harness/_suite", source)
            if source.is_dir():
                shutil.copytree(source, target, ignore=ignored)
            else:
                shutil.copy(source, target)


setup(
    cmdclass={"build_py": BuildWithSuite},
    package_dir=PACKAGE_FOLDERS,
    packages=[
        package
        for name, part in PARTS.items()
        for package in find_namespace_packages(
            part, include=[name, f"{name}.*"], exclude=["*.__pycache__"]
        )
    ],
    include_package_data=False,
    # One wheel serves every later Python. In a checkout the extension keeps its interpreter's
    # name, which an import prefers, so that no earlier build can hide it.
    options={} if "editable_wheel" in sys.argv else {"bdist_wheel": {"py_limited_api": "cp311"}},
)

"""Joins the top-level folders into the one `durcut` package, with the suite inside it."""

import shutil
from pathlib import Path

from setuptools import find_namespace_packages, setup
from setuptools.command.build_py import build_py

PARTS = {
    "durcut": "cli",
    "durcut.checker": "checker",
    "durcut.model": "model",
    "durcut.harness": "harness",
}

# The folders that hold claims. The package's own code and the tests stay out of the copy.
SUITE = ("specs", "proofs", "traces", "model", "harness")
NOT_SUITE = ("durcut", "tests", "__pycache__", ".*")


class BuildWithSuite(build_py):
    def run(self) -> None:
        shutil.rmtree(Path(self.build_lib, "durcut"), ignore_errors=True)  # no deleted file lingers
        super().run()
        for folder in () if self.editable_mode else SUITE:
            shutil.copytree(
                folder,
                Path(self.build_lib, "durcut/harness/_suite", folder),
                ignore=shutil.ignore_patterns(*NOT_SUITE),
            )


setup(
    cmdclass={"build_py": BuildWithSuite},
    package_dir={name: f"{part}/{name.replace('.', '/')}" for name, part in PARTS.items()},
    packages=[
        package
        for name, part in PARTS.items()
        for package in find_namespace_packages(
            part, include=[name, f"{name}.*"], exclude=["*.__pycache__"]
        )
    ],
    package_data={"": ["py.typed", "*.pyi", "*.tla", "*.sh", "*.html", "*.css", "*.js"]},
)

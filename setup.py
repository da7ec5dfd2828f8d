"""Joins the top-level folders into the one `durcut` package, with the suite inside it."""

import shutil
from pathlib import Path

from setuptools import find_namespace_packages, setup
from setuptools.command.build_py import build_py

PARTS = {"durcut": "cli", "durcut.checker": "checker", "durcut.harness": "harness"}


def suite_folders() -> list[Path]:
    """All specs and traces, and each other folder that holds claims."""
    return [
        Path("specs"),
        Path("traces"),
        *(f.parent for f in Path("harness").rglob("claims.toml")),
    ]


class BuildWithSuite(build_py):
    def run(self) -> None:
        shutil.rmtree(Path(self.build_lib, "durcut"), ignore_errors=True)  # no deleted file lingers
        super().run()
        for folder in [] if self.editable_mode else suite_folders():
            shutil.copytree(
                folder,
                Path(self.build_lib, "durcut/harness/_suite", folder),
                ignore=shutil.ignore_patterns("__pycache__", ".*"),
                dirs_exist_ok=True,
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
    package_data={"": ["py.typed", "*.pyi", "*.tla"]},
)

"""Joins the top-level folders into the one `durcut` package."""

from setuptools import find_namespace_packages, setup

PARTS = {"durcut": "cli", "durcut.checker": "checker", "durcut.harness": "harness"}

setup(
    package_dir={name: f"{part}/{name.replace('.', '/')}" for name, part in PARTS.items()},
    packages=[
        package
        for name, part in PARTS.items()
        for package in find_namespace_packages(
            part, include=[name, f"{name}.*"], exclude=["*.__pycache__"]
        )
    ],
    package_data={"": ["py.typed", "*.pyi"]},
)

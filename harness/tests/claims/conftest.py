import json
import shutil
from pathlib import Path

import pytest

from durcut.harness._claims.load import load, select
from durcut.harness._claims.schedule import run_all
from durcut.harness._claims.settle import Options
from durcut.harness._tools import tlc_jar


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


class Folder:
    """A user's folder of claims. It starts with the specs in `example`."""

    def __init__(self, path):
        self.path = shutil.copytree(Path(__file__).with_name("example"), path)

    def write(self, name, text):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def edit(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def define(self, text):
        self.edit("Cache.tla", "Never(e) ==", f"{text}\nNever(e) ==")

    def claims(self, *claims, story=None):
        lines = [f"story = {toml(story)}"] if story else []
        for number, claim in enumerate(claims):
            keys = {"id": f"c{number}", "statement": "S.", "source": "-", "bounds": "-"}
            keys |= {"engine": "tlc", "expect": "refuted" if "property" in claim else "holds"}
            keys |= {"spec": "Cache.tla"} if claim.get("engine", "tlc") == "tlc" else {}
            pairs = (keys | claim).items()
            lines += ["[[claim]]", *(f"{k} = {toml(v)}" for k, v in pairs if v is not None)]
        self.write("claims.toml", "\n".join(lines) + "\n")

    def select(self, pattern=None, deep=False):
        return select(load([self.path]), pattern, deep)

    def run(self, **options):
        checks = self.select()
        return run_all(checks, checks, Options(**options), lambda _: None, lambda _: None)

    def report(self, story=None, **claim):
        self.claims(claim, story=story)
        return self.run()[0]

    def outcome(self, **claim):
        return self.report(**claim).outcome


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DURCUT_TLC_JAR", str(tlc_jar.ensure()))
    monkeypatch.setenv("DURCUT_CACHE", str(tmp_path / "cache"))
    return Folder(tmp_path / "my specs")

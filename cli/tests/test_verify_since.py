"""`durcut verify --since`, in a user's repository and in a copy of our checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from durcut.harness._claims.claim import ClaimError
from durcut.harness._claims.shard import Shard
from durcut.harness._regress.since import since
from durcut.harness._tools import folders, tlc_jar

DURCUT = Path(sys.executable).with_name("durcut")
LITMUS = folders.suite_root() / "traces" / "litmus"
COMMON = "statement = 'S.'\nsource = '-'\nbounds = 'small'\nexpect = 'holds'"

FILES = {
    "lib/Limits.tla": """---- MODULE Limits ----
EXTENDS Naturals
a \\prec b == a < b
Ceiling == 9
Small(n) == n \\prec Ceiling
====""",
    "lib/Abstract.tla": """---- MODULE Abstract ----
EXTENDS Naturals
VARIABLE y
Positive == y >= 0
====""",
    "Count.tla": """---- MODULE Count ----
EXTENDS Limits
CONSTANT Max
VARIABLE x
Step == 1
Init == x = 0
Up == x < Max /\\ x' = x + Step
Reset == x = 3 /\\ x' = 0
Next == Up \\/ Reset
Bounded == Small(x)
A == INSTANCE Abstract WITH y <- x
Mapped == A!Positive
====""",
    "Count.cfg": "CONSTANT Max = 4\nINIT Init NEXT Next\nINVARIANTS Bounded Mapped\n"
    "CHECK_DEADLOCK FALSE",
    "copy.sh": 'cp good.jsonl "$HISTORY"',
    "notes.txt": "",
    "claims.toml": f"""
[[claim]]
id = 'count'
{COMMON}
engine = 'tlc'
spec = 'Count.tla'
library = ['lib']

[[claim]]
id = 'stored'
{COMMON}
engine = 'trace'
history = '*.jsonl'

[[claim]]
id = 'declared'
{COMMON}
engine = 'trace'
command = 'sh copy.sh'
inputs = ['copy.sh', 'good.jsonl']
""",
}


def git(*arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def commit():
    git("add", "-A")
    git("commit", "-qm", "-")


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new, 1))


def verify(*arguments, **options):
    return subprocess.run([DURCUT, "verify", *arguments], capture_output=True, text=True, **options)


def affected(*paths, revision="HEAD", patterns=()):
    """The ids that would run, and each claim's changes that need no run."""
    with since(revision, list(map(Path, paths))) as change:
        ids = [check.claim.id for check in change.choose(patterns, False, Shard())]
    entries = change.comparison.affected.items()
    return ids, {(name, c.kind, c.text) for name, entry in entries for c in entry.changes}


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DURCUT_TLC_JAR", str(tlc_jar.ensure()))
    monkeypatch.setenv("DURCUT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """The current folder is a subfolder of it, with the claims."""
    top = tmp_path / "a répository"
    (top / "my specs" / "lib").mkdir(parents=True)
    monkeypatch.chdir(top / "my specs")
    for name, text in FILES.items():
        Path(name).write_text(text)
    shutil.copy(LITMUS / "read-sees-write.jsonl", "good.jsonl")
    (top / ".gitattributes").write_text("*.tla export-ignore\n")
    git("init", "-q", str(top))
    commit()
    return top


@pytest.mark.parametrize(
    ("file", "old", "new", "kind", "text"),
    [
        ("Count.cfg", "Bounded ", "", "property", "INVARIANT Bounded was dropped"),
        ("Count.cfg", "= 4", "= 3", "bounds", "the constant Max was 4, and is 3"),
        ("Count.cfg", "INIT", "CONSTRAINT Bounded INIT", "bounds", "CONSTRAINT Bounded was added"),
        ("Count.tla", "Small(x)", "TRUE", "property", "the definition of Bounded was edited"),
        ("Count.tla", "y <- x", "y <- 0", "property", "the definition of A was edited"),
        ("Count.tla", "Step == 1", "Step == 3", "bounds", "the definition of Step was edited"),
        ("Count.tla", "x < Max", "x < 3", "spec", "the definition of Up was edited"),
        ("lib/Limits.tla", "9", "99", "property", "the definition of Ceiling was edited"),
        ("lib/Limits.tla", "a < b", "TRUE", "property", "the definition of \\prec was edited"),
        ("lib/Abstract.tla", "y >= 0", "TRUE", "property", "the definition of Positive was edited"),
        ("claims.toml", "'small'", "'tiny'", "bounds", '`bounds` was "small", and is "tiny"'),
        (
            "claims.toml",
            "spec =",
            "override = ['Max = 1']\nspec =",
            "bounds",
            "the constant Max was 4, and is 1",
        ),
        (
            "claims.toml",
            "spec =",
            "idle = ['Reset']\nspec =",
            "action",
            "Reset is newly `idle`, so it need not fire",
        ),
    ],
)
def test_each_way_to_weaken_a_claim_is_named(repository, file, old, new, kind, text):
    edit(file, old, new)
    assert affected() == (["count"], {("count", kind, text)})


def test_a_flipped_claim_and_a_dropped_action_are_named(repository):
    edit("claims.toml", "'holds'", "'refuted'\nproperty = 'Bounded'")
    edit("Count.tla", " \\/ Reset", " \\/ Up")
    assert affected()[1] >= {
        ("count", "expect", '`expect` was "holds", and is "refuted"'),
        ("count", "action", "the action Reset is no longer among the steps"),
    }


def test_a_comment_runs_the_claim_but_is_no_edit(repository):
    edit("Count.tla", "Bounded == ", "Bounded ==   (* still *)\n  ")
    assert affected() == (["count"], set())


def test_committed_staged_unstaged_and_untracked_changes_all_count(repository):
    assert affected()[0] == []
    Path("notes.txt").write_text("No claim reads this.")
    assert affected()[0] == []
    shutil.copy("good.jsonl", "untracked.jsonl")
    assert affected()[0] == ["stored"]
    Path("Limits.tla").write_text(FILES["lib/Limits.tla"].replace("9", "8"))  # hides the library's
    git("add", "Limits.tla")
    assert affected()[0] == ["count", "stored"]
    commit()
    git("update-index", "--assume-unchanged", "copy.sh")
    edit("copy.sh", "cp", "cp -f")
    assert affected()[0] == ["declared"]
    assert affected(revision="HEAD~")[0] == ["count", "stored", "declared"]


def test_what_has_no_known_inputs_runs_after_any_change(repository):
    edit("claims.toml", "inputs = ['copy.sh', 'good.jsonl']", "")
    edit("claims.toml", "'*.jsonl'", f"'{Path.cwd()}/*.jsonl'")
    commit()
    assert "declared" not in affected()[0]
    (repository / "anything").touch()
    assert affected()[0] == ["stored", "declared"]


def test_a_program_that_may_be_built_here_runs_after_any_change(repository):
    edit("claims.toml", "inputs =", "needs = ['fio', 'durcut']\ninputs =")
    commit()
    Path("server.c").write_text("int main;")
    assert affected()[0] == []
    edit("claims.toml", "'fio'", "'my-server'")
    commit()
    assert affected()[0] == []
    edit("server.c", "int", "long")
    assert affected()[0] == ["declared"]


def test_a_new_pin_of_durcut_runs_every_claim(repository):
    (repository / "requirements.txt").write_text("click==8.2\n")
    assert affected()[0] == []
    (repository / "requirements.txt").write_text("durcut==2.0\n")
    assert affected()[0] == ["count", "stored", "declared"]


def test_the_claims_of_the_current_folder_are_never_passed_over(repository, tmp_path, monkeypatch):
    (repository / ".gitignore").write_text("ignored/")
    for folder, cause in [
        (repository / "ignored", "claims.toml is not among them"),
        (tmp_path / "without git", "is in no git work tree"),
    ]:
        monkeypatch.chdir(shutil.copytree(repository / "my specs", folder))
        with pytest.raises(ClaimError, match=cause):
            affected()


def test_a_link_into_the_work_tree_and_an_ignored_file_hide_no_change(repository):
    Path("lib").rename(repository / "shared")
    Path("lib").symlink_to(repository / "shared")
    Path(".gitignore").write_text("ignored.jsonl")
    commit()
    edit("lib/Limits.tla", "9", "99")
    shutil.copy("good.jsonl", "ignored.jsonl")
    assert affected()[0] == ["count", "stored"]


def test_claims_are_found_from_any_folder_and_may_all_be_removed(repository, monkeypatch):
    edit("copy.sh", "cp", "cp -f")
    monkeypatch.chdir("lib")
    assert affected()[0] == affected("..")[0] == affected("../claims.toml")[0] == ["declared"]
    Path("../claims.toml").unlink()
    assert affected(patterns=["stored"]) == ([], {("stored", "removed", "the claim is gone")})
    assert len(affected(patterns=["stored", "declared"])[1]) == 2
    assert len(affected("..")[1]) == 3


def test_between_them_the_shards_report_each_change_once(repository):
    edit("claims.toml", "id = 'declared'", "id = 'renamed'")
    edit("claims.toml", "id = 'stored'", "id = 'stored'\ntier = 'deep'")
    edit("Count.cfg", "= 4", "= 3")
    reported = []
    for number in (1, 2, 3):
        with since("HEAD", []) as change:
            change.choose([], False, Shard(number, 3))
        reported += change.comparison.affected
    assert sorted(reported) == ["count", "declared", "renamed", "stored"]


def test_bad_input_names_its_cause(repository, tmp_path):
    with pytest.raises(ClaimError, match="has no commit '--all'"):
        affected(revision="--all")
    with pytest.raises(ClaimError, match="no claim's id or path has 'other'"):
        affected(patterns=["other"])
    with pytest.raises(ClaimError, match="no claim's id or path has 'other'"):
        affected(patterns=["stored", "other"])
    with pytest.raises(ClaimError, match="is outside the repository"):
        affected(".", LITMUS)
    (tmp_path / "bare").mkdir()
    with pytest.raises(ClaimError, match="is in no git work tree"):
        affected(tmp_path / "bare")
    edit("copy.sh", "cp", "cp -f")
    commit()
    git("clone", "--depth=1", repository.as_uri(), str(tmp_path / "shallow"))
    done = verify("--since", "HEAD~", cwd=tmp_path / "shallow")
    assert done.returncode == 2
    assert "shallow clone: run `git fetch --unshallow`" in done.stderr


def test_nothing_affected_is_said_and_the_repository_is_untouched(repository):
    def state():
        files = [file for file in repository.rglob("*") if file.is_file()]
        return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}

    Path("notes.txt").write_text("No claim reads this.")
    os.utime("Count.tla", (0, 0))  # `git diff` would write that into the index
    before = state()
    done = verify("--since", "HEAD")
    assert done.returncode == 0
    assert "no claim to run is affected" in done.stdout
    assert state() == before


def test_outcomes_are_compared_with_a_run_of_the_old_tree_and_then_the_cache(repository):
    edit("Count.cfg", "= 4", "= 3")
    edit("claims.toml", "id = 'stored'", "id = 'stored'\ntier = 'deep'")
    edit("claims.toml", "id = 'declared'", "id = 'renamed'")
    done = verify("--since", "HEAD", "--json")
    objects = {each["id"]: each for each in map(json.loads, done.stdout.splitlines())}
    assert done.returncode == 0
    assert {
        name: (each["status"], [change["kind"] for change in each["changes"]])
        for name, each in objects.items()
    } == {
        "count": ("passed", ["bounds", "states"]),
        "stored": ("skipped", ["tier"]),
        "declared": ("removed", ["removed"]),
        "renamed": ("passed", ["added"]),
    }
    assert objects["count"]["changes"][1]["text"] == "5 states became 4 (-20.0%)"

    edit("Count.cfg", "= 3", "= 2")
    done = verify("--since", "HEAD", "--markdown", "summary.md")
    assert done.returncode == 1
    for text in (done.stdout, Path("summary.md").read_text()):
        assert "was passed, is now failed" in text
        assert "Reset no longer fires" in text
        assert "may say less than before (removed, tier, bounds, action): declared, stored" in text


def test_in_our_checkout_the_code_and_the_bundled_specs_have_a_past(tmp_path, monkeypatch):
    copy, package = tmp_path / "copy", tmp_path / "lib" / "durcut"
    parts = {part: f"{part}/durcut/{part}" for part in ("checker", "model", "harness")}
    for name in ("cli/durcut", "specs/block-device", *parts.values()):
        ignore = shutil.ignore_patterns("claims.toml", "_report")
        shutil.copytree(folders.suite_root() / name, copy / name, ignore=ignore)
    package.mkdir(parents=True)
    for each in (*(copy / "cli/durcut").iterdir(), *(copy / name for name in parts.values())):
        (package / each.name).symlink_to(each)
    monkeypatch.chdir(copy)
    Path(".gitignore").write_text("*.so\n__pycache__/\n")
    Path("specs/Uses.tla").write_text(
        "---- MODULE Uses ----\nEXTENDS Extra\nVARIABLE x\nInv == Fine\n===="
    )
    Path("specs/Uses.cfg").write_text("INVARIANT Inv")
    Path("specs/block-device/Extra.tla").write_text("---- MODULE Extra ----\nFine == 1 = 1\n====")
    shutil.copy(LITMUS / "read-sees-write.jsonl", "specs/good.jsonl")
    search = "engine = 'sim'\nform = 'search'\nruns = 1\nsystem"
    claims = {
        "uses": "engine = 'tlc'\nspec = 'Uses.tla'\ntier = 'deep'",
        "dog": f"{search} = 'dog'\ntier = 'deep'",
        "anchor": f"{search} = 'anchor'\ntier = 'deep'",
        "stored": "engine = 'trace'\nhistory = 'good.jsonl'",
        "live": "engine = 'trace'\ninputs = ['good.jsonl']\ncommand = '''\n"
        "$PYTHON -c 'import durcut.model._dog.extra'\ncp good.jsonl \"$HISTORY\"'''",
    }
    Path("specs/claims.toml").write_text(
        "".join(f"[[claim]]\nid = '{name}'\n{COMMON}\n{keys}\n" for name, keys in claims.items())
    )
    Path("model/durcut/model/_dog/extra.py").touch()
    git("init", "-q")
    commit()

    Path("model/durcut/model/_dog/extra.py").write_text("raise SystemExit('broken')")
    with Path("model/durcut/model/_dog/sim/world.py").open("a") as world:
        world.write("# edited\n")
    edit("specs/block-device/Extra.tla", "1 = 1", "TRUE")
    with pytest.raises(ClaimError, match="has changed, but this durcut runs the code"):
        affected()
    done = verify("--since", "HEAD", "--json", env=os.environ | {"PYTHONPATH": str(package.parent)})
    objects = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 1
    assert {each["id"]: [change["text"] for change in each["changes"]] for each in objects} == {
        "uses": ["the definition of Fine was edited"],
        "dog": ["edited: model._dog.sim.world"],
        "live": ["edited: model._dog.extra, model._dog.sim.world", "was passed, is now failed"],
    }

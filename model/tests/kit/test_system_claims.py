"""`sim` claims about the toy system, and the ways in which they must not pass."""

import dataclasses
import json

import pytest

from durcut.harness._claims.claim import ClaimError
from durcut.harness._claims.load import load, select
from durcut.harness._claims.siblings import unrefuted
from durcut.harness._conform.ordered.validate import OrderedValidator
from durcut.harness._conform.verdict import Verdict
from durcut.harness._engines.sim import sources
from durcut.harness._tools.process import Deadline
from durcut.model._sim import SpecStep

COUNTEREXAMPLE = [
    SpecStep(action, arguments, {}, {"status": status})
    for action, arguments, status in [
        ("Write", {"v": "x"}, "up"),
        ("Crash", {}, "down"),
        ("RollBack", {"to": 0}, "down"),
        ("Recover", {}, "up"),
    ]
]


@pytest.fixture
def claim(folder):
    """One of the toy's claims, with a piece of its text replaced."""

    def check(id, old="", new=""):
        text = (folder / "toy-claims.toml").read_text()
        [own] = [each for each in text.split("[[claim]]") if f'id = "{id}"' in each]
        assert old in own
        (folder / "claims.toml").write_text("[[claim]]" + own.replace(old, new))
        return select(load([folder]), None, deep=False)[0]

    return check


def test_every_form_passes(durcut, folder, monkeypatch):
    monkeypatch.setenv("DURCUT_CACHE", str(folder / "cache"))
    result = durcut("verify", folder / "toy-claims.toml", "--stories", "--json")
    reports = {each["id"]: each for each in map(json.loads, result.stdout.splitlines())}
    assert [(each["status"], each["warnings"]) for each in reports.values()] == [("passed", [])] * 6
    *_, rolled_back, _, broken, repaired = reports["toy-replay"]["story"]
    assert rolled_back == "3. The host restores version 0."
    assert broken.startswith("Fresh breaks")
    assert "refuses the counterexample's step 4, Recover" in repaired


def test_a_replay_is_no_refuted_sibling_of_a_search(folder):
    checks = [c for c in load([folder / "toy-claims.toml"]) if c.claim.id != "toy-credulous"]
    assert unrefuted(checks[0], checks) == ["Fresh"]


@pytest.mark.parametrize(
    ("id", "new", "status", "reason"),
    [
        ("toy-search", "runs = 30\nsettings = { moves = 1 }", "failed", "no run reached recovery-"),
        ("toy-search", 'runs = 30\ncore = "nervous"', "failed", "NoFalseAlarm breaks"),
        ("toy-credulous", "runs = 30\nsettings = { moves = 1 }", "undecided", "none of 30 runs"),
    ],
)
def test_a_search_that_shows_nothing_does_not_pass(claim, tmp_path, id, new, status, reason):
    outcome = claim(id, "runs = 30", new).run(tmp_path, Deadline(200))
    assert (outcome.status, reason in outcome.reason) == (status, True), outcome


@pytest.mark.parametrize(
    ("actions", "unchecked", "reason"),
    [
        ({"Write": 1}, (), "vacuous: only 1 steps"),
        ({"Write": 200, "Crash": 1, "Recover": 1}, (), "vacuous: RollBack, Alarm never fired"),
        (
            dict.fromkeys(["Write", "Crash", "RollBack", "Recover", "Alarm"], 99),
            ("Crash.why",),
            "vacuous: the trace spec does not read Crash.why",
        ),
    ],
)
def test_logs_that_show_little_do_not_pass(claim, monkeypatch, actions, unchecked, reason):
    steps = sum(actions.values())
    verdict = Verdict((), steps, steps, actions, (), (), unchecked=unchecked)
    monkeypatch.setattr(OrderedValidator, "validate", lambda *_: [verdict])
    outcome = claim("toy-conforms").run(None, Deadline(200))
    assert (outcome.status, outcome.reason[: len(reason)]) == ("failed", reason)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('"credulous"', '"repaired"', "the repaired core refuses the counterexample's step 4"),
        ('property = "Fresh"', 'property = "NoFalseAlarm"', "NoFalseAlarm was expected to break"),
        ("core =", 'repaired_core = "credulous"\ncore =', "Fresh breaks on the repaired side"),
    ],
)
def test_a_replay_must_tell_the_cores_apart(claim, old, new, reason):
    status, said, _ = claim("toy-replay", old, new).judge(COUNTEREXAMPLE)
    assert (status, said[: len(reason)]) == ("failed", reason)


@pytest.mark.parametrize(
    ("method", "reason"),
    [
        ({"conclude": lambda world: world.fail("Fresh", "always")}, "vacuous: Fresh breaks"),
        ({"follow": lambda world, step: step["nonesuch"]}, "could not be judged"),
    ],
)
def test_a_replay_cannot_pass_by_a_fault_of_the_world(claim, moves, monkeypatch, method, reason):
    world = type("Odd", (moves.ToyWorld,), method)
    monkeypatch.setattr(moves, "SYSTEM", dataclasses.replace(moves.SYSTEM, world=world))
    status, said, _ = claim("toy-replay").judge(COUNTEREXAMPLE)
    assert (status, reason in said) == ("failed", True)


@pytest.mark.parametrize(
    ("id", "old", "new", "cause"),
    [
        ("toy-search", '"toy"', '"tot"', "`system` must be one of rollbaccine"),
        ("toy-search", '"search"', '"extracted"', "`form` must be one of search, conform, replay"),
        ("toy-search", "runs", "nodes = 2\nruns", "unknown key `nodes`"),
        ("toy-nervous", "host =", "guest =", "a setting of toy must be one of host, moves"),
        ("toy-nervous", '"NoFalseAlarm"', '"Strict"', "must be one of Fresh, NoFalseAlarm"),
        ("toy-conforms", "runs", 'idle = ["Read"]\nruns', "`idle`: Read is none of Write"),
        ("toy-conforms", "runs", 'readings = ["R1"]\nruns', "must be one of T1"),
        ("toy-replay", 'counterexample = "Fresh"', 'counterexample = "Frish"', "lists no INV"),
    ],
)
def test_a_bad_claim_names_its_cause(claim, id, old, new, cause):
    with pytest.raises(ClaimError, match=cause):
        claim(id, old, new)


@pytest.mark.parametrize(
    ("id", "file"),
    [
        ("toy-conforms", "Toy.tla"),
        ("toy-conforms", "trace/TraceToy.toml"),
        ("toy-replay", "Toy.tla"),
    ],
)
def test_the_cache_goes_by_the_specs_and_the_code(claim, folder, id, file):
    before = claim(id).inputs()
    assert {"toy_system", "durcut.model._sim.run", "durcut.checker._native"} <= before.keys()
    assert not any("_rollbaccine" in name for name in before)
    (folder / file).write_text((folder / file).read_text().replace(" version", " copy"))
    assert claim(id).inputs() != before


def test_the_code_of_a_system_is_all_that_its_imports_lead_to(tmp_path, monkeypatch):
    files = {"__init__": "", "sim": "from . import core", "unused": "", "log": "import json"}
    files["core"] = "def late():\n    from parts.log import entry"
    (tmp_path / "parts").mkdir()
    for name, text in files.items():
        (tmp_path / "parts" / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    assert sources.digests("parts.sim").keys() == {"parts", "parts.sim", "parts.core", "parts.log"}

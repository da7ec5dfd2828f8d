"""A `vm` claim passes only on the outcome that it names."""

import json

import pytest
from click.testing import CliRunner

from durcut._cli import main
from durcut.harness._engines import vm

ROLLBACK = "target = 'plain'\nfaults = 'rollback at ack 2'"
POWER_CUT = "target = 'plain'"
BOTH = "expect = 'refuted'\nproperty = ['application', 'history']"
HISTORY_ALONE = "expect = 'refuted'\nproperty = 'history'"
UNCACHED = 'nbdkit -f -U "$SOCKET" file "$IMAGE"'
ENDS_EARLY = ["live-rollback at ack 2", "crash at ack 999"]


@pytest.fixture(scope="module", autouse=True)
def each_run_once():
    """Claims that differ only in what they expect are judged on the same real run."""
    outcomes, run = {}, vm.run

    async def run_once(scenario, *arguments):
        key = repr((scenario.disk, scenario.faults))
        if key not in outcomes:
            outcomes[key] = await run(scenario, *arguments)
        return outcomes[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vm, "run", run_once)
        yield


@pytest.mark.parametrize(
    ("keys", "status", "reason"),
    [
        (f"{ROLLBACK}\n{BOTH}", "passed", ""),
        (f"{ROLLBACK}\nexpect = 'holds'", "failed", "must break nothing"),
        (f"{ROLLBACK}\nexpect = 'refuted'\nproperty = 'history'", "failed", "must break history"),
        (f"{ROLLBACK}\n{BOTH}\nsays = 'other words'", "failed", "does not say"),
        (f"{POWER_CUT}\n{BOTH}", "failed", "broke nothing"),
        (f"{POWER_CUT}\n{BOTH}\nqemu = '0.1'", "undecided", "unlike 0.1"),
        (f"{POWER_CUT}\nexpect = 'holds'\nfaults = 'crash at ack 999'", "undecided", "mine"),
        (f"serve = {UNCACHED!r}\n{HISTORY_ALONE}\nfaults = {ENDS_EARLY}", "undecided", "mine"),
    ],
)
def test_the_status_of_a_claim(user, keys, status, reason):
    common = "".join(f"{key} = 'x'\n" for key in ("id", "statement", "source", "bounds"))
    claim = f"[[claim]]\nengine = 'vm'\nscenario = '{user.scenario()}'\n{common}{keys}"
    (user.folder / "claims.toml").write_text(claim)
    done = CliRunner().invoke(main, ["verify", str(user.folder), "--json", "--no-cache"])
    told = json.loads(done.stdout)
    assert (told["status"], reason in told["reason"]) == (status, True), told

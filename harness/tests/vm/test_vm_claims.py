"""A `vm` claim passes only on the outcome that it names."""

import json

import pytest

ROLLBACK = "target = 'plain'\nfaults = 'rollback at ack 2'"
POWER_CUT = "target = 'plain'"
BOTH = "expect = 'refuted'\nproperty = ['application', 'history']"
HISTORY_ALONE = "expect = 'refuted'\nproperty = 'history'"
UNCACHED = 'nbdkit -f -U "$SOCKET" file "$IMAGE"'
ENDS_EARLY = ["live-rollback at ack 2", "crash at ack 999"]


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
    told = json.loads(user.durcut("verify", ".", "--json", "--no-cache").stdout)
    assert (told["status"], reason in told["reason"]) == (status, True), told

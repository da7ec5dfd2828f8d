"""A property that no variant breaks may hold only because it cannot fail."""

from collections.abc import Sequence

from durcut.harness._claims.claim import Check, ClaimError


def unrefuted(check: Check, checks: Sequence[Check]) -> list[str]:
    """The properties that `check` says hold, and that no refuted claim beside it names."""
    claim = check.claim
    if claim.expect != "holds":
        return []
    refuted = set()
    for other in checks:
        if (other.claim.file, other.claim.engine) == (claim.file, claim.engine):
            try:
                refuted.update(other.properties() if other.claim.expect == "refuted" else [])
            except ClaimError:  # a claim that cannot run refutes nothing
                continue
    return [held.name for held in check.properties() if held not in refuted]

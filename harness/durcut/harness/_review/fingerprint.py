"""A digest of a claim's inputs that is the same in a checkout and a wheel, with or without tools.

The cache's own digest will not do: it covers the compiled checker, and Coq's installed libraries.
"""

import functools
from collections.abc import Mapping

from durcut.harness._claims import cache, code
from durcut.harness._claims.claim import Claim
from durcut.harness._engines.sim import keys
from durcut.harness._tools import folders

_COMPILED = "durcut.checker._native"
_DECIDE_NOTHING = ("statement", "source", "bounds", "tier", "timeout", "show")


def fingerprint(claim: Claim, inputs: Mapping[str, str] | None) -> str:
    """`inputs` are those of the claim's check, and play no part if it `needs_coq`."""
    settings = sorted(each for each in claim.table.items() if each[0] not in _DECIDE_NOTHING)
    own = {"claim": repr(settings)}
    if needs_coq(claim):
        own["proofs"] = _sources("proofs/coq", ".v", ".ml", "_CoqProject")
        inputs = own if claim.engine == "coq" else own | keys.code()
    elif inputs is None:
        inputs = own | code.everything()
    # A wheel keeps no file's mode.
    content = {name: value.removesuffix(" executable") for name, value in inputs.items()}
    if _COMPILED in content:
        content[_COMPILED] = _sources("checker/src", ".rs")
    return cache.digest(content)[:20]


def needs_coq(claim: Claim) -> bool:
    """Its check can list its inputs only where Coq is installed."""
    return claim.engine == "coq" or claim.table.get("form") == "extracted"


@functools.cache
def _sources(folder: str, *endings: str) -> str:
    root = folders.source(folder)
    files = (file for file in root.rglob("*") if file.name.endswith(endings))
    return cache.digest({file.relative_to(root).as_posix(): code.content(file) for file in files})

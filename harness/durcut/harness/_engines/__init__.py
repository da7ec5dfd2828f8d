"""The engines that a claim can name. A new one subclasses `Check`, and gets a line here."""

from collections.abc import Callable, Mapping

from durcut.harness._claims.claim import Check, Claim
from durcut.harness._claims.fields import Fields
from durcut.harness._engines.apalache import ApalacheCheck
from durcut.harness._engines.coq.check import CoqCheck
from durcut.harness._engines.tamarin.check import TamarinCheck
from durcut.harness._engines.tlc.check import TlcCheck
from durcut.harness._engines.trace import read_trace_check


def _read_sim_check(claim: Claim, fields: Fields) -> Check:
    # Imported late: it uses `_conform`, which starts TLC through this package.
    from durcut.harness._engines.sim.forms import read_sim_check

    return read_sim_check(claim, fields)


def _read_vm_check(claim: Claim, fields: Fields) -> Check:
    # Imported late: it brings in the whole replicator.
    from durcut.harness._engines.vm import read_vm_check

    return read_vm_check(claim, fields)


ENGINES: Mapping[str, Callable[[Claim, Fields], Check]] = {
    "tlc": TlcCheck,
    "apalache": ApalacheCheck,
    "trace": read_trace_check,
    "coq": CoqCheck,
    "tamarin": TamarinCheck,
    "sim": _read_sim_check,
    "vm": _read_vm_check,
}

"""`certify`: a check, and then a second opinion that is proved right."""

from durcut.checker import CertifiedResult, Model, Result
from durcut.checker._api import History, Progress, refuse_bad_limits
from durcut.checker._snapshot import NoCertificate, Snapshot
from durcut.harness._certify.build import prepare
from durcut.harness._certify.proved import NoAnswer, Proved

_BUG = "distrust the verdict: this is a bug in durcut"


def certify(
    history: History,
    model: Model | None = None,
    *,
    timeout: float | None = None,
    memory: int | None = None,
    progress: Progress | None = None,
) -> CertifiedResult:
    """Like `check`, and have code that is proved right in Coq confirm the verdict.

    The limits hold for each step by itself. The result is true only if it is both consistent and
    `certified`. Raises `CannotCertify` without Coq or OCaml, and `HistoryError` on bad input.
    """
    refuse_bad_limits(timeout, memory)
    proved = Proved(prepare(), timeout or Proved.seconds, memory or Proved.memory)
    snapshot = Snapshot.of(history)
    result = snapshot.check(model, timeout, memory, progress)
    try:
        certified, certification = _confirm(result, snapshot, proved)
    except NoCertificate as error:
        certified, certification = False, f"the checker made no certificate: {error}"
    except NoAnswer as error:
        certified, certification = False, str(error)
    return CertifiedResult(**vars(result), certified=certified, certification=certification)


def _confirm(result: Result, snapshot: Snapshot, proved: Proved) -> tuple[bool, str]:
    if result.verdict == "consistent":
        certificate = snapshot.certificate(result.model, proved.seconds, proved.memory)
        if proved.accepts(result.model, snapshot.text(), certificate):
            return True, "the proved validator accepts the orders and cuts of the whole history"
        return False, f"the proved validator rejects the certificate; {_BUG}"
    if not result.violations:
        return False, "there is no verdict with a witness or a certificate"
    witness = result.violations[0].witness
    if proved.finds_consistent(result.model, witness.encode()):
        return False, f"the proved decision procedure finds the first witness consistent; {_BUG}"
    if not proved.refutes(result.model, snapshot.text(), witness):
        return False, f"the first witness does not follow from the history; {_BUG}"
    return True, "the proved decision procedure refutes the history by its first witness"

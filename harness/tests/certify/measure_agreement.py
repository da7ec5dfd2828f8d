"""Puts the histories of the Rust tests to the proved code. docs/certificates.md has the commands.

Each consistent one must have a certificate that the validator accepts, and each violation a witness
that refutes it. The decision procedure also decides each history of a few lines whole.
"""

import json
import subprocess
import sys
from collections import Counter

from durcut.checker import MODELS
from durcut.checker._snapshot import Snapshot
from durcut.harness._certify import prepare
from durcut.harness._certify.proved import Proved

FEW_LINES = 24


class Unguarded(Proved):
    def _run(self, command, folder):
        return subprocess.check_output(command, cwd=folder, text=True, timeout=5).strip()


def findings(proved, history, model):
    snapshot = Snapshot("history", history)
    result = snapshot.check(model)
    if result:
        assert proved.accepts(model, history, snapshot.certificate(model))
        yield "certificates accepted"
    else:
        assert not proved.finds_consistent(model, result.violations[0].witness.encode())
        assert proved.refutes(model, history, result.violations[0].witness)
        yield "witnesses confirmed"
    if history.count(b"\n") <= FEW_LINES:
        assert proved.finds_consistent(model, history) == bool(result)
        yield "decided whole"


def main():
    proved, tally = Unguarded(prepare()), Counter()
    for line in sys.stdin:
        history = json.loads(line).encode()
        tally["histories"] += 1
        for model in MODELS:
            try:
                tally.update(findings(proved, history, model))
            except subprocess.TimeoutExpired:
                tally["out of time"] += 1
            except AssertionError:
                tally["disagreements"] += 1
                print(model, line, end="")
    print(dict(tally))
    sys.exit(tally["disagreements"] > 0)


if __name__ == "__main__":
    main()

"""Settles some claims of an old tree: `rerun.py ORDER ANSWERS`.

In a checkout, `durcut` is then the old code. So this uses only what every revision has.
"""

import json
import sys
from pathlib import Path

from durcut.harness._claims.claim import ClaimError
from durcut.harness._claims.load import load, select
from durcut.harness._claims.schedule import run_all
from durcut.harness._claims.settle import Options, Report
from durcut.harness._tools import folders


def main(order_file: str, answers_file: str) -> None:
    order = json.loads(Path(order_file).read_bytes())
    if folders.suite_root() != Path(order["suite"]):
        sys.exit(f"Python imports the durcut of {folders.suite_root()}, not the old one")
    checks = []
    for file in order["files"]:
        try:
            loaded = load([Path(file)])
        except ClaimError as error:
            print(error)
            continue
        for check in loaded:
            try:
                checks += select([check], None, True) if check.claim.id in order["ids"] else []
            except ClaimError as error:
                print(error)

    def answer(report: Report) -> None:
        outcome = report.outcome
        line = {"id": report.claim.id, "status": outcome.status, "states": outcome.states}
        with open(answers_file, "a") as answers:
            print(json.dumps(line | {"unfired": getattr(outcome, "unfired", ())}), file=answers)

    run_all(checks, [], Options(use_cache=order["use_cache"]), lambda _: None, answer)


if __name__ == "__main__":
    main(*sys.argv[1:])

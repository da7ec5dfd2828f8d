"""The Rust checker against the decision procedure and the validator that are proved in Coq."""

import csv
from collections import Counter
from pathlib import Path

from durcut.checker import MODELS
from durcut.checker._snapshot import Snapshot

ROOT = Path(__file__).parents[3]
LITMUS = ROOT / "traces" / "litmus"


def agreed_verdict(proved, history, model):
    snapshot = Snapshot("history", history)
    result = snapshot.check(model)
    context = f"{model}\n{history.decode()}"
    assert proved.finds_consistent(model, history) == bool(result), context
    if result:
        assert proved.accepts(model, history, snapshot.certificate(model)), context
    else:
        witness = result.violations[0].witness
        assert not proved.finds_consistent(model, witness.encode()), context
        assert proved.refutes(model, history, witness), context
    return result.verdict


def test_the_litmus_verdicts_are_those_of_the_definitions(proved):
    with (LITMUS / "verdicts.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert len(rows) >= 35
    for row in rows:
        for model in MODELS:
            found = agreed_verdict(proved, (LITMUS / row["file"]).read_bytes(), model)
            assert found == row[model], (row["file"], model)


def test_histories_that_force_a_rare_choice(proved):
    files = list((ROOT / "checker/tests/verdicts/directed").glob("*.jsonl"))
    assert files
    for file in files:
        assert agreed_verdict(proved, file.read_bytes(), "durable-cut") == "consistent"


def test_random_histories(proved, small_histories):
    allowed_by = Counter(
        tuple(model for model in MODELS if agreed_verdict(proved, history, model) == "consistent")
        for history in small_histories
    )
    assert min(allowed_by[MODELS], allowed_by[()]) >= 60, allowed_by
    assert min(allowed_by[("linux",)], allowed_by[("durable-cut",)]) >= 3, allowed_by

"""The histories of LitmusHistories.v are the litmus files, with the checker's verdicts."""

import json

import pytest

from durcut import checker
from durcut.harness._tools import folders

ROOT = folders.suite_root()
FILES = [
    *sorted(ROOT.glob("traces/litmus/*.jsonl")),
    *sorted(ROOT.glob("specs/block-device/corners/*.jsonl")),
]
MODELS = {"durable-cut": "DurableCut", "linux": "Linux", "strict": "Strict"}


def name(file):
    return file.stem.replace("-", "_")


def definition(file):
    numbers = {"0": 0}

    def number(value):
        return numbers.setdefault(str(value), len(numbers))

    def content(value):
        return "Wildcard" if value is None else f"Value {number(value)}"

    def data(line):
        if "values" in line:
            return f"(Each [{'; '.join(map(content, line['values']))}])"
        return f"(just {number(line['value'])})" if "value" in line else "nothing"

    def request(line):
        if line["op"] == "flush":
            return "FlushRequest"
        extent = f"{line['block']} {line.get('count', len(line.get('values', [None])))}"
        if line["op"] == "read":
            return f"(ReadRequest {extent})"
        flags = "_".join(sorted(line.get("flags", []))) or "plain"
        return f"(write_{flags} {extent} {data(line)})"

    def event(line):
        match line["type"]:
            case "invoke":
                return f"Invoke {line['id']} {request(line)}"
            case "ok":
                return f"Respond {line['id']} {data(line)}"
            case "fail":
                return f"Failed {line['id']}"
        return "Crash"

    lines = [json.loads(line) for line in file.read_text().splitlines()]
    header = lines.pop(0) if "durcut" in lines[0] else {}
    initial = f"(Some {number(header['initial'])})" if "initial" in header else "None"
    return f"Definition {name(file)} := History {initial} [ {'; '.join(map(event, lines))} ]."


def row(file):
    verdicts = {coq: checker.check(file, model=model).verdict for model, coq in MODELS.items()}
    assert set(verdicts.values()) <= {"consistent", "violation"}
    allowing = [coq for coq, verdict in verdicts.items() if verdict == "consistent"]
    return f"({name(file)}, [{'; '.join(allowing)}])"


@pytest.mark.parametrize("file", FILES, ids=name)
def test_coq_has_the_history_with_the_checkers_verdicts(file):
    text = " ".join((ROOT / "proofs/coq/Models/LitmusHistories.v").read_text().split())
    missing = [part for part in (definition(file), row(file)) if part not in text]
    assert not missing, "add to LitmusHistories.v:\n" + "\n".join(missing)

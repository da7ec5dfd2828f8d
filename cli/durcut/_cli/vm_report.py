"""What `durcut vm` found, as text for people and as JSON for programs."""

from collections.abc import Iterator
from dataclasses import replace

from durcut._cli import result_text
from durcut.harness._vm.outcome import Outcome
from durcut.harness._vm.scenario import Scenario


def as_json(name: str, outcome: Outcome, again: str) -> dict[str, object]:
    histories = {"history": outcome.history, "guest_history": outcome.guest_history}
    return {
        "scenario": name,
        "seed": outcome.seed,
        "verdict": outcome.verdict,
        "broken": outcome.broken,
        **{key: None if r is None else result_text.as_json(r) for key, r in histories.items()},
        "application": {
            "verdict": outcome.application,
            "reason": outcome.broken_promise or None,
            "acknowledged": outcome.acknowledged,
            "checked": outcome.checked,
        },
        "refusal": outcome.refusal or None,
        "undecided": outcome.doubts,
        "warnings": outcome.warnings,
        "story": outcome.story,
        "folder": outcome.folder and str(outcome.folder),
        "command": again,
    }


def lines(scenario: Scenario, outcome: Outcome, again: str) -> Iterator[str]:
    yield f"{scenario.name} on {scenario.disk}: {outcome.verdict}"
    yield from (f"  {step}" for step in outcome.story)
    for label, result in (("history", outcome.history), ("guest's history", outcome.guest_history)):
        if result is not None:
            yield f"\n{result_text.text(replace(result, file=label))}"
    if scenario.scripts:
        promises = f"{outcome.checked:,} of {outcome.acknowledged:,} acknowledgements"
        yield f"\napplication: {outcome.application}"
        yield f"  {outcome.broken_promise or f'checked after a crash: {promises}'}"
    yield ""
    if outcome.refusal:
        yield f"The disk has stopped: {outcome.refusal}"
    yield from (f"undecided: {doubt}" for doubt in outcome.doubts)
    yield from (f"warning: {warning}" for warning in outcome.warnings)
    if outcome.folder:
        yield f"Its files are in {outcome.folder}"
    yield f"To repeat it: {again}"

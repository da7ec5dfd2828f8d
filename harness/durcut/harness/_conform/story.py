"""A verdict as lines for people."""

import json
from collections.abc import Iterator

from durcut.harness._conform.verdict import READINGS, Refusal, Verdict

_MOST_GAPS = 10
_WIDEST_STEP = 300


def tell(verdict: Verdict) -> list[str]:
    against = verdict.own_spec or "the repaired protocol"
    if verdict.readings:
        against = f"reading{'s' * (len(verdict.readings) > 1)} {', '.join(verdict.readings)}"
    tally = f"{verdict.checked:,} of {verdict.steps:,} steps are allowed"
    if verdict.refusal:
        lines = [f"violation of {against}, after {verdict.checked:,} of {verdict.steps:,} steps"]
        lines += _refusal(verdict.refusal)
    elif verdict.name == "conforms":
        counts = ", ".join(f"{count:,} {action}" for action, count in verdict.actions.items())
        lines = [f"conforms to {against}: {tally}", f"  tested: {counts}"]
    else:
        lines = [f"undecided under {against}: {tally}, and none is refused"]
    if verdict.limit:
        lines.append(f"  {verdict.limit}; try a larger --timeout or --memory")
    for gap in verdict.gaps[:_MOST_GAPS]:
        lines.append(f"  gap: {f'{gap.file}, line {gap.line}: ' if gap.file else ''}{gap.summary}")
    if len(verdict.gaps) > _MOST_GAPS:
        lines.append(f"  and {len(verdict.gaps) - _MOST_GAPS:,} more gaps; see --json")
    if verdict.unchecked:
        lines.append(f"  note: the trace spec does not read {', '.join(verdict.unchecked)}")
    if verdict.silent:
        lines.append(f"  note: no step of {', '.join(verdict.silent)} is in the log")
    return lines


def _refusal(refusal: Refusal) -> Iterator[str]:
    step = refusal.step
    subject = f"{step.node}'s {step.action}" if step.node else step.action
    yield f"  {step.file}, line {step.line}: {subject} is not allowed"
    yield f"    {step.text[:_WIDEST_STEP]}{'...' * (len(step.text) > _WIDEST_STEP)}"
    needs = [f"{guard.definition} needs {guard.text}" for guard in refusal.guards]
    for guard, text in zip(refusal.guards, needs, strict=True):
        yield f"  {text:{min(max(map(len, needs)), 72)}}  {guard.module}.tla:{guard.line}"
    if difference := refusal.difference:
        logged, spec = (
            "absent" if value is None else json.dumps(value, ensure_ascii=False)
            for value in (difference.logged, difference.spec)
        )
        yield f"  `{difference.field}` is {logged} in the log, but {spec} in the spec"
    elif not refusal.guards:
        yield "  the spec's action cannot be taken here, but no one guard could be blamed"
    if state := refusal.state:
        held = f"seenBallot {state['seenBallot']} and copy {state['copy']}"
        yield f"  {step.node} has {'' if state['up'] else 'stopped, with '}{held}"
    if "Replicated" in refusal.names and "acks" in step.fields:
        yield "  only the acknowledgements that the step lists in `acks` count"
    if "Designated" in refusal.names:
        yield "  only the P1b messages that the step lists in `answers` count"
    for name in refusal.accepted_with:
        yield f"  note: --reading {name} ({READINGS[name]}) would accept this step"
    for name in refusal.accepted_without:
        yield f"  note: without --reading {name} this step would be accepted"

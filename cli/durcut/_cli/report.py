"""A checker's result as text for people, and as JSON for programs."""

from dataclasses import asdict

from durcut.checker import CertifiedResult, Result, Tested, Violation

MOST_TOLD = 3
MOST_STEPS = 20


def as_json(result: Result) -> dict[str, object]:
    return asdict(result) | {"violations": [_violation_json(v) for v in result.violations]}


def _violation_json(violation: Violation) -> dict[str, object]:
    return {key: value for key, value in asdict(violation).items() if key != "witness"}


def text(result: Result) -> str:
    lines = [f"{printable(result.file)}: {result.verdict} under {result.model}"]
    if result.verdict == "consistent":
        lines.append(f"  tested: {_tested(result.tested)}")
    if result.undecided:
        block = "" if result.undecided.block is None else f"block {result.undecided.block}: "
        lines.append(f"  {block}{result.undecided.reason}; try a larger --timeout or --memory")
    if isinstance(result, CertifiedResult):
        lines.append(f"  {'' if result.certified else 'NOT '}certified: {result.certification}")
    told = _sample(result.violations)
    for violation in told:
        lines += ["", *_story(violation)]
    untold = result.violating_blocks - len(told)
    notes = [f"warning: {warning}" for warning in result.warnings]
    if untold:
        notes.insert(0, f"note: violations on {_count(untold, 'more block')}; see --json")
    notes += [
        f"note: under {model} the verdict is {verdict}"
        for model, verdict in result.other_models.items()
        if verdict != result.verdict
    ]
    if notes and result.violations:
        lines.append("")
    return "\n".join(lines + [f"  {note}" for note in notes])


def printable(name: str) -> str:
    """A file's name, with nothing in it that a terminal would act on or fail to encode."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name)


def _sample(violations: tuple[Violation, ...]) -> list[Violation]:
    """The earliest few, but one of each kind before a second of any.

    A request that is lost on many blocks is told once.
    """
    first_of_lines = {v.lines: at for at, v in reversed(list(enumerate(violations)))}
    first_of_kind = {v.kind: at for at, v in reversed(list(enumerate(violations)))}
    order = sorted(first_of_lines.values(), key=lambda at: (at not in first_of_kind.values(), at))
    return [violations[at] for at in sorted(order[:MOST_TOLD])]


def _story(violation: Violation) -> list[str]:
    width = len(str(violation.story[-1].line))
    steps = [f"    line {step.line:>{width}}  {step.text}" for step in violation.story]
    if len(steps) > MOST_STEPS:
        half = MOST_STEPS // 2
        steps[half:-half] = [f"    ... {len(steps) - MOST_STEPS} more; --witness writes them all"]
    return [
        f"  {violation.kind}, block {violation.block}: {violation.summary}",
        *steps,
        f"    hint: {violation.hint}",
    ]


def _tested(tested: Tested) -> str:
    return (
        f"{_count(tested.requests, 'request')}, {_count(tested.crashes, 'crash', 'es')}, "
        f"{_count(tested.durable_writes_read_back, 'durable write')} read back after a crash, "
        f"{_count(tested.unflushed_writes_lost, 'unflushed write')} lost"
    )


def _count(number: int, noun: str, plural: str = "s") -> str:
    return f"{number:,} {noun}{'' if number == 1 else plural}"

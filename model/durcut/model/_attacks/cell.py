"""One attack on one design: the worst that any of its runs does."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from .attacks import ATTACKS, Events
from .judge import BREACHES, OUTCOMES, Breach, NoVerdict, Outcome, Verdict, judge
from .subject import Design


@dataclass(frozen=True)
class Cell:
    worst: Verdict
    runs: Mapping[Outcome, int]
    breaches: Mapping[Breach, Verdict]  # the first run with each, the gravest first

    @property
    def summary(self) -> str:
        counts = [f"{self.runs[outcome]} {outcome}" for outcome in OUTCOMES if outcome in self.runs]
        return ", ".join(counts) or "none"


def attack(design: Design, name: str, after_each_run: Callable[[], None] = lambda: None) -> Cell:
    """Raises `NoVerdict` if the design fails even without the attack."""
    for control in ATTACKS[name].controls(design):
        _check_control(control)
    verdicts = []
    for events in ATTACKS[name].runs(design):
        verdicts.append(judge(events))
        after_each_run()
    if not verdicts:
        return Cell(Verdict("does not apply", ATTACKS[name].no_target, []), {}, {})
    verdicts.sort(key=lambda v: (OUTCOMES.index(v.outcome), (*BREACHES, None).index(v.breach)))
    breaches: dict[Breach, Verdict] = {}
    for verdict in verdicts:
        if verdict.breach:
            breaches.setdefault(verdict.breach, verdict)
    if "PromisesKept" in breaches:  # a promise is an answer too
        breaches.pop("AnswersKept", None)
    return Cell(verdicts[0], Counter(verdict.outcome for verdict in verdicts), breaches)


def _check_control(events: Events) -> None:
    verdict = judge(events)
    if verdict.outcome != "survived":
        raise NoVerdict(f"even without the attack, {verdict.evidence}")

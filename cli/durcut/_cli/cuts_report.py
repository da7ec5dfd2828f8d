"""What `durcut cuts` found, as text for people and as JSON for programs."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass

from durcut._cli.losses import losses_text, merged
from durcut._cli.write_logs import quoted, span
from durcut.checker import Verdict
from durcut.checker._words import count, printable
from durcut.harness._cuts.explore import Exploration, Failure, Plan
from durcut.harness._cuts.log import DISCARD, Log, Loss
from durcut.harness._cuts.windows import Cut

MOST_TOLD = 12


@dataclass(frozen=True)
class Report:
    log: Log
    plan: Plan
    found: Exploration
    warnings: list[str]
    needs_whole_log: bool

    @property
    def verdict(self) -> Verdict:
        if self.found.failure and self.found.failure.repeats:
            return "violation"
        return "undecided" if self._doubts() else "consistent"

    def as_json(self) -> dict[str, object]:
        found, failure = self.found, self.found.failure
        return {
            "file": self.log.file.name,
            "verdict": self.verdict,
            "undecided": self._doubts(),
            "block_size": self.log.sector,
            "crash_points": found.crash_points,
            "images": found.images,
            "images_with_losses": found.with_losses,
            "exhaustive": found.is_exhaustive and (self.plan.keep_going or not failure),
            "seed": self.plan.seed,
            "failure": failure
            and self._cut_json(failure.cut)
            | {
                "logged_late": self._losses_json(failure.logged_late),
                "status": failure.outcome.status,
                "output": failure.outcome.output,
                "minimal": failure.is_minimal,
                "replay": self._replay(failure.cut),
            },
            "failed": [self._cut_json(cut) for cut in found.failed],
            "timed_out": [self._cut_json(cut) for cut in found.timed_out],
            "warnings": self.warnings,
        }

    def text(self) -> str:
        found = self.found
        lines = [self._tried(), *self._doubts()]
        if found.timed_out:
            lines.append(f"rebuild the first of those: {self._replay(found.timed_out[0])}")
        if found.failure:
            lines += ["", *self._story(found.failure)]
        lines += [f"warning: {warning}" for warning in self.warnings]
        title = f"{printable(self.log.file.name)}: {self.verdict}"
        return "\n".join([title, *(f"  {printable(line)}".rstrip() for line in lines)])

    def _doubts(self) -> list[str]:
        found, doubts = self.found, []
        if found.failure and not found.failure.repeats:
            doubts.append("the command failed on an image, and then passed on the same image")
        if found.timed_out:
            doubts.append(f"the command outran --timeout on {count(len(found.timed_out), 'image')}")
        if self.log.truncated and self.needs_whole_log:
            doubts.append("the log is truncated, so later crashes went untried")
        if not any(entry.writes for entry in self.log.entries[: self.plan.stop]):
            doubts.append("the log has no write, so no crash was tried")
        return doubts

    def _tried(self) -> str:
        found = self.found
        images = count(found.images, "crash image")
        how = "all that there are" if found.is_exhaustive else f"sampled with seed {self.plan.seed}"
        if found.failure and not self.plan.keep_going:
            how = "up to the first failure" + ("" if found.is_exhaustive else f", {how}")
        failed = f"; {len(found.failed):,} failed" if self.plan.keep_going else ""
        return f"tried {images}, {how}; {found.with_losses:,} had lost writes{failed}"

    def _story(self, failure: Failure) -> list[str]:
        cut = failure.cut
        when = f"at entry {cut.end}" if cut.end else "before the first entry"
        mark = "" if cut.window.mark is None else f" (last mark {quoted(cut.window.mark)})"
        losses = merged(cut.lost or failure.logged_late)
        writes = len({loss.entry for loss in losses})
        what = f"if it loses {count(writes, 'write')}" if writes else "although it loses nothing"
        shrunk = f", shrunk from {failure.first_lost:,}" if failure.first_lost > writes > 0 else ""
        steps = [self._step("lost", loss) for loss in losses]
        if len(steps) > MOST_TOLD:
            steps[MOST_TOLD - 1 :] = [f"... {len(steps) - MOST_TOLD + 1:,} more; see --json"]
        last = self.log.entries[cut.end - 1] if cut.end else None
        if last and last.writes and cut.lost and cut.lost[-1].entry != last.number:
            steps.append(self._step("kept", Loss.of(last)))
        steps.append(f"the command exits with status {failure.outcome.status}")
        steps += [f"| {line.expandtabs()}" for line in failure.outcome.output.splitlines()]
        steps.append(f"rebuild: {self._replay(cut)}")
        is_early = not self.plan.start and cut.window.mark is None
        if failure.logged_late:
            steps.append("note: they await a flush, so the log has them only after the mark")
        elif is_early and not cut.lost and not self.found.never_passes:
            steps.append("hint: if the disk is not yet set up by then, start later with --from")
        if self._tears_a_page(losses):
            steps.append("hint: if your disk never tears a write within 4K, pass --atomic 4K")
        if not failure.is_minimal:
            steps.append("note: shrinking stopped at its limit, so fewer writes may do")
        return [f"a crash {when}{mark} fails {what}{shrunk}", *(f"  {step}" for step in steps)]

    def _tears_a_page(self, losses: Iterable[Loss]) -> bool:
        return any(
            at % 4096 and at not in Loss.of(self.log.entries[loss.entry - 1])[1:]
            for loss in losses
            for at in (loss.start, loss.end)
        )

    def _step(self, fate: str, loss: Loss) -> str:
        entry, sector = self.log.entries[loss.entry - 1], self.log.sector
        verb = "discard" if entry.flags & DISCARD else "write"
        blocks = span("block", entry.start, entry.end, sector)
        torn = "" if loss == Loss.of(entry) else f", only {span('block', *loss[1:], sector)}"
        return f"entry {entry.number}  {verb} {blocks}: {fate}{torn}"

    def _replay(self, cut: Cut) -> str:
        log = self.log
        words = ["durcut", "replay", log.file.name, "--size", str(self.plan.size)]
        words += ["--base", log.base.name] if log.base else []
        words += ["--entry", str(cut.end)]
        words += ["--lose", losses_text(log, cut.lost)] if cut.lost else []
        return shlex.join([*words, "-o", "crash.img"])

    def _cut_json(self, cut: Cut) -> dict[str, object]:
        return {"entry": cut.end, "mark": cut.window.mark, "lost": self._losses_json(cut.lost)}

    def _losses_json(self, lost: Iterable[Loss]) -> list[dict[str, int]]:
        sector = self.log.sector
        return [
            {"entry": entry, "block": start // sector, "count": (end - start) // sector}
            for entry, start, end in merged(lost)
        ]

"""What `durcut check --image` found, as text for people and as JSON for programs."""

import bisect
from dataclasses import dataclass
from functools import cached_property

from durcut._cli.write_logs import quoted, span
from durcut.checker import Model
from durcut.checker._words import count, printable
from durcut.harness._cuts.compare import Run
from durcut.harness._cuts.log import FUA, Entry, Log
from durcut.harness._cuts.verdict import ImageResult

MOST_TOLD = 6
_IN_ORDER = "if one request ran at a time, pass --in-order"
_DOUBTS = {
    "unknown-content": "content that no logged write put there",
    "overlapping-writes": f"the earlier of two writes that may have run together; {_IN_ORDER}",
    "racing-flush": f"a lost write that QEMU may have logged during the last flush; {_IN_ORDER}",
    "perhaps-rewritten": "old content, which a write past the log's end may have put back",
}


@dataclass(frozen=True)
class Report:
    log: Log
    image: str
    model: Model
    result: ImageResult

    def as_json(self) -> dict[str, object]:
        found, sector, as_of = self.result.comparison, self.log.sector, self.result.as_of
        doubts = self._doubts()
        unsure = [run for run in found.runs if run.kind != "rolled-back"]
        block = unsure[0].start // sector if unsure else None
        whole = None if as_of is None else {"entry": as_of, "mark": self._mark(as_of)}
        return {
            "file": self.log.file.name,
            "image": self.image,
            "model": self.model,
            "verdict": self.result.verdict,
            "block_size": sector,
            "violations": [self._violation_json(run) for run in self._runs("rolled-back")],
            "violating_blocks": self._blocks("rolled-back"),
            "rolled_back_to": whole,
            "undecided": {"block": block, "reason": ". ".join(doubts)} if doubts else None,
            "undecided_blocks": [{"kind": run.kind} | self._place(run) for run in unsure],
            "tested": {
                "durable_blocks": found.durable // sector,
                "unflushed_blocks_lost": found.unflushed_lost // sector,
                "discarded_blocks": found.discarded // sector,
            },
            "warnings": self._warnings(),
        }

    def text(self) -> str:
        found, sector, as_of = self.result.comparison, self.log.sector, self.result.as_of
        lines = [
            f"tested: {count(found.durable // sector, 'block')} of {sector} bytes kept a durable "
            f"write, {found.unflushed_lost // sector:,} lost an unflushed one, "
            f"{found.discarded // sector:,} were discarded"
        ]
        if rolled_back := self._runs("rolled-back"):
            lines += ["", f"rolled back: {count(self._blocks('rolled-back'), 'block')}"]
            if as_of is not None:
                lines[-1] += f"; the whole disk is as a crash could leave it {self._when(as_of)}"
            lines += [f"  {self._summary(run)}" for run in rolled_back[:MOST_TOLD]]
            if untold := rolled_back[MOST_TOLD:]:
                lines.append(f"  ... and in {count(len(untold), 'more place')}; see --json")
        lines += [f"undecided: {doubt}" for doubt in self._doubts()]
        lines += [f"warning: {warning}" for warning in self._warnings()]
        names = f"{printable(self.image)} against {printable(self.log.file.name)}"
        title = f"{names}: {self.result.verdict} under {self.model}"
        return "\n".join([title, *(f"  {line}".rstrip() for line in lines)])

    def _runs(self, kind: str) -> list[Run]:
        return [run for run in self.result.comparison.runs if run.kind == kind]

    def _blocks(self, kind: str) -> int:
        return sum(self._place(run)["count"] for run in self._runs(kind))

    def _place(self, run: Run) -> dict[str, int]:
        first = run.start // self.log.sector
        return {"block": first, "count": -(-run.end // self.log.sector) - first}

    @cached_property
    def _marks(self) -> list[Entry]:
        return [entry for entry in self.log.entries if entry.mark is not None]

    def _mark(self, end: int) -> str | None:
        at = bisect.bisect(self._marks, end, key=lambda entry: entry.number)
        return self._marks[at - 1].mark if at else None

    def _when(self, end: int) -> str:
        mark = self._mark(end)
        when = f"at entry {end}" if end else "before the first entry"
        return when if mark is None else f"{when} (last mark {quoted(mark)})"

    def _is_fua(self, run: Run) -> bool:
        return bool(self.log.entries[run.lost - 1].flags & FUA)

    def _summary(self, run: Run) -> str:
        held = f"the data of entry {run.held}" if run.held else "the initial content"
        lost = f"the {'FUA' if self._is_fua(run) else 'flushed'} write of entry {run.lost}"
        blocks = span("block", run.start, run.end, self.log.sector)
        return f"{blocks}: as {self._when(run.replaced - 1)}, with {held}; {lost} is lost"

    def _violation_json(self, run: Run) -> dict[str, object]:
        return {
            "kind": "lost-fua-write" if self._is_fua(run) else "lost-flushed-write",
            **self._place(run),
            "lines": [run.held, run.lost] if run.held else [run.lost],
            "holds": run.held,
            "lost": run.lost,
            "rolled_back_to": {"entry": run.replaced - 1, "mark": self._mark(run.replaced - 1)},
            "summary": self._summary(run),
        }

    def _doubts(self) -> list[str]:
        doubts = []
        for kind, text in _DOUBTS.items():
            if runs := self._runs(kind):
                first = runs[0].start // self.log.sector
                why = self._why_unknown() if kind == "unknown-content" else ""
                doubts.append(f"{count(self._blocks(kind), 'block')}, first {first}: {text}{why}")
        return doubts + (["the log is truncated"] if self.log.truncated else [])

    def _why_unknown(self) -> str:
        if self.log.is_closed:
            why = "; the log was closed, so the disk was written later, or is corrupt"
        else:
            why = "; the log may not have reached it"
        return why if self.log.base else f"{why} (if the disk did not start empty, pass --base)"

    def _warnings(self) -> list[str]:
        warnings = self.log.warnings
        if self.result.verdict == "consistent" and not self.result.comparison.durable:
            warnings.append("no block has a durable write, so no rollback could have shown")
        if self.result.verdict == "violation" and not self.log.is_closed:
            warnings.append("this assumes that no write past the log's end put the old bytes back")
        return warnings

"""Claims about a guest: scenarios under faults, or the file-system suite."""

import asyncio
import tempfile
from collections.abc import Coroutine, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

from durcut.harness._ace import workloads
from durcut.harness._ace.trial import FILESYSTEMS
from durcut.harness._campaign.campaign import Finding
from durcut.harness._campaign.kinds import Workloads
from durcut.harness._campaign.run import summarize
from durcut.harness._claims.claim import Check, Claim, ClaimError, Clause, Outcome, Property
from durcut.harness._claims.fields import Fields
from durcut.harness._engines.sim.sources import digests
from durcut.harness._nbd.errors import SetupError
from durcut.harness._tools import programs
from durcut.harness._tools.process import Deadline, OutOfTime
from durcut.harness._vm import scenario_file
from durcut.harness._vm.guest import prepare
from durcut.harness._vm.outcome import PROPERTIES
from durcut.harness._vm.run import run
from durcut.harness._vm.scenario import Disk, Scenario

T = TypeVar("T")

# Whole packages, since the guest and the replicator's processes run files that nothing imports.
_CODE = (
    *(
        f"durcut.harness.{part}"
        for part in ("_ace", "_campaign", "_nbd", "_probe", "_record", "_vm")
    ),
    "durcut.model._rollbaccine",
    "durcut.checker",
)


@dataclass(frozen=True)
class _Seen:
    """One scenario or one workload, as it came out."""

    name: str
    broken: list[str]
    is_decided: bool
    story: list[str]


def read_vm_check(claim: Claim, fields: Fields) -> Check:
    if fields.has("scenario") == fields.has("ace"):
        raise fields.error("a vm claim has either `scenario` or `ace`")
    if claim.expect == "holds" and claim.named:
        raise fields.error("a claim that holds checks every property, so it names none")
    if unknown := [name for name in claim.named if name not in PROPERTIES]:
        raise fields.error(f"`property` must be of {', '.join(PROPERTIES)}, not {unknown[0]!r}")
    try:
        return (SuiteCheck if fields.has("ace") else ScenarioCheck)(claim, fields)
    except SetupError as error:
        raise fields.error(str(error)) from None


class _VmCheck(Check):
    memory = 1024
    usual_seconds = 10.0
    _scenarios: list[Scenario]

    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim)
        self._seed = fields.integer("seed", 1, least=0)
        self._says = fields.text("says", "")
        self._qemu = fields.texts("qemu")
        self._disk = scenario_file.read_disk(fields)
        if self._qemu and claim.expect == "holds":
            raise fields.error(
                "`qemu` names the versions that fail, so it needs expect = 'refuted'"
            )

    def _with_choices(self, scenario: Scenario) -> Scenario:
        disk = scenario_file.with_choices(scenario.disk, **self._disk)
        scenario = replace(scenario, disk=disk, timeout=self.claim.timeout)
        scenario.validate()
        return scenario

    def properties(self) -> list[Property]:
        return [Property("vm", name) for name in self.claim.named or PROPERTIES]

    def tool(self) -> str:
        try:
            booted = [prepare(each.machine, lambda _: None) for each in self._scenarios]
        except SetupError as error:
            raise programs.ToolMissing(str(error)) from None
        versions = [f"QEMU {programs.QEMU.version()}", *(saved.state.name for saved in booted)]
        if not all(each.disk.is_replicated or each.disk.serve for each in self._scenarios):
            versions.append(f"nbdkit {programs.NBDKIT.version()}")
        return ", ".join(versions)

    def inputs(self) -> Mapping[str, str] | None:
        if any(each.disk.serve for each in self._scenarios):
            return None  # the server may have changed
        settings = {name: value for name, value in vars(self).items() if name != "claim"}
        return digests(*_CODE) | {"claim": repr((self.claim.expect, self.claim.named, settings))}

    def clauses(self) -> Mapping[str, Clause]:
        found = {}
        for scenario in self._scenarios:
            of = f"of scenario {scenario.name}"
            for name, text in asdict(scenario.scripts).items() if scenario.scripts else ():
                kind: Literal["property", "spec"] = "property" if name == "check" else "spec"
                found[f"the `{name}` script {of}"] = Clause(kind, text)
            for name, content in scenario.files.items():
                text = "" if b"\0" in content else content.decode(errors="replace")
                found[f"the file {name} {of}"] = Clause("spec", text, content.hex())
            found[f"the faults {of}"] = Clause("bounds", "; ".join(map(str, scenario.faults)))
            found[f"the rounds {of}"] = Clause("bounds", str(scenario.probe_rounds))
            for name, value in asdict(scenario.disk).items():
                found[f"the disk's `{name}` {of}"] = Clause("bounds", str(value))
        return found

    def _judge(self, seen: list[_Seen], found: str) -> Outcome:
        """Each must break just the properties that the claim names."""
        expected = [name for name in PROPERTIES if name in self.claim.named]
        for each in seen:
            story = [each.name, *each.story]
            is_short = each.broken != expected and {*each.broken} <= {*expected}
            if not each.is_decided and (is_short or each.broken == expected):
                return Outcome("undecided", f"{each.name} is undecided", counterexample=story)
            if is_short and self._is_other_qemu():
                versions = f"{programs.QEMU.version()}, unlike {', '.join(self._qemu)}"
                return Outcome("undecided", f"QEMU {versions}, does not show it: update the claim")
            if each.broken != expected:
                broke, wanted = (", ".join(names) or "nothing" for names in (each.broken, expected))
                reason = f"{each.name} broke {broke}, and must break {wanted}"
                return Outcome("failed", reason, counterexample=story)
            if self._says not in "\n".join(each.story):
                reason = f"{each.name} does not say {self._says!r}"
                return Outcome("failed", reason, counterexample=story)
        story = [seen[0].name, *seen[0].story]
        return Outcome("passed", found, counterexample=story if expected else None)

    def _is_other_qemu(self) -> bool:
        version = f"{programs.QEMU.version()}."
        return bool(self._qemu) and not version.startswith(tuple(f"{v}." for v in self._qemu))


class ScenarioCheck(_VmCheck):
    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim, fields)
        faults = scenario_file.read_faults(fields)
        files = [scenario_file.find(name, claim.folder) for name in fields.texts("scenario")]
        if not files:
            raise fields.error("`scenario` is empty")
        self._scenarios = [
            self._with_choices(replace(scenario, faults=faults or scenario.faults))
            for scenario in map(scenario_file.load, files)
        ]

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        seen, checked = [], 0
        for scenario in self._scenarios:
            saved, folder = prepare(scenario.machine, lambda _: None), tempfile.mkdtemp(dir=scratch)
            outcome = _within(deadline, run(scenario, saved, self._seed, Path(folder)))
            story = [*outcome.story, *"\n".join(outcome.reasons).splitlines()]
            seen.append(_Seen(scenario.name, outcome.broken, not outcome.doubts, story))
            checked += outcome.checked
        return self._judge(seen, f"acknowledgements checked after a crash: {checked:,}")


class SuiteCheck(_VmCheck):
    def __init__(self, claim: Claim, fields: Fields) -> None:
        super().__init__(claim, fields)
        ace = fields.table("ace")
        filesystem = ace.choice("filesystem", FILESYSTEMS, "ext4")
        scenario = self._with_choices(Scenario("ace", disk=Disk(size=FILESYSTEMS[filesystem])))
        self._scenarios = [scenario]
        length, roll_back = ace.integer("length", 1), not ace.flag("no_rollback")
        self._suite = Workloads(scenario, filesystem, length, roll_back)
        self._sample = ace.integer("sample", 0)
        if length > workloads.LONGEST or (length > 2 and not self._sample):
            raise ace.error(
                f"`length` is at most {workloads.LONGEST}, and above 2 needs a `sample`"
            )
        ace.finish()

    def run(self, scratch: Path, deadline: Deadline) -> Outcome:
        jobs = workloads.chosen(self._suite.length, self._sample, self._seed)
        findings: list[Finding] = _within(deadline, self._suite.try_all(self._suite.saved, jobs))
        if doubt := summarize(self._suite, findings).doubt:
            return Outcome("failed", f"vacuous: {doubt}")
        seen = [
            _Seen(f"workload {f.job}", f.broken, f.verdict != "undecided", f.summary.splitlines())
            for f in findings
        ]
        return self._judge(seen, f"{len(seen):,} workloads")


def _within(deadline: Deadline, work: Coroutine[Any, Any, T]) -> T:
    async def watched() -> T:
        task = asyncio.create_task(work)
        while not (await asyncio.wait([task], timeout=0.1))[0]:
            if not deadline.remaining():
                task.cancel()
                await asyncio.wait([task])
                raise OutOfTime
        return task.result()

    try:
        return asyncio.run(watched())
    except SetupError as error:
        raise ClaimError(str(error)) from None

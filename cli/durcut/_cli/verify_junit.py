"""`durcut verify --junit`: a test suite for each claims.toml, and a test case for each claim."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from durcut._cli.verify_result import Result, account
from durcut.harness._claims.settle import Report
from durcut.harness._regress.since import Affected
from durcut.harness._tools import folders

OPENING = '<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="durcut verify"'

# XML has no way to write these, and a program's output may hold them.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit(result: Result) -> str:
    root = Element("testsuites", name="durcut verify")
    suites: dict[str, Element] = {}

    def case(file: Path, claim_id: str, seconds: float) -> Element:
        name = _name(file)
        if name not in suites:
            suites[name] = SubElement(root, "testsuite", name=name)
        attributes = {"name": claim_id, "classname": name, "file": name, "time": f"{seconds:.3f}"}
        return SubElement(suites[name], "testcase", attributes)

    for report in result.reports:
        element = case(report.claim.file, report.claim.id, report.seconds)
        _fill(element, report, result.affected.get(report.claim.id))
    for entry in result.unrun:
        if entry.changes:
            element = case(entry.version.file, entry.version.id, 0)
            SubElement(element, "skipped", message="deep" if entry.version.check else "removed")
            SubElement(element, "system-out").text = "\n".join(_changes(entry))
    for element in (root, *suites.values()):
        _count(element)
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    text = _FORBIDDEN.sub(lambda match: ascii(match[0])[1:-1], text)
    return f"{OPENING.splitlines()[0]}\n{text}\n"


def _name(file: Path) -> str:
    for base in (Path.cwd(), folders.suite_root()):
        if file.is_relative_to(base):
            return str(file.relative_to(base))
    return os.path.normpath(file)


def _fill(case: Element, report: Report, entry: Affected | None) -> None:
    claim, outcome = report.claim, report.outcome
    lines = [claim.statement, f"Bounds: {claim.bounds}"]
    if outcome.states is not None:
        lines.append(f"States: {outcome.states:,}")
    if outcome.status == "passed":
        lines += account(report)
    else:
        tag = "failure" if outcome.status == "failed" else "skipped" if report.excused else "error"
        message = outcome.reason.partition("\n")[0] or outcome.status
        kind: dict[str, str] = {} if report.excused else {"type": outcome.status}
        SubElement(case, tag, kind, message=message).text = "\n".join(account(report))
    lines += [f"warning: {warning}" for warning in outcome.warnings]
    SubElement(case, "system-out").text = "\n".join([*lines, *(_changes(entry) if entry else ())])


def _changes(entry: Affected) -> Iterable[str]:
    for change in entry.changes:
        yield f"{change.kind}: {change.text}"
        yield from (f"  {line}" for line in change.diff)


def _count(element: Element) -> None:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for name, tag in tags.items():
        element.set(name, str(sum(1 for _ in element.iter(tag))))
    seconds = sum(float(case.attrib["time"]) for case in element.iter("testcase"))
    element.set("time", f"{seconds:.3f}")

"""Writes the release record from the latest results. `make release-record` runs it."""

import sys
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version

import msgspec

from durcut.harness._review import catalogue, counterexamples, recorded
from durcut.harness._review.catalogue import ReviewError
from durcut.harness._review.results import Entry, entries
from durcut.harness._tools.programs import ToolMissing


def write(suite: Mapping[str, Entry]) -> None:
    """A claim with no new pass keeps its entry, which shows as out of date if it is."""
    if failed := [id for id, entry in suite.items() if entry.result.label == "failed"]:
        raise ReviewError(f"nothing is recorded while a claim fails: {', '.join(failed)}")
    passes = {id: kept for id, entry in suite.items() if (kept := _pass(entry))}
    shown = {id for finding in catalogue.findings() for id in finding.counterexamples}
    examples = {id: told for id in sorted(shown & suite.keys()) if (told := _example(suite[id]))}
    recorded.write_counterexamples(examples)
    recorded.write_passes(passes)


def _pass(entry: Entry) -> recorded.Pass | None:
    result, old = entry.result, entry.released
    if not result.is_pass:
        return old
    if old and result.version:
        return msgspec.structs.replace(old, wording=entry.wording)
    date = result.date[:10] or datetime.now(UTC).date().isoformat()
    counts = result.states, result.depth
    new = recorded.Pass(
        entry.fingerprint,
        version("durcut"),
        date,
        result.tool,
        *counts,
        result.detail,
        entry.wording,
    )
    # A run that only repeats the record leaves no diff.
    return old if old and old == msgspec.structs.replace(new, date=old.date) else new


def _example(entry: Entry) -> recorded.Counterexample | None:
    if entry.result.label == "here" and (diagram := counterexamples.from_latest(entry, print)):
        return recorded.Counterexample(entry.fingerprint, diagram)
    return recorded.read_counterexample(entry.claim.id)


def main() -> int:
    try:
        suite = entries()
        write(suite)
    except (ReviewError, ToolMissing) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    lacking = [entry.claim for entry in suite.values() if not entry.result.is_pass]
    print(
        f"{catalogue.folder()} has a pass for {len(suite) - len(lacking)} of {len(suite)} claims."
    )
    if deep := sum(claim.tier == "deep" for claim in lacking):
        print(f"{deep} of the rest are deep: `make check-deep` runs them.")
    if engines := Counter(claim.engine for claim in lacking if claim.tier != "deep"):
        counts = ", ".join(f"{count} {engine}" for engine, count in engines.items())
        print(f"These have no pass on their present inputs, so run `make check` first: {counts}.")
        return 3
    return 0


if __name__ == "__main__":
    sys.exit(main())

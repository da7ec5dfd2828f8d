"""A campaign's folder: what is done so far, and the evidence of each job that did not pass."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import msgspec

from durcut.model._files import write_all

from .._nbd.errors import SetupError, cause
from .._tools import folders
from .campaign import Campaign, Finding

_RESULTS, _FAILURES = "results.jsonl", "failures"
_FORMAT = 1


class _Header(msgspec.Struct):
    durcut_campaign: int
    identity: str


class Ledger:
    def __init__(
        self, folder: Path, descriptor: int, findings: list[Finding], again: Callable[[int], str]
    ) -> None:
        self.findings = {finding.job: finding for finding in findings}
        self.again = again
        self._folder = folder
        self._descriptor = descriptor

    def is_settled(self, job: int) -> bool:
        return job in self.findings and self.findings[job].verdict != "undecided"

    def evidence(self, job: int) -> Path:
        return self._folder / _FAILURES / str(job)

    def add(self, findings: Sequence[Finding]) -> None:
        """The evidence first, so that no line speaks of files that are not there."""
        for finding in findings:
            if finding.job in self.findings:
                shutil.rmtree(self.evidence(finding.job), ignore_errors=True)
            if finding.verdict != "passed":
                notes = {"why.txt": finding.summary, "repeat.sh": self.again(finding.job)}
                files = {name: os.fsencode(f"{text}\n") for name, text in notes.items()}
                for name, content in (finding.files | files).items():
                    folders.write_atomically(self.evidence(finding.job) / Path(name).name, content)
        kept = [replace(finding, files={}) for finding in findings]
        write_all(self._descriptor, msgspec.json.Encoder().encode_lines(kept))
        os.fsync(self._descriptor)
        self.findings.update((finding.job, finding) for finding in kept)


@contextmanager
def opened(
    folder: Path, campaign: Campaign, jobs: Sequence[int], again: Callable[[int], str], fresh: bool
) -> Iterator[Ledger]:
    """Resumes the same campaign, and refuses any other. `again` is the command for one job."""
    identity = hashlib.sha256(ascii((version("durcut"), campaign, jobs)).encode()).hexdigest()
    header, results = _Header(_FORMAT, identity), folder / _RESULTS
    if not results.exists() and (folder / _FAILURES).exists():
        raise SetupError(f"{folder / _FAILURES} is not a campaign's; choose another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(results, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o666)
    except OSError as error:
        raise SetupError(f"cannot write {results}: {cause(error)}") from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(f"another campaign is running in {folder}") from None
        whole = b"" if fresh else results.read_bytes().rpartition(b"\n")[0]
        findings = _read(results, whole.splitlines(), header)
        if not findings:
            shutil.rmtree(folder / _FAILURES, ignore_errors=True)
            whole = msgspec.json.encode(header)
            os.ftruncate(descriptor, 0)
            write_all(descriptor, whole + b"\n")
        os.ftruncate(descriptor, len(whole) + 1)  # an interruption can leave half a line
        ledger = Ledger(folder, descriptor, findings, again)
        # An old pass must not stand in for a run, after a change to the server under test.
        if all(map(ledger.is_settled, jobs)):
            raise SetupError(f"the campaign in {folder} has finished; --force runs it again")
        yield ledger
    finally:
        os.close(descriptor)


def _read(results: Path, lines: list[bytes], header: _Header) -> list[Finding]:
    findings, remedy = [], "choose another folder, or pass --force"
    for number, line in enumerate(lines, 1):
        try:
            if number > 1:
                findings.append(msgspec.json.decode(line, type=Finding))
            elif msgspec.json.decode(line, type=_Header) != header and len(lines) > 1:
                raise SetupError(f"{results} is of another campaign; {remedy}")
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise SetupError(f"{results}, line {number}: {error}; {remedy}") from None
    return findings

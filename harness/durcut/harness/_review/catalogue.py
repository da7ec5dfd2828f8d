"""The papers' claims, the findings and the plots, as `review/` lists them."""

from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from durcut.harness._tools import folders

_T = TypeVar("_T")


class ReviewError(ValueError):
    """The review's data cannot be used. The message names the file and the cause."""


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Thesis(_Table, frozen=True):
    """One thing that a paper claims. A *claim* is always one of ours."""

    says: str
    section: str
    standing: Literal["supported", "repaired", "partial", "differs", "none"]
    remark: str = ""
    assumes: str = ""
    evidence: tuple[str, ...] = ()
    controls: tuple[str, ...] = ()  # broken variants, which show that the checks can fail
    findings: tuple[str, ...] = ()
    links: tuple[str, ...] = ()

    @property
    def claims(self) -> tuple[str, ...]:
        return self.evidence + self.controls


class Paper(_Table, frozen=True):
    id: str
    name: str
    title: str
    summary: str
    manual: tuple[str, ...]
    theses: tuple[Thesis, ...] = msgspec.field(name="thesis")
    terms: str = ""  # that the counterexamples of its spec use


class Finding(_Table, frozen=True):
    id: str
    papers: dict[str, str]  # the sections in question, by paper
    verdict: Literal["wrong", "silent", "outside", "unfounded"]
    pages: tuple[str, ...]
    counterexamples: tuple[str, ...]
    repairs: tuple[str, ...]
    also: tuple[str, ...] = ()
    links: tuple[str, ...] = ()

    @property
    def claims(self) -> tuple[str, ...]:
        return self.counterexamples + self.repairs + self.also


class Plot(_Table, frozen=True):
    title: str
    heading: str  # the one above its table
    label: str
    columns: tuple[str, ...]
    better: Literal["lower", "higher"]
    page: str = "performance.md"
    series: str = ""
    together: bool = False  # the columns share a unit, and so one chart
    picture: str = ""
    method: tuple[str, ...] = ("Method",)  # the headings that it stands under


def folder() -> Path:
    return folders.suite_root() / "review"


def papers() -> list[Paper]:
    return _read("papers.toml", dict[str, list[Paper]])["paper"]


def findings() -> list[Finding]:
    return _read("findings.toml", dict[str, list[Finding]])["finding"]


def plots() -> list[Plot]:
    return _read("plots.toml", dict[str, list[Plot]])["plot"]


def _read(name: str, kind: type[_T]) -> _T:
    file = folder() / name
    try:
        return msgspec.toml.decode(file.read_text(encoding="utf-8-sig"), type=kind)
    except OSError as error:
        raise ReviewError(f"{file}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise ReviewError(f"{file}: {error}") from None

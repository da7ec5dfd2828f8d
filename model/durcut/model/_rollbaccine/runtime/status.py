"""The events that say how a device and its nodes are doing."""

from . import wire
from .events import Event, counted, event
from .operator import View

_SHOWN = ("ballot", "write_index", "clients", "scanned", "repaired", "trouble")


def ballot_event(ballot: int, members: list[str]) -> Event:
    message = f"ballot {ballot}: primary {', backup '.join(members)}"
    return event("ballot", message, ballot=ballot, members=members)


def serving_event(view: View, where: str) -> Event:
    assert view.config
    members, ballot = view.config.members, view.state.newest
    repaired = {name: view.reports[name].repaired for name in members if name in view.reports}
    repairs = "".join(
        f"; {name} repaired {counted(n, 'page')}" for name, n in repaired.items() if n
    )
    message = f"serving {where} under ballot {ballot}{repairs}"
    return event("serving", message, ballot=ballot, primary=view.config.primary, repaired=repaired)


def state_of(report: wire.Report | None) -> str:
    if not report:
        return "silent"
    if report.partitioned:
        return "partitioned"
    if report.serving:
        return "serving"
    if report.scanned is not None:
        return "recovering"
    return "up" if report.ballot == report.seen_ballot > 0 else "waiting"


def status_line(
    label: str, name: str | None, role: str, state: str, report: wire.Report | None
) -> Event:
    message = f"{name or label:<16} {role:<10} {state:<11}"
    if report:
        message += f" ballot {report.ballot}, write {report.write_index}"
        message += f", {counted(report.clients, 'client')}" * report.serving
        message += f", {report.scanned} blocks scanned" * (report.scanned is not None)
        message += f", {counted(report.repaired, 'page')} repaired" * bool(report.repaired)
        message += f": {report.trouble}" * bool(report.trouble)
    details = {field: getattr(report, field) if report else None for field in _SHOWN}
    return event(
        "status", message.rstrip(), label=label, node=name, role=role, state=state, **details
    )

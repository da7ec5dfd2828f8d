"""`durcut check LOG --image DISK`."""

import json

import click

from durcut._cli import write_logs
from durcut._cli.image_report import Report
from durcut._cli.status import OF_VERDICT, Status
from durcut.checker import MODELS
from durcut.harness._cuts.disk import opened
from durcut.harness._cuts.log import read_log
from durcut.harness._cuts.verdict import judge_image


def check_image(
    files: tuple[str, ...],
    image: str | None,
    base: str | None,
    model: str | None,
    in_order: bool,
    as_json: bool,
    **others: object,
) -> Status:
    """Takes the options of `check`. Raises `HistoryError`."""
    if image is None:
        raise click.UsageError("--base and --in-order need --image")
    if len(files) > 1:
        raise click.UsageError("--image takes one log at a time")
    # There is no search, so its limits are met.
    if unused := [name for name in others.keys() - {"timeout", "memory"} if others[name]]:
        raise click.UsageError(f"--{min(unused).replace('_', '-')} does not go with --image")
    chosen = model or "linux"
    if chosen not in MODELS:
        raise click.UsageError(f"{model} is not a model of a disk")
    write_logs.prepare_to_open(files[0], image, base)
    with read_log(files[0], base) as log, opened(image) as disk:
        report = Report(log, image, chosen, judge_image(log, disk, chosen, in_order))
        click.echo(json.dumps(report.as_json()) if as_json else report.text())
    return OF_VERDICT[report.result.verdict]

"""`durcut verify`."""

import sys
import time
from contextlib import ExitStack
from pathlib import Path

import click

from durcut._cli import completion, verify_junit, verify_markdown
from durcut._cli.options import example, json_option
from durcut._cli.signals import exit_on_signals
from durcut._cli.status import BadInput
from durcut._cli.verify_files import ReportFile
from durcut._cli.verify_json import JsonView
from durcut._cli.verify_result import Result
from durcut._cli.verify_view import TextView
from durcut.harness._claims.claim import ClaimError
from durcut.harness._claims.load import choose, load, validated
from durcut.harness._claims.schedule import run_all
from durcut.harness._claims.settle import Options
from durcut.harness._claims.shard import Shard
from durcut.harness._engines import ENGINES
from durcut.harness._regress.since import since
from durcut.harness._tools import folders

_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)


def _shard(context: click.Context, parameter: click.Parameter, text: str | None) -> Shard:
    try:
        return Shard() if text is None else Shard.parse(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command(
    "verify",
    epilog=example(
        "durcut verify -k block-device",
        "durcut verify my-protocol --since main --markdown summary.md",
    ),
)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "-k",
    "patterns",
    metavar="PATTERN",
    multiple=True,
    shell_complete=completion.claim_ids,
    help="Only claims with this in their id or path. ^ and $ match the ends of an id. "
    "May be repeated.",
)
@click.option("--deep", is_flag=True, help="Run the deep claims too.")
@click.option(
    "--since",
    "revision",
    metavar="REV",
    help="Only claims that the changes since this git revision can affect, and say what changed.",
)
@click.option("--shard", metavar="I/N", callback=_shard, help="Only the Ith of N parts, from 1.")
@click.option(
    "--allow-missing",
    metavar="ENGINE",
    multiple=True,
    type=click.Choice(list(ENGINES)),
    help="Excuse this engine's claims if its tool is absent. May be repeated.",
)
@click.option("--no-cache", is_flag=True, help="Run claims that passed before on the same inputs.")
@click.option("--stories", is_flag=True, help="Tell the counterexample of each refuted claim.")
@json_option("claim")
@click.option("--junit", metavar="FILE", type=_FILE, help="Also write the results as JUnit XML.")
@click.option(
    "--markdown", metavar="FILE", type=_FILE, help="Also write a summary for a pull request."
)
def command(
    paths: tuple[Path, ...],
    patterns: tuple[str, ...],
    deep: bool,
    revision: str | None,
    shard: Shard,
    allow_missing: tuple[str, ...],
    no_cache: bool,
    stories: bool,
    as_json: bool,
    junit: Path | None,
    markdown: Path | None,
) -> None:
    """Run the claims of specs and traces.

    Each PATH is a claims.toml, or a folder to search for them. With none, the bundled suite runs;
    or with --since, the claims of the git repository that you are in.

    Exit status: 0 all passed, 1 a claim failed, 2 bad input, 3 a claim is undecided or not run.
    """
    start = time.monotonic()
    files = _report_files(junit, markdown)
    exit_on_signals()
    options = Options(use_cache=not no_cache, stories=stories, allow_missing=allow_missing)
    view = JsonView() if as_json else TextView()
    with ExitStack() as stack:
        try:
            if revision is None:
                _warn_of_claims_here(paths)
                change, loaded = None, load(paths)
                selected = validated(shard.of(choose(loaded, patterns, deep)))
            else:
                change = stack.enter_context(since(revision, paths, [file.path for file in files]))
                loaded, selected = change.loaded, validated(change.choose(patterns, deep, shard))
        except ClaimError as error:
            raise BadInput(str(error)) from None
        comparison = change.comparison if change else None
        stack.callback(view.stop)
        view.begin([check.claim for check in selected], comparison)
        reports = run_all(selected, loaded, options, view.show_running, view.show_report)
        if change:
            view.show_rerun(len(change.to_rerun(reports)), change.comparison)
            change.compare(reports, options.use_cache)
    result = Result(reports, time.monotonic() - start, allow_missing, shard, comparison)
    try:
        view.finish(result)
    finally:  # even if nobody reads the output to its end
        for file in files:
            file.write(result)
    sys.exit(result.status)


def _warn_of_claims_here(paths: tuple[Path, ...]) -> None:
    here = Path("claims.toml")
    if not paths and here.is_file() and not here.resolve().is_relative_to(folders.suite_root()):
        click.echo(
            "Running the bundled suite. For the claims here, run `durcut verify .`", err=True
        )


def _report_files(junit: Path | None, markdown: Path | None) -> list[ReportFile]:
    if junit and markdown and junit.resolve() == markdown.resolve():
        raise BadInput(f"--junit and --markdown both name {junit}")
    kinds = [
        ("--junit", junit, verify_junit.OPENING, verify_junit.junit),
        ("--markdown", markdown, verify_markdown.OPENING, verify_markdown.markdown),
    ]
    files = [ReportFile(option, path, start, text) for option, path, start, text in kinds if path]
    for file in files:
        file.prepare()
    return files

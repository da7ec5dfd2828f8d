"""The options that choose a guest's disk, for `durcut vm` and `durcut campaign`."""

import shlex
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import click

from durcut._cli.completion import among
from durcut._cli.options import Decorated, time_option, together
from durcut._cli.status import BadInput
from durcut.harness._nbd.errors import SetupError
from durcut.harness._vm.faults import Fault, parse_fault
from durcut.harness._vm.guest import DEVICES
from durcut.harness._vm.scenario import TARGETS, Scenario
from durcut.harness._vm.scenario_file import bundled, with_choices


def scenario_argument(required: bool) -> Callable[[Decorated], Decorated]:
    names = among(lambda _: bundled(), or_file=True)
    return click.argument("name", metavar="SCENARIO", required=required, shell_complete=names)


disk_options = together(
    click.option("--target", type=click.Choice(TARGETS), help="The disk.  [default: replicator]"),
    click.option(
        "-f", "--f", "f", type=click.IntRange(0, 2), metavar="N", help="The replicator's f."
    ),
    click.option(
        "--nodes", type=click.IntRange(1, 5), metavar="N", help="Its nodes, from f+1 to 2f+1."
    ),
    click.option(
        "--serve",
        metavar="COMMAND",
        help="Your own target: a shell command that serves the file $IMAGE on $SOCKET.",
    ),
    click.option("--uri", metavar="URI", help="Where COMMAND serves, if not on $SOCKET."),
    click.option("--destroy-data", is_flag=True, help="Write on an export that holds data."),
    click.option("--device", type=click.Choice(list(DEVICES)), help="What the guest sees."),
    click.option("--kvm", is_flag=True, help="Use KVM, in place of emulation."),
    time_option("--timeout", help="How long one run may take.  [default: 10m]"),
)


def _parse_faults(
    ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]
) -> tuple[Fault, ...]:
    try:
        return tuple(map(parse_fault, texts))
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


fault_option = click.option(
    "--fault",
    multiple=True,
    callback=_parse_faults,
    metavar="FAULT",
    help="In place of the scenario's, such as 'rollback at flush 20'. May be repeated.",
)


def chosen(
    scenario: Scenario, kvm: bool, timeout: float | None, fault: tuple[Fault, ...] = (), **disk: Any
) -> Scenario:
    try:
        scenario = replace(
            scenario,
            machine=replace(scenario.machine, kvm=kvm),
            disk=with_choices(scenario.disk, **disk),
            faults=fault or scenario.faults,
            timeout=timeout or scenario.timeout,
        )
        scenario.validate()
    except SetupError as error:
        raise BadInput(str(error)) from None
    return scenario


def as_typed(options: dict[str, Any]) -> str:
    """The options again, for a command that repeats a run."""
    words = []
    for name, values in options.items():
        for value in values if isinstance(values, tuple) else [values]:
            if value is not None and value is not False:
                words += [f"--{name.replace('_', '-')}", *[str(value)] * (value is not True)]
    return shlex.join(words)

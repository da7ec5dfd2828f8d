"""The names that each system gives `durcut sim`, for its help and its completion."""

from collections.abc import Mapping

import click

from durcut._cli.completion import Completer, among
from durcut.model._rollbaccine.broken import BROKEN
from durcut.model._rollbaccine.sim.run import PROPERTIES
from durcut.model._sim import registry


def _listings(name: str) -> dict[str, Mapping[str, str]]:
    if name == registry.ROLLBACCINE:
        flaws = {core.name: core.flaw for core in BROKEN.values()}
        return {"Properties": PROPERTIES, "Broken cores": flaws}
    system = registry.load(name)
    return {
        "Properties": system.properties,
        "Broken cores": {core.name: core.flaw for core in system.cores[1:]},
        "Settings": {
            setting: ", ".join(map(str, dict.fromkeys(values)))
            for setting, values in system.settings.items()
        },
    }


def _system(given: object) -> str:
    return str(given) if given in registry.MODULES else registry.ROLLBACCINE


def completer(title: str) -> Completer:
    return among(lambda ctx: _listings(_system(ctx.params.get("system")))[title])


class ListingCommand(click.Command):
    """Its help lists the names of the system that `--system` gives."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:  # --help acts before any other option is read
            given, _, _ = self.make_parser(ctx).parse_args(list(args))
            ctx.meta["system"] = str(given.get("system")).lower()
        return super().parse_args(ctx, args)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        name = _system(ctx.meta.get("system"))
        for title, entries in _listings(name).items():
            if entries:
                with formatter.section(f"{title} of {name}"):
                    formatter.write_dl(list(entries.items()))
        super().format_epilog(ctx, formatter)

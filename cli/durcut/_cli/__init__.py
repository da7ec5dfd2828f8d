"""The `durcut` command."""

import atexit
import gc
import importlib
import io
import keyword
import os
import signal
import sys
from typing import TYPE_CHECKING

import click

from durcut._cli.commands import COMMANDS, SECTIONS
from durcut._cli.options import example
from durcut._cli.status import BadInput

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

__all__ = ["COMMANDS", "main"]


class LazyGroup(click.Group):
    """Imports only the command that is run, so that `check` and `--help` start fast."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = f"{cmd_name}_" if keyword.iskeyword(cmd_name) else cmd_name
        command: click.Command = importlib.import_module(f"{__name__}.{module}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not (args[0] in COMMANDS or args[0].startswith("-") or ctx.resilient_parsing):
            ctx.fail(f"No such command {args[0]!r}.{_suggestion(args)}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), text) for name, text in section.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        names = [name for name in COMMANDS if name.startswith(incomplete)]
        options = click.Command.shell_complete(self, ctx, incomplete)
        return [*(CompletionItem(name, help=COMMANDS[name]) for name in names), *options]

    def invoke(self, ctx: click.Context) -> object:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        # Left alone, each of these would end in status 1, which means a violation.
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(128 + signal.SIGINT)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(128 + signal.SIGPIPE)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except Exception as error:
            if os.environ.get("DURCUT_DEBUG"):
                raise
            if isinstance(error, OSError):
                raise BadInput(str(error)) from None
            raise BadInput(f"internal error: {error!r}; DURCUT_DEBUG=1 shows where") from None


def _suggestion(words: list[str]) -> str:
    import difflib
    import shlex

    word = words[0].lower()
    if word in ("help", "version"):
        topic = [name for name in words[1:2] if name in COMMANDS and word == "help"]
        meant = [" ".join([*topic, f"--{word}"])]
    elif os.path.isfile(words[0]):
        meant = [shlex.join(["check", *words])]
    else:
        begun = [name for name in COMMANDS if word and name.startswith(word)]
        meant = begun or difflib.get_close_matches(word, COMMANDS, n=1)
    return f" Did you mean {' or '.join(f'`durcut {each}`' for each in meant)}?" if meant else ""


@click.group(
    "durcut",
    cls=LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=example("durcut demo", "durcut check history.jsonl", "durcut verify -k block-device"),
)
@click.version_option(None, "-V", "--version", package_name="durcut")
@click.pass_context
def main(context: click.Context) -> None:
    """Check that storage keeps its promises across a crash.

    Exit status: 0 all is well, 1 a violation, 2 bad input or usage, 3 undecided.
    """
    if os.environ.get("NO_COLOR"):  # Rich reads it too, but Click does not
        context.color = False
    # Collecting every module at exit would be a tenth of a small check's time.
    atexit.register(gc.freeze)

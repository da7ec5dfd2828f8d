"""The `durcut` command."""

import atexit
import gc
import importlib.util
import io
import keyword
import os
import signal
import sys

import click

from durcut._cli.status import BadInput

# Each lives in the module of its name, imported on use so that `check` starts fast.
COMMANDS = (
    "check",
    "import",
    "stats",
    "compare",
    "replay",
    "cuts",
    "record",
    "observe",
    "audit",
    "probe",
    "vm",
    "campaign",
    "demo",
    "serve",
    "ctl",
    "cluster",
    "sim",
    "conform",
    "verify",
    "mutate",
    "new",
    "explain",
    "report",
    "doctor",
)


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = f"{cmd_name}_" if keyword.iskeyword(cmd_name) else cmd_name
        if not importlib.util.find_spec(f"{__name__}.{module}"):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{module}").command
        return command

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


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="durcut")
def main() -> None:
    """Check that storage keeps its promises across a crash.

    Exit status: 0 all is well, 1 a violation, 2 bad input or usage, 3 undecided.
    """
    # Collecting every module at exit would be a tenth of a small check's time.
    atexit.register(gc.freeze)

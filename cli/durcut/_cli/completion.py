"""`durcut completion`, and the values that only durcut can complete."""

import os
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import click
from click.shell_completion import CompletionItem, get_completion_class

from durcut._cli.options import example

Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]

_VARIABLE = "_DURCUT_COMPLETE"
# Bash makes three words of --flag=value, and Click would take the = for the value.
_WITHOUT_EQUALS = """\
_durcut_without_equals() {
    local at words=("$1")
    for ((at = 1; at < COMP_CWORD; at++)); do
        [[ ${COMP_WORDS[at]} == = && ${COMP_WORDS[at - 1]} == --* ]] || words+=("${COMP_WORDS[at]}")
    done
    words+=("${COMP_WORDS[COMP_CWORD]}")
    local COMP_WORDS=("${words[@]}") COMP_CWORD=$((${#words[@]} - 1))
    _durcut_completion "$@"
}
complete -o nosort -F _durcut_without_equals durcut"""


@click.command(
    "completion",
    epilog=example(
        'eval "$(durcut completion bash)"    # in ~/.bashrc',
        'eval "$(durcut completion zsh)"     # in ~/.zshrc, after compinit',
        "durcut completion fish | source     # in ~/.config/fish/config.fish",
    ),
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that has a shell complete commands, options, files and claims."""
    kind = get_completion_class(shell)
    assert kind
    click.echo(kind(context.find_root().command, {}, "durcut", _VARIABLE).source())
    if shell == "bash":
        click.echo(_WITHOUT_EQUALS)


def among(names: Callable[[click.Context], Iterable[str]], or_file: bool = False) -> Completer:
    """For `shell_complete`. With `or_file`, what begins no name is taken for a path."""

    def complete(ctx: click.Context, param: click.Parameter, begun: str) -> list[CompletionItem]:
        found = [CompletionItem(name) for name in names(ctx) if name.startswith(begun)]
        return found or [CompletionItem(begun, type="file")] * or_file

    return complete


def _claim_ids(ctx: click.Context) -> Iterator[str]:
    """Loading the claims, with their specs, would take seconds."""
    from durcut.harness._tools import folders

    # While an option awaits its value, Click leaves the arguments before it unparsed.
    given = ctx.params.get("paths") or [word for word in ctx.args if os.path.exists(word)]
    for path in map(Path, given or folders.suite()):
        for file in sorted(path.rglob("claims.toml")) if path.is_dir() else [path]:
            with suppress(OSError, ValueError, KeyError, TypeError):  # verify will report it
                claims = tomllib.loads(file.read_text("utf-8-sig"))["claim"]
                yield from (str(claim["id"]) for claim in claims)


claim_ids = among(_claim_ids)

"""`--model` and `--initial` of `durcut check`."""

import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING

import click

from durcut._cli.result_text import printable
from durcut._cli.status import BadInput
from durcut.checker import GENERAL_MODELS, MODELS, ModelError
from durcut.checker._general import GeneralModel, Written

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

HELP = (
    f"For a block history: {', '.join(MODELS)} [default: the header's, or else durable-cut]. "
    f"For a Jepsen history: {', '.join(GENERAL_MODELS)}, or a class of yours as file.py:Name "
    "[default: the first that fits]."
)


def name(ctx: click.Context, param: click.Parameter, text: str | None) -> str | None:
    if text is None or ":" in text:
        return text
    if text.lower() not in (*MODELS, *GENERAL_MODELS):
        names = ", ".join(map(repr, (*MODELS, *GENERAL_MODELS)))
        raise click.BadParameter(f"{text!r} is not one of {names}, nor file.py:Name.")
    return text.lower()


def complete(ctx: click.Context, param: click.Parameter, begun: str) -> list["CompletionItem"]:
    from durcut._cli.completion import among  # a plain check must not wait for it

    return among(lambda _: (*MODELS, *GENERAL_MODELS), or_file=True)(ctx, param, begun)


def initial(ctx: click.Context, param: click.Parameter, text: str | None) -> Written | None:
    try:
        return None if text is None else Written(text)
    except ValueError as error:
        raise click.BadParameter(f"{text!r} is not a value in EDN or JSON: {error}") from None


def resolve(model: str | None) -> GeneralModel | None:
    """Loads the model if it is the user's."""
    if model is None or ":" not in model:
        return model
    from durcut.checker._adaptor import load  # a plain check must not wait for it

    try:
        with redirect_stdout(sys.stderr):
            return load(model)
    except ModelError as error:
        raise BadInput(printable(str(error))) from None

"""Durations and sizes as people type them, for Click options."""

import math
import re

import click

_NUMBER = r"(\d{1,30}(?:\.\d*)?(?:e-?\d{1,2})?|\.\d+)\s*"


def not_nan(ctx: click.Context, param: click.Parameter, value: float) -> float:
    """No comparison with NaN is true, so it passes every range and no deadline ever comes."""
    if math.isnan(value):
        raise click.BadParameter("nan is not a number of seconds")
    return value


def seconds(ctx: click.Context, param: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    match = re.fullmatch(_NUMBER + "(ms|s|m|h|)", text.strip().lower())
    if not match or float(match[1]) == 0:
        raise click.BadParameter(f"{text!r} is not a time above zero, such as 30, 500ms or 2m")
    return float(match[1]) * {"ms": 0.001, "m": 60, "h": 3600}.get(match[2], 1)


def size(ctx: click.Context, param: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    match = re.fullmatch(_NUMBER + "(?:([kmgt])i?)?b?", text.strip().lower())
    amount = int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " ")) if match else 0
    # A bare "512" more likely means mebibytes than bytes; don't guess.
    if not match or amount == 0 or (amount < 1 << 20 and not match[2]):
        raise click.BadParameter(f"{text!r} is not a size with a unit, such as 512M or 4G")
    return amount

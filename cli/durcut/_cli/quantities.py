"""Durations and sizes as people type them, for Click options."""

import math
import re
from collections.abc import Callable
from typing import TypeVar

import click

_T = TypeVar("_T")
Callback = Callable[[click.Context, click.Parameter, str | None], _T | None]

_NUMBER = r"(\d{1,30}(?:\.\d*)?(?:e-?\d{1,2})?|\.\d+)\s*"


def time(zero: bool, most: float) -> Callback[float]:
    """A bare number is of seconds."""

    def read(ctx: click.Context, param: click.Parameter, text: str | None) -> float | None:
        if text is None:
            return None
        number, unit = re.split(r"(ms|s|m|h|)\Z", text.strip().lower())[:2]
        try:
            amount = float(number) * {"ms": 0.001, "m": 60, "h": 3600}.get(unit, 1)
        except ValueError:
            amount = -1
        if math.isnan(amount):  # no comparison with it is true, so no deadline would ever come
            raise click.BadParameter("nan is not a number of seconds")
        if amount < 0 or not (amount or zero):
            what = "a time" if zero else "a time above zero"
            raise click.BadParameter(f"{text!r} is not {what}, such as 30, 500ms or 2m")
        if amount > most:
            raise click.BadParameter(f"{text!r} is too long a time")
        return amount

    return read


def size(ctx: click.Context, param: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    match = re.fullmatch(_NUMBER + "(?:([kmgt])i?)?b?", text.strip().lower())
    amount = int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " ")) if match else 0
    # A bare "512" more likely means mebibytes than bytes; don't guess.
    if not match or amount == 0 or (amount < 1 << 20 and not match[2]):
        raise click.BadParameter(f"{text!r} is not a size with a unit, such as 512M or 4G")
    return amount


def byte_count(ctx: click.Context, param: click.Parameter, text: str | None) -> int | None:
    """Unlike a memory limit, a disk's size is often given in bare bytes."""
    amount = int(text) if text and re.fullmatch("[0-9]{1,19}", text) else None
    amount = amount or size(ctx, param, text)
    if amount is not None and amount >= 1 << 62:
        raise click.BadParameter(f"no disk has {text} bytes")
    return amount


def byte_offset(ctx: click.Context, param: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    try:
        amount = int(text)
    except ValueError:
        sign = -1 if text.startswith("-") else 1
        amount = sign * (size(ctx, param, text.removeprefix("-")) or 0)
    if not -(1 << 63) <= amount < 1 << 63:
        raise click.BadParameter(f"no disk has {text} bytes")
    return amount

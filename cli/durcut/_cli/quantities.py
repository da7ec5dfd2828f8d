"""Durations and sizes as people type them."""

import re

import click

_NUMBER = r"(\d+\.?\d*(?:e-?\d{1,2})?|\.\d+)\s*"


class Duration(click.ParamType[float]):
    name = "seconds"

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        match = re.fullmatch(_NUMBER + "(ms|s|m|h|)", value.strip().lower())
        if not match or float(match[1]) == 0:
            self.fail(f"{value!r} is not a time above zero, such as 30, 500ms or 2m", param, ctx)
        return float(match[1]) * {"ms": 0.001, "m": 60, "h": 3600}.get(match[2], 1)


class Size(click.ParamType[int]):
    name = "size"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> int:
        match = re.fullmatch(_NUMBER + "(?:([kmgt])i?)?b?", value.strip().lower()[:40])
        size = int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " ")) if match else 0
        # A bare "512" more likely means mebibytes than bytes; don't guess.
        if not match or size == 0 or (size < 1 << 20 and not match[2]):
            self.fail(f"{value!r} is not a size with a unit, such as 512M or 4G", param, ctx)
        return size

"""Bar charts of the tables in the manual."""

import re
from dataclasses import dataclass

from durcut.harness._review import manual
from durcut.harness._review.catalogue import Plot


@dataclass(frozen=True)
class Bar:
    series: str
    text: str
    value: float
    is_bound: bool  # the run was stopped, so its true figure is greater


@dataclass(frozen=True)
class Chart:
    unit: str
    groups: dict[str, list[Bar]]

    @property
    def most(self) -> float:
        return max(bar.value for bars in self.groups.values() for bar in bars) or 1


def table_of(plot: Plot) -> manual.Table | None:
    wanted = {plot.label, plot.series, *plot.columns} - {""}
    for table in manual.page(plot.page).tables:
        if table.under and table.under.text == plot.heading and wanted <= {*table.columns}:
            return table
    return None


def charts(plot: Plot, table: manual.Table) -> list[Chart]:
    sets = [plot.columns] if plot.together else [(column,) for column in plot.columns]
    drawn = []
    for columns in sets:
        unit = columns[0].rpartition(", ")[2] if plot.together else columns[0]
        chart, label = Chart(unit, {}), ""
        for cells in table.rows:
            row = dict(zip(table.columns, map(manual.plain, cells), strict=True))
            label = row[plot.label] or label
            for column in columns:
                if figure := re.fullmatch(r"(> )?([\d,]+\.?\d*)", row[column]):  # and not a ratio
                    series = column.partition(",")[0] if plot.together else row.get(plot.series, "")
                    value = float(figure[2].replace(",", ""))
                    bar = Bar(series, row[column], value, bool(figure[1]))
                    chart.groups.setdefault(label, []).append(bar)
        if chart.groups:
            drawn.append(chart)
    return drawn

// What stands above the lanes: the axis, and a track for each series.

function drawAxis(plot) {
  const { view } = plot;
  plot.fill("rule", 0, Plot.AXIS, plot.width, 1);
  let taken = view.left - 8;
  for (const [position, text] of view.marks(plot.store)) {
    const [x, width] = [view.xOfPosition(position), plot.measure(text)];
    const left = clamp(x - width / 2, view.left + 2, plot.width - width - 2);
    plot.fill("faint", Math.round(x) - 0.5, Plot.AXIS - 4, 1, 4);
    if (left < taken + 8) continue;
    plot.write(text, left, 10, "faint");
    taken = left + width;
  }
}

/** Each pixel shows the highest value within it, so that no peak is lost. */
function drawSeries(plot, series, at) {
  const { view, width } = plot;
  const { ticks, values } = series;
  const [top, bottom] = [0, 1].map((edge) => Plot.AXIS + (at + edge) * Plot.TRACK);
  const columns = new Float64Array(width).fill(NaN);
  let next = countUpTo(ticks, view.tickAt(view.left));
  let [low, high] = [0, 0];
  for (let x = Math.ceil(view.left); x < width; x++) {
    if (view.tickAt(x) > manifest.ticks + 0.5) break;
    let peak = next ? values[next - 1] : -Infinity;
    for (const edge = view.tickAt(x + 1); ticks[next] <= edge; next++) {
      peak = Math.max(peak, values[next]);
    }
    if (!Number.isFinite(peak)) continue;
    columns[x] = peak;
    [low, high] = [Math.min(low, peak), Math.max(high, peak)];
  }
  const y = (value) => bottom - 1 - ((value - low) / (high - low || 1)) * (Plot.TRACK - 22);
  columns.forEach((value, x) => {
    if (Number.isNaN(value)) return;
    plot.fill("series", x, y(value), 1, y(0) - y(value), 0.3);
    plot.fill("series", x, y(value) - 1, 1, 1.5);
  });
  plot.fill("rule", 0, bottom, width, 1);
  const title = `${series.name}: at most ${quantity(high, series.unit)} in view`;
  plot.write(plot.fitted(title, width - view.left - 10), view.left + 6, top + 11, "series");
  return { series, columns, top, bottom };
}

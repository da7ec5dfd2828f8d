// Draws the lanes, and finds what is under the pointer.

const VERB_COLOURS = ["read", "write", "other", "flush"];

class Plot extends Surface {
  static AXIS = 22;
  static STRIP = 18; // for the names of crashes and faults
  static TRACK = 76;
  static LANE = 32;
  static LEGIBLE_LANE = 20;
  static MOST_LEGIBLE = 700;

  constructor(canvas, store, view) {
    super(canvas);
    Object.assign(this, { store, view, bars: [], tracks: [], lines: [] });
  }

  /** Returns the height that all lanes need. `scrolled` pixels of them are above the canvas. */
  draw(layout, scrolled) {
    this.clear();
    Object.assign(this, { layout, scrolled });
    const { view, pen } = this;
    const widest = Math.max(0, ...(layout.names ?? []).map((name) => this.measure(name, 14)));
    view.left = layout.names ? widest + 12 : 0;
    view.right = this.width;
    this.stripTop = Plot.AXIS + this.store.series.length * Plot.TRACK;
    this.top = this.stripTop + Plot.STRIP;
    const flushes = this.collect();

    this.within(view.left, this.top, () => {
      this.drawFlushed();
      this.drawOmitted();
      this.drawFlushes(flushes);
      this.drawBars();
    });
    this.within(0, this.top, () => this.drawLaneNames());
    this.within(view.left, 0, () => {
      this.tracks = this.store.series.map((series, at) => drawSeries(this, series, at));
      drawAxis(this);
      this.drawLines();
    });
    this.within(view.left, this.top, () => this.drawSteps());
    if (!this.bars.length) {
      pen.textAlign = "center";
      this.write("No request here", this.width / 2, (this.top + this.height) / 2, "faint");
    }
    return this.laneTops.at(-1) + scrolled + 4;
  }

  /** Finds the bars in view, but none that others hide, and the pixels of each flush. */
  collect() {
    const { store, view, layout, width } = this;
    const { rows, lanes, until, isStep } = layout;
    const [first, last] = view.ticks;
    const stop = firstWhere(rows.length, (at) => store.start[rows[at]] > last);
    const edges = Float64Array.from({ length: width + 8 }, (_, x) => view.tickAt(x));
    const coveredUntil = new Float64Array(layout.laneCount);
    const flushes = { count: 0, began: new Uint8Array(width), depth: new Int32Array(width + 1) };
    this.bars = [];
    for (let at = 0; at < stop; at++) {
      if (until[at] < first) continue;
      const row = rows[at];
      const lane = lanes[at];
      const isFlush = store.marks[row] & Mark.FLUSHES && !isOpen(store, row);
      const isHidden = until[at] <= coveredUntil[lane] && !isStep[row];
      if (isHidden && !isFlush) continue;
      const left = Math.round(Math.max(view.x(store.start[row]), view.left - 4));
      const right = Math.max(Math.round(Math.min(view.x(until[at]), width + 4)), left + 1);
      if (isFlush) {
        flushes.count++;
        flushes.began[left] = 1;
        flushes.depth[clamp(left, 0, width)]++;
        flushes.depth[clamp(right, 0, width)]--;
      }
      if (isHidden) continue;
      coveredUntil[lane] = edges[right];
      this.bars.push({ row, lane, left, right, step: layout.steps.get(row) });
    }
    this.sizeLanes();
    for (const bar of this.bars) {
      const [top, bottom] = [this.laneTops[bar.lane], this.laneTops[bar.lane + 1]];
      const gap = Math.floor((bottom - top) / 6);
      Object.assign(bar, { top: top + gap, height: bottom - top - 2 * gap, gap });
    }
    return flushes;
  }

  /** Lanes without a bar in view take no room, unless they are processes that all fit. */
  sizeLanes() {
    const { laneCount, names, pinned } = this.layout;
    const room = this.height - this.top - pinned.length * Plot.LANE - 8;
    const isShown = new Uint8Array(laneCount);
    for (const { lane } of this.bars) isShown[lane] = 1;
    if (names && (laneCount - pinned.length) * Plot.LEGIBLE_LANE <= room) isShown.fill(1);
    const count = isShown.subarray(pinned.length).filter(Boolean).length;
    const least = this.bars.length <= Plot.MOST_LEGIBLE || names ? Plot.LEGIBLE_LANE : 1;
    const height = clamp(Math.floor(room / (count || 1)), least, Plot.LANE);
    this.laneTops = [this.top + 4 - this.scrolled];
    isShown.forEach((shown, lane) => {
      this.laneTops.push(this.laneTops[lane] + (lane < pinned.length ? Plot.LANE : shown * height));
    });
  }

  /** Fills the ticks `from` to `to`, across all lanes. */
  span(colour, from, to, alpha) {
    const [left, right] = [from, to].map((tick) => clamp(this.view.x(tick), 0, this.width));
    this.fill(colour, left, this.top, right - left, this.height, alpha);
    return [left, right];
  }

  drawFlushed() {
    const { crashes, flushed } = manifest;
    const [first, last] = this.view.ticks.map((tick) => countUpTo(crashes, tick));
    for (let era = first; era <= last; era++) {
      if (flushed[era]) this.span("flushed", crashes[era - 1] ?? 0, flushed[era]);
    }
  }

  drawOmitted() {
    for (const [first, last] of manifest.omitted) {
      const [left, right] = this.span("panel", first, last);
      for (let x = Math.ceil(left / 6) * 6; x < right; x += 6) {
        this.fill("rule", x, this.top, 1, this.height);
      }
    }
  }

  /** So many flushes that they would bury the lanes are only ticks along the top. */
  drawFlushes({ count, began, depth }) {
    const height = count > this.width / 12 ? 4 : this.height;
    for (let x = 0, open = 0; x < this.width; x++) {
      open += depth[x];
      if (began[x] || open) this.fill("band", x, this.top, 1, height, began[x] ? 0.6 : 0.1);
    }
    for (const { row, left, step } of this.bars) {
      const isFlush = step && this.store.marks[row] & Mark.FLUSHES && !isOpen(this.store, row);
      if (isFlush) this.fill("band", left, this.top, 1, this.height);
    }
  }

  drawBars() {
    const { store } = this;
    const bars = this.bars.filter((bar) => bar.top < this.height && bar.top + bar.height > 0);
    for (const { row, left, right, top, height, gap } of bars) {
      const marks = store.marks[row];
      if (!(marks & (Mark.IN_CUT | Mark.PARTLY_IN_CUT))) continue;
      const rim = Math.min(gap, 4);
      const side = Math.min(rim, Math.floor((right - left) / 8));
      const shaded = (height + 2 * rim) / (marks & Mark.IN_CUT ? 1 : 2);
      if (gap) this.fill("cut", left - side, top - rim, right - left + 2 * side, shaded);
    }
    const isLegible = this.bars.length <= 4 * Plot.MOST_LEGIBLE;
    for (const bar of bars.filter((bar) => !bar.step)) {
      this.drawBar(bar);
      const left = Math.max(bar.left, this.view.left) + 4;
      if (isLegible && bar.height >= 13 && bar.right - left > 30) {
        const text = this.fitted(store.label(bar.row), bar.right - left - 3);
        this.write(text, left, bar.top + bar.height / 2, this.layout.steps.size ? "faint" : "ink");
      }
    }
  }

  drawBar({ row, left, right, top, height, gap, step }) {
    const { store, pen } = this;
    const width = right - left;
    const isThin = !gap && store.marks[row] & Mark.IN_CUT; // too thin for a rim
    const colour = isThin ? "cut" : VERB_COLOURS[store.verb[row]];
    const isDimmed = this.layout.steps.size && !step;
    const isOutlined = isOpen(store, row) && width > 3 && height > 5;
    if (width > 3) this.fill("paper", left, top, width, height);
    this.fill(colour, left, top, width, height, isOutlined ? 0.3 : isDimmed ? 0.55 : 1);
    if (isOutlined && !step) {
      pen.strokeStyle = this.colour("faint");
      pen.setLineDash([3, 3]);
      pen.strokeRect(left + 0.5, top + 0.5, width - 1, height - 1);
      pen.setLineDash([]);
    }
  }

  drawSteps() {
    const { pen, view, layout } = this;
    const bars = this.bars.filter((bar) => bar.step);
    for (const bar of bars) {
      this.drawBar(bar);
      pen.strokeStyle = this.colour(bar.step.role === "order" ? "good" : "bad");
      pen.lineWidth = bar.step.role === "order" ? 1 : 2;
      pen.setLineDash(isOpen(this.store, bar.row) ? [5, 3] : []);
      pen.strokeRect(bar.left, bar.top, bar.right - bar.left, bar.height);
    }
    pen.setLineDash([]);
    this.drawOrder();
    for (const bar of bars) {
      const y = bar.top + bar.height / 2;
      const [left, right] = [Math.max(bar.left, view.left), Math.min(bar.right, this.width)];
      const isPinned = bar.lane < layout.pinned.length;
      if (!isPinned && bar.step.role === "order" && right - left < 24) continue;
      const x = Math.min(left + 3, this.width - 20);
      const after = this.drawBadge(bar.step, x, y) + 4;
      const label = isPinned ? bar.step.label : this.store.label(bar.row);
      const beside = Math.max(right + 6, after);
      if (!isPinned || this.measure(label) <= right - after - 3) {
        this.write(this.fitted(label, right - after - 3), after, y);
        continue;
      }
      // A pinned bar is alone in its lane, so its label may stand wherever there is most room.
      const rooms = [right - after - 3, this.width - beside - 3, x - view.left - 12];
      const room = rooms.find((room) => this.measure(label) <= room) ?? Math.max(...rooms);
      const text = this.fitted(label, room);
      const at = [after, beside, x - 9 - this.measure(text)][rooms.indexOf(room)];
      if (at !== after) this.fill("paper", at - 2, y - 8, this.measure(text) + 4, 16, 0.8);
      this.write(text, at, y);
    }
  }

  /** Joins the steps of an order, each at the earliest moment at which it can take effect. */
  drawOrder() {
    const { pen, layout, view } = this;
    pen.strokeStyle = pen.fillStyle = this.colour("good");
    pen.lineWidth = 1.5;
    const [path, dots, delays] = [new Path2D(), new Path2D(), new Path2D()];
    const { order } = layout;
    const [from, to] = view.ticks.map((t) => firstWhere(order.length, (at) => order[at].tick > t));
    if (to - from > Plot.MOST_LEGIBLE) return;
    for (const { tick, row, lane } of order.slice(Math.max(from - 1, 0), to + 1)) {
      const x = clamp(view.x(tick), -1e5, 1e5);
      const [top, bottom] = this.laneTops.slice(lane, lane + 2);
      const y = bottom - Math.floor((bottom - top) / 6);
      // One of unknown outcome may take effect after its bar ends.
      if (this.store.end[row] < tick) {
        delays.moveTo(Math.max(view.x(this.store.end[row]), 0), y);
        delays.lineTo(x, y);
      }
      path.lineTo(x, y);
      dots.moveTo(x, y);
      dots.arc(x, y, 3, 0, 2 * Math.PI);
    }
    pen.globalAlpha = 0.55;
    pen.stroke(path);
    pen.setLineDash([2, 4]);
    pen.stroke(delays);
    pen.setLineDash([]);
    pen.globalAlpha = 1;
    pen.fill(dots);
  }

  /** Returns its right edge. */
  drawBadge({ role, badge }, left, y) {
    const { pen } = this;
    pen.font = "bold 11px system-ui, sans-serif";
    const width = Math.max(16, this.measure(badge) + 8);
    pen.fillStyle = this.colour(role === "order" ? "good" : "bad");
    pen.beginPath();
    pen.roundRect(left, y - 8, width, 16, 8);
    pen.fill();
    this.write(badge, left + (width - this.measure(badge)) / 2, y, "paper");
    pen.font = FONT;
    return left + width;
  }

  drawLaneNames() {
    this.layout.names?.forEach((name, lane) => {
      const [top, bottom] = this.laneTops.slice(lane, lane + 2);
      if (top < bottom) this.write(visible(name, 14), 6, (top + bottom) / 2, "faint");
    });
    if (this.layout.names) this.fill("rule", this.view.left - 1, this.top, 1, this.height);
    const { pinned, laneCount } = this.layout;
    if (pinned.length && pinned.length < laneCount) {
      this.fill("rule", 0, this.laneTops[pinned.length], this.width, 1);
    }
  }

  /** Crashes and faults, across all lanes. */
  drawLines() {
    const { view, layout, stripTop } = this;
    const [first, last] = view.ticks;
    const ticks = isBlockHistory ? manifest.crashes : manifest.faults.map((fault) => fault.tick);
    this.lines = [];
    for (let at = countUpTo(ticks, first); ticks[at] <= last; at++) {
      const [x, step] = [Math.round(view.x(ticks[at])), layout.stepsByTick.get(ticks[at])];
      const text = isBlockHistory ? "crash" : manifest.faults[at].text;
      if (step || x !== this.lines.at(-1)?.x) this.lines.push({ x, tick: ticks[at], text, step });
    }
    const isCrowded = this.lines.length > this.width / 16;
    const colour = isBlockHistory ? "ink" : "doubt";
    this.lines.forEach(({ x, text, step }, at) => {
      if (step) return;
      if (isCrowded) return this.fill(colour, x, stripTop + 6, 1, Plot.STRIP - 6, 0.6);
      this.fill(colour, x - 1, stripTop + 2, 2, this.height, layout.steps.size ? 0.45 : 1);
      const room = (this.lines[at + 1]?.x ?? this.width) - x - 8;
      if (room > 38) this.write(this.fitted(text, room), x + 5, stripTop + 10, colour);
    });
    for (const { x, text, step } of this.lines.filter((line) => line.step)) {
      this.fill("bad", x - 1.5, stripTop + 2, 3, this.height);
      this.fill("paper", x + 2, stripTop + 1, this.measure(text) + 16, Plot.STRIP - 1);
      this.write(text, this.drawBadge(step, x - 8, stripTop + 10) + 4, stripTop + 10, "bad");
    }
  }

  /** What is at a point: a bar, a line across the lanes, or a series. */
  at(x, y, reach) {
    if (x < this.view.left) return null;
    const track = this.tracks.find(({ top, bottom }) => top <= y && y < bottom);
    if (track) return { track, x };
    const distance = (bar) => Math.max(bar.left - x, x - bar.right, 0);
    const isInLane = (bar) => Math.abs(y - bar.top - bar.height / 2) <= bar.height / 2 + bar.gap;
    const near = this.bars.filter(
      (bar) => y >= this.top && isInLane(bar) && distance(bar) <= reach,
    );
    const bar = near.sort((a, b) => distance(a) - distance(b) || !a.step - !b.step)[0];
    if (bar) return { bar };
    const line = this.lines.find((line) => Math.abs(line.x - x) <= reach + 2);
    return line ? { line } : null;
  }
}

/** Has it no successful answer? */
function isOpen(store, row) {
  return store.end[row] === NEVER || (store.marks[row] & (Mark.FAILED | Mark.UNKNOWN)) !== 0;
}

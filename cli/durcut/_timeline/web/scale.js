// The horizontal axis: from ticks to positions, and from positions to pixels.

/** A rising line through some points. Beyond them it has the slope `outside`. */
class Scale {
  constructor(name, ticks, positions, outside) {
    Object.assign(this, { name, ticks, positions, outside, segment: 0 });
  }

  static ofLines() {
    return new Scale("lines", [0], [0], 1);
  }

  /** Spaces a violation's events evenly, however many lines lie between them. */
  static ofFocus(ticks) {
    return new Scale("violation", ticks, [...ticks.keys()], 1 / 4);
  }

  static ofTime(clock) {
    // Events of one instant are a hair apart, so that the scale has an inverse.
    const hair = clock.at(-1)[1] * 1e-12;
    const positions = clock.map(([, time], at) => time + at * hair);
    const ticks = clock.map(([tick]) => tick);
    return new Scale("time", ticks, positions, positions.at(-1) / manifest.ticks / 100);
  }

  position(tick) {
    const { ticks, positions } = this;
    const last = ticks.length - 1;
    if (tick <= ticks[0]) return positions[0] + (tick - ticks[0]) * this.outside;
    if (tick >= ticks[last]) return positions[last] + (tick - ticks[last]) * this.outside;
    let at = this.segment; // Most calls fall where the last one did.
    if (tick < ticks[at] || tick > ticks[at + 1]) at = this.segment = countUpTo(ticks, tick) - 1;
    const share = (tick - ticks[at]) / (ticks[at + 1] - ticks[at]);
    return positions[at] + share * (positions[at + 1] - positions[at]);
  }

  tick(position) {
    this.inverse ??= new Scale(this.name, this.positions, this.ticks, 1 / this.outside);
    return this.inverse.position(position);
  }
}

/** The positions `from` to `to` of a scale, across the pixels `left` to `right`. */
class View {
  scale = Scale.ofLines();
  from = 0;
  to = 1;
  left = 0;
  right = 1;

  x(tick) {
    return this.xOfPosition(this.scale.position(tick));
  }

  xOfPosition(position) {
    return this.left + ((position - this.from) / (this.to - this.from)) * (this.right - this.left);
  }

  positionAt(x) {
    return this.from + ((x - this.left) / (this.right - this.left)) * (this.to - this.from);
  }

  tickAt(x) {
    return this.scale.tick(this.positionAt(x));
  }

  get ticks() {
    return [this.scale.tick(this.from), this.scale.tick(this.to)];
  }

  /** Shows these ticks, with a share of their width on either side. */
  show(first, last, margin = 0) {
    const [from, to] = [this.scale.position(first), this.scale.position(last)];
    this.place(from - margin * (to - from), to + margin * (to - from));
  }

  /** Keeps within the history, and a little beyond. */
  place(from, to) {
    const [start, end] = [this.scale.position(0), this.scale.position(manifest.ticks + 1)];
    const width = Math.min(to - from, (end - start) * 1.04);
    const slack = width * 0.02;
    this.from = clamp(from, start - slack, end + slack - width);
    this.to = this.from + width;
  }

  zoom(factor, x = (this.left + this.right) / 2) {
    const [first, last] = this.ticks;
    if (factor > 1 && last - first < 2) return;
    const pivot = this.positionAt(x);
    this.place(pivot - (pivot - this.from) / factor, pivot + (this.to - pivot) / factor);
  }

  pan(pixels) {
    const shift = (pixels / (this.right - this.left)) * (this.to - this.from);
    this.place(this.from + shift, this.to + shift);
  }

  rescale(scale) {
    const ticks = this.ticks;
    this.scale = scale;
    this.show(...ticks);
  }

  /** Where to write on the axis, as positions with their text. */
  marks(store) {
    const { scale } = this;
    const room = Math.max(2, (this.right - this.left) / 95);
    if (scale.name === "time") {
      const step = roundStep((this.to - this.from) / room);
      return multiples(step, Math.max(this.from, 0), this.to).map((t) => [t, duration(t, step)]);
    }
    const [first, last] = this.ticks;
    let ticks = scale.ticks.filter((tick) => first <= tick && tick <= last);
    if (scale.name === "lines" || ticks.length < 2) {
      const step = roundStep((last - first) / room / (last < 1000 ? 2 : 1));
      ticks = multiples(step, Math.max(first, 1), Math.min(last, manifest.ticks));
    }
    return ticks.map((tick) => [scale.position(tick), String(store.lineOf(tick))]);
  }
}

/** The least of 1, 2, 5, 10, 20 and so on that is no less than `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return [1, 2, 5, 10].map((digit) => digit * power).find((step) => step >= least);
}

function multiples(step, from, to) {
  const first = Math.ceil(from / step);
  const length = Math.max(0, Math.floor(to / step) - first + 1);
  return Array.from({ length }, (_, at) => (first + at) * step);
}

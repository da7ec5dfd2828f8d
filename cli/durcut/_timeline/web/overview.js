// A strip with the whole history: its crashes, its violations, and the part in view.

class Overview extends Surface {
  constructor(canvas, view) {
    super(canvas);
    this.view = view;
  }

  /** All of the plot's scale, unless that would shrink whatever lies within a violation. */
  whole() {
    const whole = new View();
    if (this.view.scale.name === "time") whole.scale = this.view.scale;
    whole.right = this.canvas.clientWidth;
    whole.show(0, manifest.ticks + 1);
    return whole;
  }

  draw(current) {
    this.clear();
    const { pen, width, height } = this;
    const whole = this.whole();
    const x = (tick) => clamp(whole.x(tick), 0, width);
    const pixels = (ticks) => new Set(ticks.map((tick) => Math.floor(x(tick))));
    pen.fillStyle = this.colour("panel");
    pen.fillRect(0, 0, width, height);

    const [left, right] = this.view.ticks.map(x);
    pen.fillStyle = pen.strokeStyle = this.colour("series");
    pen.strokeRect(Math.min(left, width - 4) + 0.5, 0.5, Math.max(right - left - 1, 3), height - 1);
    pen.globalAlpha = 0.15;
    pen.fillRect(left, 0, right - left, height);

    pen.globalAlpha = 0.5;
    pen.fillStyle = this.colour(isBlockHistory ? "ink" : "doubt");
    const faults = manifest.faults.map((fault) => fault.tick);
    for (const at of pixels(manifest.crashes.concat(faults))) pen.fillRect(at, height - 8, 1, 8);

    pen.fillStyle = this.colour("bad");
    for (const finding of manifest.findings) {
      pen.globalAlpha = finding === current ? 1 : 0.45;
      const at = clamp(x(finding.focus.at(-1)), 4, width - 4);
      pen.beginPath();
      pen.arc(at, 9, finding === current ? 4.5 : 3, 0, 2 * Math.PI);
      pen.fill();
    }
  }
}

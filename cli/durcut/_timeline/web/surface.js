// A canvas that is measured in CSS pixels, and painted in the style sheet's colours.

const FONT = "12px system-ui, sans-serif";

class Surface {
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
  }

  /** Also fits it to its box, and to the present colour scheme. */
  clear() {
    const { canvas, pen } = this;
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = FONT;
    pen.textBaseline = "middle";
    this.colours = {};
  }

  colour(name) {
    return (this.colours[name] ??= getComputedStyle(this.canvas).getPropertyValue(`--${name}`));
  }

  within(left, top, paint) {
    this.pen.save();
    this.pen.beginPath();
    this.pen.rect(left, top, this.width - left, this.height - top);
    this.pen.clip();
    paint();
    this.pen.restore();
  }

  fill(colour, left, top, width, height, alpha = 1) {
    this.pen.globalAlpha = alpha;
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillRect(left, top, width, height);
    this.pen.globalAlpha = 1;
  }

  write(text, x, y, colour = "ink") {
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillText(text, x, y + 0.5);
  }

  measure(text, longest) {
    return this.pen.measureText(visible(text, longest)).width;
  }

  /** As much of the text as fits. */
  fitted(text, room) {
    const whole = visible(text, 200);
    if (this.measure(whole) <= room) return whole;
    const letters = [...whole];
    const cut = (length) => `${letters.slice(0, length).join("")}…`;
    const length = firstWhere(letters.length, (length) => this.measure(cut(length)) > room) - 1;
    // The start of a number would pass for another number.
    return length < 3 ? "" : cut(length).replace(/ [\d–]*…$/, "…");
  }
}

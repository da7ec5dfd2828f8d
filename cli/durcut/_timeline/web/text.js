// Text, and the elements that hold it. Nothing on this page is ever parsed as HTML.

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const grouping = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const number = (value) => grouping.format(value);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Spells out characters that would be invisible, or would reorder their neighbours. */
function visible(text, longest = 2000) {
  const shown = text.length > longest ? `${text.slice(0, longest)}…` : text;
  return shown.replace(/[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu, (character) =>
    character === "\t" ? " " : `\\u{${character.codePointAt(0).toString(16)}}`,
  );
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.map((child) => (typeof child === "string" ? visible(child) : child)));
  return made;
}

/** With enough digits to tell apart times that are `step` nanoseconds apart. */
function duration(nanoseconds, step = nanoseconds / 100) {
  const power = clamp(Math.floor(Math.log10(Math.max(nanoseconds, step, 1)) / 3), 0, 3);
  const digits = clamp(3 * power - Math.floor(Math.log10(step || 1)), 0, 3 * power);
  return `${(nanoseconds / 1000 ** power).toFixed(digits)} ${["ns", "µs", "ms", "s"][power]}`;
}

function quantity(value, unit) {
  if (unit !== "bytes") return `${number(value)} ${unit}`.trim();
  const power = clamp(Math.floor(Math.log2(Math.abs(value) || 1) / 10), 0, 6);
  return `${number(value / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power]}`;
}

/** The first position in 0..length at which `holds` is true. It must stay true from there on. */
function firstWhere(length, holds) {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (holds(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

const countUpTo = (sorted, value) => firstWhere(sorted.length, (at) => sorted[at] > value);

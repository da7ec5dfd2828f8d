// The history. Its parts follow this script in the file, and are unpacked as they are needed.

const manifest = JSON.parse(byId("manifest").textContent);
const isBlockHistory = manifest.keys === null;

const NEVER = 2 ** 32 - 1;
const Verb = { READ: 0, WRITE: 1, OTHER: 2, FLUSH: 3 };
const Mark = { FLUSHES: 1, FAILED: 2, IN_CUT: 4, PARTLY_IN_CUT: 8, UNKNOWN: 16 };

class CutShort extends Error {}

async function unpack(name) {
  let holder;
  // Until something follows it, the browser may have read only some of the element.
  while (!(holder = byId(`part-${name}`))?.nextSibling) {
    if (document.readyState !== "loading") throw new CutShort("this file is cut short");
    await new Promise((resolve) => setTimeout(resolve, 15));
  }
  const packed = new ReadableStream({
    start(stream) {
      stream.enqueue(fromBase64(holder.textContent));
      stream.close();
    },
  });
  return new Response(packed.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

function fromBase64(text) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(text);
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}

class Store {
  static MOST_TEXTS = 16;

  constructor(onText, onError) {
    this.onText = onText;
    this.onError = onError;
    this.count = 0;
    this.parts = manifest.requests.map((part, number) => {
      this.count += part.count;
      return { ...part, number, offset: this.count - part.count, loaded: false };
    });
    // A block number is two words, the low one first.
    this.first = new Uint32Array(2 * this.count);
    this.last = new Uint32Array(2 * this.count);
    this.start = new Uint32Array(this.count);
    this.end = new Uint32Array(this.count);
    this.process = new Uint32Array(isBlockHistory ? 0 : this.count);
    this.rank = new Uint32Array(isBlockHistory ? 0 : this.count);
    this.verb = new Uint8Array(this.count);
    this.marks = new Uint8Array(this.count);
    this.series = [];
    this.lines = null;
    this.texts = new Map();
  }

  /** Loads what the first picture needs. */
  async open() {
    await Promise.all(this.parts.filter((part) => part.opens).map((part) => this.load(part)));
    if (manifest.hasLines) this.lines = new Uint32Array(await unpack("lines"));
    for (const [number, series] of manifest.series.entries()) {
      const points = await unpack(`series-${number}`);
      const count = points.byteLength / 12;
      const values = new Float64Array(points, 0, count);
      this.series.push({ ...series, values, ticks: new Uint32Array(points, 8 * count) });
    }
  }

  async loadRest() {
    const rest = this.parts.filter((part) => !part.loaded);
    while (rest.length) await Promise.all(rest.splice(0, 32).map((part) => this.load(part)));
  }

  async load(part) {
    const packed = await unpack(`requests-${part.number}`);
    let at = 0;
    for (const name of ["first", "last", "start", "end", "process", "rank", "verb", "marks"]) {
      const column = this[name];
      const words = column.length / this.count;
      const values = new column.constructor(packed, at, words * part.count);
      column.set(values, words * part.offset);
      at += values.byteLength;
    }
    part.loaded = true;
  }

  /** The row of the request that is invoked at this tick, or -1. */
  rowAt(tick) {
    const part = this.parts[firstWhere(this.parts.length, (at) => this.parts[at].last >= tick)];
    if (!part?.loaded) return -1;
    const row = part.offset + firstWhere(part.count, (at) => this.start[part.offset + at] >= tick);
    return this.start[row] === tick ? row : -1;
  }

  /** The crash that ends the era of this tick, if any. */
  crashAfter(tick) {
    return manifest.crashes[countUpTo(manifest.crashes, tick)];
  }

  /** Where a request's bar ends. One without an answer lasts as long as its era. */
  until(row) {
    const end = this.end[row];
    return end === NEVER ? (this.crashAfter(this.start[row]) ?? manifest.ticks + 0.5) : end;
  }

  /** The median ticks from invocation to response, among the first that are loaded. */
  typicalLength() {
    const part = this.parts.find((part) => part.loaded);
    if (!part) return 1;
    const rows = Array.from({ length: part.count }, (_, at) => part.offset + at);
    return Float64Array.from(rows, (row) => this.until(row) - this.start[row]).sort()[
      part.count >> 1
    ];
  }

  lineOf(tick) {
    return this.lines ? this.lines[clamp(tick, 1, this.lines.length) - 1] : tick;
  }

  tickOf(line) {
    return this.lines ? countUpTo(this.lines, line - 1) + 1 : line;
  }

  label(row) {
    const part = this.parts[firstWhere(this.parts.length, (at) => this.parts[at].offset > row) - 1];
    return this.text(`labels-${part.number}`)?.[row - part.offset] ?? "";
  }

  source(tick) {
    const { source } = manifest;
    const number = firstWhere(source.length, (at) => source[at].last >= tick);
    if (!(source[number]?.first <= tick)) return "(not in this page)";
    return this.text(`source-${number}`)?.[tick - source[number].first]?.trim() ?? "…";
  }

  /** The lines of a part, or null until `onText` says that they have come. */
  text(name) {
    const lines = this.texts.get(name);
    this.texts.delete(name); // The map is in order of use.
    this.texts.set(name, lines ?? null);
    if (lines !== undefined) return lines;
    unpack(name)
      .then((bytes) => new TextDecoder().decode(bytes).split("\n"), this.onError)
      .then((lines) => {
        this.texts.set(name, lines ?? []);
        this.onText();
      });
    // Each drawing asks for at most one part for each part of the requests.
    if (this.texts.size > Store.MOST_TEXTS + this.parts.length) {
      this.texts.delete(this.texts.keys().next().value);
    }
    return null;
  }
}

// Which requests are shown, and in which lanes.

/** A test of a row, or null for all rows. Throws what is wrong with the text. */
function parseFilter(text, store) {
  if (!text.trim()) return null;
  return isBlockHistory ? blockFilter(text, store) : keyFilter(text.trim(), store);
}

function blockFilter(text, { first, last, verb }) {
  const words = text.replace(/\s*(-|–|\.\.)\s*/g, "-").split(/[\s,]+/);
  const ranges = words.filter(Boolean).map((word) => {
    const match = /^(\d+|0x[\da-f]+)(?:-(\d+|0x[\da-f]+))?$/i.exec(word);
    const [low, high] = match ? [BigInt(match[1]), BigInt(match[2] ?? match[1])] : [1, 0];
    if (low > high) throw new Error("give blocks such as 8, 16-23");
    return [low, high].map((block) => [Number(block >> 32n), Number(block & 0xffffffffn)]);
  });
  const compare = (column, row, block) =>
    column[2 * row + 1] - block[0] || column[2 * row] - block[1];
  return (row) => {
    if (verb[row] === Verb.FLUSH) return false;
    for (const range of ranges) {
      if (compare(first, row, range[1]) <= 0 && compare(last, row, range[0]) >= 0) return true;
    }
    return false;
  };
}

function keyFilter(text, { first, last }) {
  let key = manifest.keys.indexOf(text);
  if (key < 0) key = manifest.keys.indexOf(`"${text}"`);
  if (key < 0) key = manifest.keys.indexOf(`:${text}`);
  if (key < 0) throw new Error("no operation has this key");
  return (row) => first[2 * row] <= key && key <= last[2 * row];
}

/** A finding's steps by their ticks, each with the badge that it has in the list. */
function stepsByTick(finding) {
  const steps = new Map();
  for (const list of finding?.lists ?? []) {
    list.steps.forEach((step, at) => {
      if (!steps.has(step.tick)) {
        steps.set(step.tick, { ...step, role: list.role, badge: badge(list, at) });
      }
    });
  }
  return steps;
}

function badge(list, at) {
  if (list.role !== "rejected") return String(list.skipped + at + 1);
  return String.fromCharCode(65 + (at % 26)) + (at < 26 ? "" : Math.floor(at / 26));
}

class Layout {
  static MOST_PINNED = 24;
  static MOST_PROCESSES = 64;

  /** Steps with a label are pinned: each has one of the first lanes to itself. */
  constructor(store, filter, finding) {
    this.stepsByTick = stepsByTick(finding);
    this.steps = new Map(); // by row
    for (const [tick, step] of this.stepsByTick) {
      if (store.rowAt(tick) >= 0) this.steps.set(store.rowAt(tick), step);
    }
    const labelled = [...this.steps.keys()].filter((row) => this.steps.get(row).label);
    this.pinned = labelled.slice(0, Layout.MOST_PINNED);

    this.isStep = new Uint8Array(store.count);
    for (const row of this.steps.keys()) this.isStep[row] = 1;
    const rows = new Uint32Array(store.count);
    let count = 0;
    for (const part of store.parts.filter((part) => part.loaded)) {
      for (let row = part.offset; row < part.offset + part.count; row++) {
        // A flush covers every block, so no filter hides it.
        const stays = !filter || this.isStep[row] || store.marks[row] & Mark.FLUSHES;
        if (stays || filter(row)) rows[count++] = row;
      }
    }
    this.rows = rows.subarray(0, count);
    this.until = new Float64Array(count);
    for (let at = 0; at < count; at++) this.until[at] = store.until(rows[at]);
    for (const row of this.pinned.filter((row) => store.marks[row] & Mark.UNKNOWN)) {
      this.until[countUpTo(this.rows, row) - 1] = manifest.ticks + 0.5; // It is still a candidate.
    }
    this.lanes = new Uint32Array(count);
    this.names = null;
    if (isBlockHistory || !this.byProcess(store)) this.pack(store, filter);
    this.order = this.placeOrder(store, finding ? this.longestOrder() : this.foundOrder(store));
  }

  laneOf(row) {
    return this.lanes[countUpTo(this.rows, row) - 1];
  }

  longestOrder() {
    return [...this.steps.keys()].filter((row) => this.steps.get(row).role === "order");
  }

  /** Each key has an order of its own, so there is one to draw only if one key is shown. */
  foundOrder({ first, rank }) {
    const key = first[2 * this.rows[0]];
    if (isBlockHistory || this.rows.some((row) => first[2 * row] !== key)) return [];
    return this.rows.filter((row) => rank[row] !== NEVER).sort((a, b) => rank[a] - rank[b]);
  }

  /** A step takes effect after its own invocation, and after the step before it. */
  placeOrder({ start }, order) {
    const runs = [];
    for (const row of order) {
      if (!(start[row] <= runs.at(-1)?.tick)) runs.push({ tick: start[row], rows: [] });
      runs.at(-1).rows.push(row);
    }
    return runs.flatMap(({ tick, rows }) =>
      rows.map((row, at) => ({
        tick: tick + (at + 1) / (rows.length + 1),
        row,
        lane: this.laneOf(row),
      })),
    );
  }

  isPinned(row) {
    return this.isStep[row] && this.pinned.includes(row);
  }

  byProcess({ process }) {
    const { pinned } = this;
    const used = new Uint8Array(manifest.processes.length);
    for (const row of this.rows) if (!this.isPinned(row)) used[process[row]] = 1;
    const processes = [...used.keys()].filter((at) => used[at]);
    if (processes.length > Layout.MOST_PROCESSES) return false;
    const laneOfProcess = new Map(processes.map((process, at) => [process, pinned.length + at]));
    this.rows.forEach((row, at) => {
      this.lanes[at] = this.isPinned(row) ? pinned.indexOf(row) : laneOfProcess.get(process[row]);
    });
    const owners = [...pinned.map((row) => process[row]), ...processes];
    this.names = owners.map((at) => manifest.processes[at]);
    this.laneCount = owners.length;
    return true;
  }

  /**
   * Each request takes the first lane that is free, which a tree of minima finds. Flushes that a
   * filter lets by share one lane, or they would bury what was asked for.
   */
  pack({ start, marks }, filter) {
    const isBystander = (row) => filter && marks[row] & Mark.FLUSHES && !filter(row);
    const sharesLane = filter && this.rows.some((row) => isBystander(row) && !this.isPinned(row));
    const firstPacked = this.pinned.length + (sharesLane ? 1 : 0);
    let leaves = 1;
    let freeFrom = new Float64Array(2);
    this.laneCount = firstPacked;
    for (let at = 0; at < this.rows.length; at++) {
      const row = this.rows[at];
      if (this.isPinned(row) || isBystander(row)) {
        this.lanes[at] = this.isPinned(row) ? this.pinned.indexOf(row) : this.pinned.length;
        continue;
      }
      if (freeFrom[1] >= start[row]) {
        const grown = new Float64Array(4 * leaves);
        for (let level = 1; level <= leaves; level *= 2) {
          grown.set(freeFrom.subarray(level, 2 * level), 2 * level);
        }
        [freeFrom, leaves] = [grown, 2 * leaves];
      }
      let node = 1;
      while (node < leaves) node = 2 * node + (freeFrom[2 * node] < start[row] ? 0 : 1);
      this.lanes[at] = firstPacked + node - leaves;
      this.laneCount = Math.max(this.laneCount, this.lanes[at] + 1);
      freeFrom[node] = this.until[at];
      while ((node >>= 1)) freeFrom[node] = Math.min(freeFrom[2 * node], freeFrom[2 * node + 1]);
    }
  }
}

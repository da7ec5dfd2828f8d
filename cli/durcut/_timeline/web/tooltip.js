// What the pointer is on, with its source lines.

function showTooltip(found, store, view, pointer) {
  const tooltip = byId("tooltip");
  const content = found && describe(found, store, view);
  tooltip.hidden = !content;
  if (!content) return;
  tooltip.replaceChildren(...content);
  tooltip.style.left = tooltip.style.top = "0"; // to measure it unsqueezed
  const { width, height } = tooltip.getBoundingClientRect();
  const fitsBelow = pointer.y + 18 + height < innerHeight;
  const room = document.documentElement.clientWidth - width - 8;
  tooltip.style.left = `${clamp(pointer.x + 12, 8, room)}px`;
  tooltip.style.top = `${fitsBelow ? pointer.y + 18 : Math.max(8, pointer.y - height - 14)}px`;
}

function describe({ bar, line, track, x }, store, view) {
  const source = (tick) => [
    element("small", "", `line ${store.lineOf(tick)}`),
    element("code", "", visible(store.source(tick), 500)),
  ];
  if (line) return [element("b", "", line.text), ...source(line.tick)];
  if (track) {
    const value = track.columns[Math.floor(x)];
    if (Number.isNaN(value)) return null;
    const tick = clamp(Math.floor(view.tickAt(x)), 1, manifest.ticks);
    const time = view.scale.name === "time" ? `, ${duration(Math.max(view.positionAt(x), 0))}` : "";
    return [
      element("b", "", `${track.series.name}: ${quantity(value, track.series.unit)}`),
      element("small", "", `line ${store.lineOf(tick)}${time}`),
    ];
  }
  const { row, step } = bar;
  const facts = [stepFact(step), outcomeFact(store, row), cutFact(store, row)].filter(Boolean);
  return [
    element("b", "", store.label(row)),
    ...facts.map((fact) => element("div", "", fact)),
    ...source(store.start[row]),
    ...(store.end[row] === NEVER ? [] : source(store.end[row])),
  ];
}

function stepFact(step) {
  if (step?.role === "witness") return `Step ${step.badge} of the witness: ${step.text}`;
  if (step?.role === "order") return `Step ${step.badge} of the order: ${step.note}`;
  return step && `As the next step: ${step.note}`;
}

function outcomeFact(store, row) {
  const marks = store.marks[row];
  if (!isOpen(store, row)) return null;
  if (!isBlockHistory) {
    if (marks & Mark.FAILED) return "Failed: it did not happen.";
    return "Its outcome is unknown: it may take effect at any later time, or never.";
  }
  const outcome = marks & Mark.FAILED ? "Failed" : "Never answered";
  if (store.verb[row] === Verb.READ) return `${outcome}: it says nothing.`;
  if (store.verb[row] === Verb.FLUSH) return `${outcome}: it promises nothing.`;
  return `${outcome}: it may take effect at any time before the next crash, or never.`;
}

function cutFact(store, row) {
  const marks = store.marks[row];
  const crash = store.crashAfter(store.start[row]);
  const when = crash ? `the crash on line ${crash}` : "a crash after the last line";
  if (marks & Mark.IN_CUT) return `In the durable cut of ${when}.`;
  if (marks & Mark.PARTLY_IN_CUT) return `On some of its blocks, in the durable cut of ${when}.`;
  const changes = store.verb[row] === Verb.WRITE || store.verb[row] === Verb.OTHER;
  return isBlockHistory && changes ? `Nothing requires it to survive ${when}.` : null;
}

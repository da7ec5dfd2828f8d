// The words around the plot.

function fillPage() {
  document.title = visible(`${manifest.file}: ${manifest.verdict ?? "timeline"}`);
  byId("file").textContent = visible(manifest.file);
  byId("model").textContent = manifest.model ? visible(`under ${manifest.model}`) : "";
  byId("verdict").textContent = byId("verdict").className = manifest.verdict ?? "";
  byId("verdict").hidden = !manifest.verdict;
  byId("notes").append(...manifest.notes.map((note) => element("li", "", note)));

  const { findings } = manifest;
  document.querySelector("main").classList.toggle("plain", !findings.length);
  byId("finding").hidden = byId("back").hidden = !findings.length;
  byId("previous").disabled = byId("next").disabled = findings.length < 2;
  findings.forEach(({ title }, at) => {
    byId("findings").add(new Option(visible(`${at + 1}/${findings.length} ${title}`)));
  });

  const scales = { lines: true, time: manifest.clock.length, violation: findings.length };
  for (const name in scales) if (scales[name]) byId("scale").add(new Option(name));
  byId("scale").parentElement.hidden = byId("scale").length < 2;
  byId("filter-name").textContent = isBlockHistory ? "Block" : "Key";
  byId("filter").placeholder = isBlockHistory ? "8, 16-23" : "any";
  byId("filter").parentElement.hidden = !isBlockHistory && manifest.keys.length < 2;
  fillLegend();
}

function fillLegend() {
  const violates = manifest.findings.length > 0;
  const ofBlocks = [
    ["read", "read"],
    ["write", "write"],
    ["discard", "other"],
    ["flush", "flush"],
    ["failed or unanswered", "paper", "open"],
    ["durable cut", "cut"],
    ["before the last flush", "flushed"],
    ["crash", "ink", "upright"],
    violates && ["witness", "bad", "outlined"],
  ];
  const general = [
    ["read", "read"],
    ["write", "write"],
    ["other", "other"],
    ["failed or unknown", "paper", "open"],
    manifest.faults.length > 0 && ["fault", "doubt", "upright"],
    violates && ["longest order", "good", "outlined"],
    manifest.verdict === "consistent" && ["an order that works, for one key", "good", "upright"],
    violates && ["fails as the next step", "bad", "outlined"],
  ];
  for (const [text, colour, shape] of (isBlockHistory ? ofBlocks : general).filter(Boolean)) {
    const item = element("li", shape, text);
    item.style.setProperty("--swatch", `var(--${colour})`);
    byId("legend").append(item);
  }
}

function showFinding(finding, store, goTo) {
  byId("findings").selectedIndex = manifest.findings.indexOf(finding);
  byId("summary").textContent = visible(finding.summary);
  byId("hint").textContent = visible(finding.hint);
  byId("hint").hidden = !finding.hint;
  byId("lists").replaceChildren(...finding.lists.map((list) => stepList(list, store, goTo)));
}

function stepList(list, store, goTo) {
  const LAST_OF_ORDER = 5;
  const items = list.steps.map((step, at) => {
    const details = [`line ${store.lineOf(step.tick)}`, step.note].filter(Boolean);
    const words = element("span", "", step.text, element("small", "", details.join(": ")));
    const button = element("button", "step", element("span", "badge", badge(list, at)), words);
    button.addEventListener("click", () => goTo(step.tick));
    return element("li", "", button);
  });
  const section = element("section", list.role, element("h2", "", list.heading));
  const folded = list.role === "order" ? items.slice(0, -LAST_OF_ORDER) : [];
  if (folded.length > 1) {
    const unfold = element("button", "unfold", `Show ${counted(folded.length, "earlier step")}`);
    const fold = (isFolded) => folded.forEach((item) => (item.hidden = isFolded));
    fold(true);
    unfold.addEventListener("click", () => {
      fold(false);
      unfold.remove();
    });
    section.append(unfold);
  }
  const ordered = element("ol");
  for (const item of items) ordered.append(item);
  section.append(ordered);
  return section;
}

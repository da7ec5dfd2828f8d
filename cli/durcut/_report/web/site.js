// Every page reads without this script. It adds stepping and filtering.
"use strict";

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** Each lane's state after `count` steps, as a map from the names of its parts. */
function stateAfter(data, count) {
  const state = new Map([...data.lanes, ""].map((lane) => [lane, new Map()]));
  for (const [lane, name, value] of [data.start, ...data.changes.slice(0, count)].flat()) {
    if (value === null) state.get(lane).delete(name);
    else state.get(lane).set(name, value);
  }
  return state;
}

const show = (value) => (Array.isArray(value) ? `{${value.join(", ")}}` : value);

function describe(name, old, now) {
  const row = (...parts) => element("div", "change", element("b", "", name), " ", ...parts);
  if (Array.isArray(old) && Array.isArray(now)) {
    const moved = (verb, tag, these, those) =>
      these.filter((each) => !those.includes(each)).flatMap((each) => [verb, element(tag, "", each), " "]);
    return row(...moved("gains ", "ins", now, old), ...moved("loses ", "del", old, now));
  }
  const parts = [];
  if (old !== undefined) parts.push(element("del", "", show(old)));
  if (old !== undefined && now !== undefined) parts.push(" → ");
  if (now !== undefined) parts.push(element("ins", "", show(now)));
  return row(...parts);
}

/** A card for each lane. The spec's own bookkeeping shows only with all of the state, or alone. */
function cards(data, step, wantsAll) {
  const [before, after] = [stateAfter(data, Math.max(step - 1, 0)), stateAfter(data, step)];
  const made = [];
  for (const [lane, parts] of after) {
    const changed = (data.changes[step - 1] ?? []).filter((each) => each[0] === lane).map((each) => each[1]);
    const rows = changed
      .map((name) => [name, before.get(lane).get(name), parts.get(name)])
      .filter(([, old, now]) => old !== "[]" || now !== undefined) // its new entries have rows
      .map((change) => describe(...change));
    for (const [name, value] of wantsAll ? parts : []) {
      if (!changed.includes(name)) rows.push(element("div", "same", element("b", "", name), " ", show(value)));
    }
    if (rows.length && (lane || wantsAll || !made.length)) {
      made.push(element("section", "node", element("h4", "", lane || "network and bookkeeping"), ...rows));
    }
  }
  return made.length ? made : [element("p", "faint", "Nothing changes.")];
}

function makeStepper(stepper) {
  const find = (selector) => stepper.querySelector(selector);
  const [panel, slider, all] = [find(".panel"), find("[type=range]"), find("[type=checkbox]")];
  const data = all && JSON.parse(find("script").textContent);
  const sentences = [...stepper.querySelectorAll("li")].map((item) => item.textContent);
  const [back, forth] = stepper.querySelectorAll("button");

  function go(wanted, follows = true) {
    slider.value = wanted;
    const step = slider.valueAsNumber;
    for (const each of stepper.querySelectorAll("[data-step]")) {
      each.classList.toggle("now", +each.dataset.step === step);
      each.classList.toggle("later", +each.dataset.step > step);
    }
    find("output").value = `${step} of ${slider.max}`;
    find(".sentence").textContent = sentences[step - 1] ?? "At the start.";
    back.setAttribute("aria-disabled", step <= slider.min);
    forth.setAttribute("aria-disabled", step >= slider.max);
    if (data) find(".nodes").replaceChildren(...cards(data, step, all.checked || !step));
    if (follows) keepInSight(find("svg .now > rect") ?? find("svg .now"));
  }

  function keepInSight(mark) {
    if (!mark) return;
    const picture = find(".picture");
    const box = mark.getBoundingClientRect();
    picture?.scrollBy(box.left + box.width / 2 - picture.getBoundingClientRect().left - picture.clientWidth / 2, 0);
    const [top, bottom] = [70, innerHeight - panel.offsetHeight - 12];
    if (box.bottom > bottom) scrollBy(0, box.bottom - bottom);
    else if (box.top < top) scrollBy(0, box.top - top);
  }

  stepper.addEventListener("click", ({ target }) => {
    const { move, step } = target.closest("[data-move], [data-step]")?.dataset ?? {};
    if (move) go(slider.valueAsNumber + +move);
    if (step) go(step);
  });
  stepper.addEventListener("input", () => go(slider.valueAsNumber));
  stepper.addEventListener("keydown", (event) => {
    const at = slider.valueAsNumber;
    const wanted = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 1, End: slider.max }[event.key];
    if (wanted === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    go(wanted);
  });
  panel.hidden = false;
  stepper.classList.add("live");
  go(1, false);
}

function makeFilter(filter) {
  const input = filter.querySelector("input");
  const sections = [...document.querySelectorAll(".filtered")];
  const items = sections.flatMap((section) => [...section.querySelectorAll("li")]);
  const texts = items.map((item) => item.textContent.toLowerCase());

  function apply() {
    const wanted = input.value.trim().toLowerCase();
    // A phrase such as "not run" means itself, and not each of its words.
    const words = texts.some((text) => text.includes(wanted)) ? [wanted] : wanted.split(/\s+/);
    items.forEach((item, n) => (item.hidden = !words.every((word) => texts[n].includes(word))));
    for (const section of sections) section.hidden = !section.querySelector("li:not([hidden])");
    const count = items.filter((item) => !item.hidden).length;
    filter.querySelector("span").textContent = `${count} of ${items.length}`;
  }

  input.value = [...new URLSearchParams(location.search).keys()].join(" ");
  input.addEventListener("input", apply);
  filter.hidden = false;
  apply();
}

document.querySelectorAll(".stepper").forEach(makeStepper);
document.querySelectorAll(".filter").forEach(makeFilter);

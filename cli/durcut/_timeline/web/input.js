// Mouse, touch and keys.

function listen(app) {
  const on = (target, type, handle, options) => {
    const handleAndDraw = (event) => {
      handle(event);
      app.redraw();
    };
    (typeof target === "string" ? byId(target) : target).addEventListener(
      type,
      handleAndDraw,
      options,
    );
  };
  listenToControls(app, on);
  listenToPointers(app, on);
  on("scroller", "scroll", () => {});
  on(matchMedia("(prefers-color-scheme: dark)"), "change", () => {});
  on(window, "hashchange", () => app.openFromAddress());
  new ResizeObserver(() => app.redraw()).observe(byId("scroller"));
}

function listenToControls(app, on) {
  const { view } = app;
  const buttons = {
    previous: () => app.jump(-1),
    next: () => app.jump(1),
    back: () => app.jump(0),
    in: () => view.zoom(2),
    out: () => view.zoom(1 / 2),
    whole: () => app.showWhole(),
  };
  for (const id in buttons) on(id, "click", buttons[id]);
  const keys = {
    p: buttons.previous,
    n: buttons.next,
    v: buttons.back,
    "+": buttons.in,
    "=": buttons.in,
    "-": buttons.out,
    0: buttons.whole,
    ArrowLeft: () => view.pan(-view.right / 5),
    ArrowRight: () => view.pan(view.right / 5),
  };
  on(document, "keydown", (event) => {
    const isForOthers = event.ctrlKey || event.metaKey || event.altKey;
    if (!isForOthers && !event.target.matches("input, select")) keys[event.key]?.();
  });
  on("findings", "change", (event) => app.select(event.target.selectedIndex));
  on("scale", "change", (event) => app.setScale(event.target.value));
  on("filter", "input", (event) => app.setFilter(event.target.value));
  on("line", "change", ({ target }) => {
    const line = Number(target.value.replace(/[\s,]/g, ""));
    const isValid = Number.isInteger(line) && 1 <= line && line <= app.store.lineOf(manifest.ticks);
    target.setAttribute("aria-invalid", target.value !== "" && !isValid);
    if (isValid) app.goTo(app.store.tickOf(line));
  });
  for (const type of ["pointerdown", "pointermove"]) {
    on("overview", type, (event) => {
      if (event.buttons) app.centre(app.overview.whole().tickAt(event.offsetX));
    });
  }
}

function listenToPointers(app, on) {
  const { view } = app;
  const canvas = byId("plot");
  const held = new Map(); // where each finger or button is
  let travelled = 0;
  const across = (event) => event.clientX - canvas.getBoundingClientRect().left;
  const point = (event) => {
    app.pointer = { x: event.clientX, y: event.clientY, isFinger: event.pointerType === "touch" };
  };

  on(canvas, "pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    if (!held.size) travelled = 0;
    held.set(event.pointerId, across(event));
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!held.has(event.pointerId)) {
      point(event);
      return app.explainPointer();
    }
    const [before, x] = [held.get(event.pointerId), across(event)];
    const other = [...held].find(([id]) => id !== event.pointerId)?.[1];
    if (other === undefined) view.pan(before - x);
    else
      view.zoom(Math.max(Math.abs(x - other), 20) / Math.max(Math.abs(before - other), 20), other);
    held.set(event.pointerId, x);
    travelled += Math.abs(x - before);
    app.pointer = null;
    app.redraw();
  });
  on(canvas, "pointerup", (event) => {
    held.delete(event.pointerId);
    if (travelled < 6) point(event);
  });
  on(canvas, "pointercancel", (event) => held.delete(event.pointerId));
  on(canvas, "pointerleave", (event) => {
    if (event.pointerType !== "touch") app.pointer = null;
  });
  // A tap's tooltip stays until the next touch.
  document.addEventListener("pointerdown", () => {
    app.pointer = null;
    app.explainPointer();
  });
  on(canvas, "dblclick", (event) => view.zoom(3, across(event)));

  const turnWheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaMode ? 30 : 1;
    if (event.shiftKey) byId("scroller").scrollTop += (event.deltaY || event.deltaX) * pixels;
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) view.pan(event.deltaX * pixels);
    else view.zoom(2 ** clamp((-event.deltaY * pixels) / 200, -2, 2), across(event));
  };
  on(canvas, "wheel", turnWheel, { passive: false });
}

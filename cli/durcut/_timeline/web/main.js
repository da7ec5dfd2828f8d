// The state of the page, and its start.

class App {
  /** A violation that spans more lines opens with its events evenly spaced, and filtered. */
  static MOST_PLAIN_TICKS = 40;
  static LEAST_TICKS = 7;
  static OPENING_BAR_PIXELS = 100;

  store = new Store(() => this.redraw(), showError);
  view = new View();
  plot = new Plot(byId("plot"), this.store, this.view);
  overview = new Overview(byId("overview"), this.view);
  finding = null;
  filter = null;
  filterError = "";
  layout = null; // null when it is out of date
  pointer = null;
  isLoaded = false;
  isDrawPending = false;

  async start() {
    fillPage();
    await this.store.open();
    if (manifest.findings.length) this.select(0);
    else this.openWithoutFinding();
    this.openFromAddress();
    this.draw();
    performance.mark("first picture");
    listen(this);
    await new Promise((resolve) => setTimeout(resolve));
    await this.store.loadRest();
    this.isLoaded = true;
    this.layout = null;
    this.draw();
    performance.mark("whole history");
  }

  openWithoutFinding() {
    this.setFilter(manifest.filter);
    // Without a crash that was judged, what matters in a block history is its exposure.
    const isSurvey = isBlockHistory && !(manifest.verdict && manifest.crashes.length);
    if (isSurvey && manifest.clock.length) this.setScale("time");
    const width = (Math.max(this.store.typicalLength(), 3) * innerWidth) / App.OPENING_BAR_PIXELS;
    if (isSurvey || manifest.filter || manifest.ticks < 2 * width) return this.showWhole();
    const middle = manifest.crashes[0] ?? 1;
    this.view.show(middle - width / 2, middle + width / 2);
  }

  openFromAddress() {
    const asked = new URLSearchParams(location.hash.slice(1));
    const [violation, line] = ["violation", "line"].map((name) => Number(asked.get(name)));
    if (manifest.findings[violation - 1]) this.select(violation - 1);
    if (line >= 1) this.goTo(this.store.tickOf(line));
  }

  select(at) {
    this.finding = manifest.findings[at];
    const { focus, filter } = this.finding;
    const isLong = focus.at(-1) - focus[0] > App.MOST_PLAIN_TICKS;
    showFinding(this.finding, this.store, (tick) => this.goTo(tick));
    this.setFilter(isLong || !isBlockHistory ? filter : "");
    this.setScale(isLong ? "violation" : "lines");
    const margin = Math.max(0.75, (App.LEAST_TICKS - (focus.at(-1) - focus[0])) / 2);
    this.view.show(focus[0] - margin, focus.at(-1) + margin, 0.02);
    byId("scroller").scrollTop = 0;
  }

  jump(by) {
    const { findings } = manifest;
    if (!findings.length) return;
    this.select((findings.indexOf(this.finding) + by + findings.length) % findings.length);
  }

  setScale(name) {
    byId("scale").value = name;
    if (name === "time") this.view.rescale(Scale.ofTime(manifest.clock));
    else this.view.rescale(name === "lines" ? Scale.ofLines() : Scale.ofFocus(this.finding.focus));
  }

  /** A filter that cannot be read leaves the last one in force. */
  setFilter(text) {
    if (byId("filter").value !== text) byId("filter").value = text;
    try {
      this.filter = parseFilter(text, this.store);
      this.filterError = "";
      this.layout = null;
    } catch (error) {
      this.filterError = error.message;
    }
    byId("filter").setAttribute("aria-invalid", this.filterError !== "");
  }

  showWhole() {
    if (this.view.scale.name === "violation") this.setScale("lines");
    this.view.show(0, manifest.ticks + 1);
  }

  centre(tick) {
    if (this.view.scale.name === "violation") this.setScale("lines");
    const half = (this.view.to - this.view.from) / 2;
    const middle = this.view.scale.position(tick);
    this.view.place(middle - half, middle + half);
  }

  /** Shows the event at this tick among its neighbours. */
  goTo(tick) {
    const row = this.store.rowAt(tick);
    if (row >= 0 && this.filter?.(row) === false && !this.layout?.isStep[row]) this.setFilter("");
    const end = row < 0 || this.store.end[row] === NEVER ? tick : this.store.end[row];
    const margin = Math.max(6, (end - tick) / 2);
    this.setScale("lines");
    this.view.show(tick - margin, end + margin);
    this.revealed = tick;
    byId("scroller").scrollIntoView({ block: "nearest" });
    this.redraw();
  }

  redraw() {
    if (this.isDrawPending) return;
    this.isDrawPending = true;
    requestAnimationFrame(() => {
      this.isDrawPending = false;
      this.draw();
    });
  }

  draw() {
    const scroller = byId("scroller");
    this.layout ??= new Layout(this.store, this.filter, this.finding);
    const scrolled = scroller.scrollTop;
    const height = this.plot.draw(this.layout, scrolled);
    byId("spacer").style.height = `${Math.max(0, height - scroller.clientHeight)}px`;
    this.reveal(scroller);
    if (scroller.scrollTop !== scrolled) this.plot.draw(this.layout, scroller.scrollTop);
    this.overview.draw(this.finding);
    this.explainPointer();

    const [shown, all] = [this.layout.rows.length, this.store.count];
    const noun = isBlockHistory ? "request" : "operation";
    const count = `${shown < all ? `${number(shown)} of ` : ""}${counted(all, noun)}`;
    if (!byId("status").dataset.error) {
      byId("status").textContent = this.filterError || (this.isLoaded ? count : "loading…");
    }
  }

  /** Scrolls to the lane of the request that was last asked for. */
  reveal(scroller) {
    const row = this.store.rowAt(this.revealed);
    const bar = this.plot.bars.find((bar) => bar.row === row);
    if (bar && (bar.top < this.plot.top || bar.top + bar.height > this.plot.height)) {
      scroller.scrollTop += bar.top - (this.plot.top + this.plot.height) / 2;
    }
    this.revealed = undefined;
  }

  explainPointer() {
    const { pointer } = this;
    const { left, top } = byId("plot").getBoundingClientRect();
    const reach = pointer?.isFinger ? 12 : 3;
    const found = pointer && this.plot.at(pointer.x - left, pointer.y - top, reach);
    showTooltip(found, this.store, this.view, pointer);
  }
}

function showError(error) {
  byId("status").textContent = byId("status").dataset.error =
    `Cannot show it all: ${error.message}`;
  if (!(error instanceof CutShort)) console.error(error);
}

window.timeline = new App();
window.timeline.start().catch(showError);

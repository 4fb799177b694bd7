// A panel takes the editor's place. Python draws its lines and gets its keys.

import { decodeKittyPrintable, parseKey, truncateToWidth } from "@earendil-works/pi-tui";

export class Panel {
  #lines = [];
  #keys = [];
  #link;
  #tui;
  #columns;
  #isStale = false;
  #isClosed = false;
  #wake = () => {};

  // Opens the panel. It closes when `signal` says that its request has ended.
  constructor(ctx, link, signal) {
    this.#link = link;
    const factory = (tui, _theme, _keybindings, done) => {
      this.#tui = tui;
      if (signal.aborted) done();
      signal.addEventListener("abort", () => done());
      return { render: (width) => this.#render(width), handleInput: (data) => this.#press(data), invalidate() {} };
    };
    const closed = () => {
      this.#isClosed = true;
      this.#touch();
    };
    link.watch.addEventListener("change", () => this.#touch(), { signal });
    link.inTurn(() => ctx.ui.custom(factory)).then(closed, closed);
  }

  // Draws the lines, and waits for a reason to draw again. Resolves to the keys pressed meanwhile and the
  // terminal's size, or to undefined once the panel has closed.
  async show(lines) {
    this.#lines = lines;
    this.#tui?.requestRender();
    while (!this.#isClosed && !(this.#isStale && this.#columns)) await new Promise((wake) => (this.#wake = wake));
    this.#isStale = false;
    if (this.#isClosed) return undefined;
    return {
      keys: this.#keys.splice(0),
      columns: this.#columns,
      rows: this.#tui.terminal.rows,
      hides_question: this.#link.openDialogs > 1,
    };
  }

  #render(width) {
    if (width !== this.#columns) this.#touch();
    this.#columns = width;
    // After a resize the lines are stale, and one that is too wide ends pi.
    return this.#lines.map((line) => truncateToWidth(line, width, ""));
  }

  #press(data) {
    const key = parseKey(data) ?? decodeKittyPrintable(data);
    if (key) this.#keys.push(key);
    this.#touch();
  }

  // Marks the lines as out of date, and wakes `show`.
  #touch() {
    this.#isStale = true;
    this.#wake();
  }
}

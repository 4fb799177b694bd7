// This module draws the footer's badge and sends the ticks, for as long as Python asks for them.

const STATUS_KEY = "ringfence";
const FRAME_MS = 100;
const RETRY_MS = 2000;

export class Watch extends EventTarget {
  #link;
  #ctx;
  #ticks;
  #animation;
  #frames = [];
  #frame = 0;
  #shown;
  #nextTickAt = 0;
  #isClosed = false;

  constructor(link) {
    super();
    this.#link = link;
  }

  get isTicking() {
    return this.#ticks !== undefined;
  }

  // Shows the badge's frames in turn, and sends a tick every `everyMs`, or none if that is 0.
  set(ctx, frames, everyMs) {
    if (this.#isClosed) return;
    this.#ctx ??= ctx;
    this.#frames = frames;
    this.#ticks = repeating(this.#ticks, everyMs, () => this.#tick());
    this.#animation = repeating(this.#animation, frames.length > 1 && FRAME_MS, () => this.#draw(1));
    this.#draw(0);
    this.dispatchEvent(new Event("change"));
  }

  close() {
    this.set(this.#ctx, [], 0);
    this.#isClosed = true;
  }

  // Sends Python a `tick` request, unless the last one is still open or has just failed.
  async #tick() {
    this.dispatchEvent(new Event("change"));
    if (performance.now() < this.#nextTickAt) return;
    this.#nextTickAt = Infinity;
    try {
      await this.#link.request("tick", {}, this.#ctx);
      this.#nextTickAt = 0;
    } catch {
      // The news keeps, and the next tick starts a new child.
      this.#nextTickAt = performance.now() + RETRY_MS;
    }
  }

  // Moves the badge on by `step` frames, and shows it in the footer if its text has changed.
  #draw(step) {
    this.#frame += step;
    const text = this.#frames[this.#frame % this.#frames.length];
    try {
      if (text !== this.#shown) this.#ctx.ui.setStatus(STATUS_KEY, text);
      this.#shown = text;
    } catch {
      // The session has ended, and an exception in a timer would end pi.
    }
  }
}

// Returns a timer that repeats `action`, and keeps one that is running. With no `ms`, it stops the timer.
function repeating(timer, ms, action) {
  if (ms) return timer ?? setInterval(action, ms).unref();
  clearInterval(timer);
  return undefined;
}

// This module runs the Python child, and exchanges JSON lines with it. docs/pi.md describes the messages.

import { spawn } from "node:child_process";

export class Child {
  #command;
  #process;
  #pending = new Map();
  #lastId = 0;
  #isClosed = false;

  constructor(program, args) {
    this.#command = [program, args];
  }

  // Sends a request to the child, which is started if none is running, and resolves to its result.
  // `callbacks` are what it may call while it works on this request. At the deadline it is killed.
  request(method, params, { callbacks, deadlineMs, signal }) {
    return new Promise((resolve, reject) => {
      if (this.#isClosed) throw new Error("the session has ended");
      if (signal?.aborted) throw aborted();
      if (this.#process && hasExited(this.#process)) this.#abandon("Python has ended");
      this.#process ??= this.#start();
      const id = ++this.#lastId;
      const ended = new AbortController();
      let timer;
      const pending = {
        callbacks,
        signal: ended.signal,
        stopClock: () => clearTimeout(timer),
        startClock: () => {
          clearTimeout(timer);
          if (ended.signal.aborted) return;
          timer = setTimeout(() => this.#abandon(`it had no answer after ${deadlineMs / 1000} seconds`), deadlineMs);
        },
        finish: (error, result) => {
          clearTimeout(timer);
          ended.abort();
          this.#pending.delete(id);
          this.#holdPiOpen();
          if (error) reject(error);
          else resolve(result);
        },
      };
      const cancel = () => {
        this.#send({ cancel: id });
        pending.finish(aborted());
      };
      this.#send({ id, method, params });
      signal?.addEventListener("abort", cancel, { signal: ended.signal });
      this.#pending.set(id, pending);
      this.#holdPiOpen();
      pending.startClock();
    });
  }

  // Fails the open requests, and lets the child end by closing its input.
  close() {
    this.#isClosed = true;
    this.#release("the session has ended")?.stdin.end();
  }

  // Starts Python and returns its process. Its lines go to `#receive`, and its death fails the open requests.
  #start() {
    const started = spawn(...this.#command, { windowsHide: true });
    const isCurrent = () => this.#process === started;
    let unfinished = "";
    let complaints = "";
    started.on("error", (error) => isCurrent() && this.#abandon(error.message));
    const died = (status, signal) => {
      const lastWords = complaints.trim().split("\n").at(-1);
      const ending = signal ?? `status ${status}`;
      if (isCurrent()) this.#abandon(`Python ended with ${ending}${lastWords && `: ${lastWords}`}`);
    };
    started.on("close", died);
    // "close" waits for the pipes, which a process that the child started may still hold.
    started.on("exit", (status, signal) => setTimeout(died, 500, status, signal).unref());
    // A write to a child that has died fails here, and "close" then gives the better cause.
    started.stdin.on("error", () => {});
    started.stderr.setEncoding("utf8").on("data", (text) => (complaints = (complaints + text).slice(-2000)));
    started.stdout.setEncoding("utf8").on("data", (text) => {
      const lines = (unfinished + text).split("\n");
      unfinished = lines.pop();
      for (const line of lines) if (isCurrent()) this.#receive(line);
    });
    return started;
  }

  // Handles a line from the child, which is a request's result or a call back that has to be answered.
  // It never throws: an exception in a stream's callback would end pi.
  async #receive(line) {
    let message;
    try {
      message = JSON.parse(line);
    } catch {
      return; // The line may be a greeting from a sitecustomize module.
    }
    const pending = this.#pending.get(message?.method ? message.during : message?.id);
    if (!pending) return;
    // pi takes null for a value, and undefined for none.
    if (!message.method) return pending.finish(message.error && new Error(message.error), message.result ?? undefined);
    const asker = this.#process;
    let reply;
    pending.stopClock(); // The user may take their time over a dialog.
    try {
      reply = { result: await pending.callbacks[message.method](message.params, pending.signal) };
    } catch (error) {
      reply = { error: String(error?.message ?? error) };
    }
    pending.startClock();
    if (this.#process === asker) this.#send({ id: message.id, ...reply });
  }

  #send(message) {
    this.#process?.stdin.write(`${JSON.stringify(message)}\n`);
  }

  // Has the child keep pi's process alive only while a request is open.
  // An idle child must not keep pi from exiting, and pi must not exit while it awaits one.
  #holdPiOpen(child = this.#process) {
    const method = child === this.#process && this.#pending.size ? "ref" : "unref";
    for (const handle of [child, child?.stdin, child?.stdout, child?.stderr]) handle?.[method]?.();
  }

  // Fails the open requests with that cause, and kills the child. The next request starts a new one.
  #abandon(cause) {
    const child = this.#release(cause);
    if (child?.pid) child.kill("SIGKILL");
  }

  // Forgets the child, fails the open requests with that cause, and returns the child's process.
  #release(cause) {
    const child = this.#process;
    this.#process = undefined;
    for (const pending of [...this.#pending.values()]) pending.finish(new Error(cause));
    this.#holdPiOpen(child);
    return child;
  }
}

// Returns the start of the text with its control characters escaped, since an error may quote anything.
export function printable(text) {
  const escape = (char) => `\\u{${char.codePointAt(0).toString(16)}}`;
  return String(text).slice(0, 300).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, escape);
}

function hasExited(child) {
  return child.exitCode !== null || child.signalCode !== null;
}

function aborted() {
  return new DOMException("the run was aborted", "AbortError");
}

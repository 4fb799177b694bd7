// A link makes one session's requests to Python. It knows what each carries, and how long it may take.

import { Child } from "./child.js";
import { controls } from "./controls.js";
import { Loan } from "./loan.js";
import { Watch } from "./watch.js";

const DEADLINE_SECONDS = {
  tool_call: 30,
  tool_result: 30,
  tool_execution_end: 30,
  session_compact: 30,
  session_tree: 30,
  // The user is waiting to leave.
  session_shutdown: 3,
  // These may close a task, and its commit runs the user's hooks.
  session_start: 120,
  input: 120,
  before_agent_start: 120,
  agent_settled: 120,
  tick: 120,
  escape: 120,
  run_command: 600,
  // In print mode it waits for jobs.
  agent_before_settle: 120,
  // The `patience` of a job may be a whole day.
  run_tool: 25 * 3600,
};
// pi calls itself idle while it waits for these, though a run is about to start or is still being recorded.
const EDGES_OF_A_RUN = ["input", "agent_settled"];
// Between `input` and its run, pi checks the credentials. No event tells of a prompt that goes no further.
const PROMPT_GRACE_MS = 10_000;

// Ringfence may be installed for both the user and the project. The first copy to meet a session serves it.
const owners = (globalThis[Symbol.for("ringfence.owners")] ??= new Map());

export class Link {
  // These are the open requests for EDGES_OF_A_RUN. While there is one, pi counts as busy.
  edges = new Set();
  watch = new Watch(this);
  loan;
  // Unlike pi's own "not idle", this is false during a compaction between runs.
  isInRun = false;
  openDialogs = 0;
  #expectsRunUntil = 0;
  #pi;
  #child;
  #deadlineMs;
  #dialogs = Promise.resolve();

  constructor(pi, python, deadlineMs) {
    this.#pi = pi;
    this.loan = new Loan(pi, this);
    // No process starts yet: pi also loads extensions for --help.
    this.#child = new Child(python, ["-I", "-m", "tracker.hosts.pi"]);
    this.#deadlineMs = deadlineMs;
  }

  // Tells whether this copy of the extension serves the session, and claims it if no copy does yet.
  serves(ctx) {
    const id = ctx.sessionManager.getSessionId();
    if (!owners.has(id)) owners.set(id, this);
    return owners.get(id) === this;
  }

  // Sends an event to Python together with the session's state, and resolves to the reply.
  // Each request says all that Python needs, so a child that was started anew can answer it.
  async request(method, event, ctx, signal) {
    const { taskTracker, shellPath, shellCommandPrefix } = this.#pi.getSettings();
    const context = {
      sessionId: ctx.sessionManager.getSessionId(),
      leaf: ctx.sessionManager.getLeafId(),
      cwd: ctx.cwd,
      mode: ctx.mode,
      hasUI: ctx.hasUI,
      running: !ctx.isIdle(),
      trusted: ctx.isProjectTrusted(),
      taskTracker,
      shellPath,
      shellCommandPrefix,
      activeTools: this.#pi.getActiveTools(),
    };
    const callbacks = controls(this.#pi, ctx, this);
    const deadlineMs = this.#deadlineMs ?? DEADLINE_SECONDS[method] * 1000;
    const answer = this.#child.request(method, { event, context }, { callbacks, deadlineMs, signal });
    if (EDGES_OF_A_RUN.includes(method)) this.edges.add(answer);
    try {
      return await answer;
    } finally {
      this.edges.delete(answer);
      if (method === "input") this.#expectsRunUntil = performance.now() + PROMPT_GRACE_MS;
      if (method === "agent_settled") this.#expectsRunUntil = 0;
    }
  }

  // Registers a tool with pi, and has Python run its calls.
  registerTool({ name, ...declaration }) {
    const execute = (_id, input, signal, _onUpdate, ctx) =>
      this.request("run_tool", { toolName: name, input }, ctx, signal);
    this.#pi.registerTool({ name, label: name, ...declaration, execute });
  }

  get expectsRun() {
    return performance.now() < this.#expectsRunUntil;
  }

  // Calls `showDialog` once the earlier dialogs have closed, and resolves to its answer.
  // pi shows one dialog at a time, and requests overlap.
  inTurn(showDialog) {
    this.openDialogs++;
    this.watch.dispatchEvent(new Event("change"));
    const reply = this.#dialogs.then(showDialog).finally(() => this.openDialogs--);
    this.#dialogs = reply.catch(() => {});
    return reply;
  }

  close() {
    for (const [id, owner] of owners) if (owner === this) owners.delete(id);
    this.watch.close();
    this.#child.close();
  }
}

// Ringfence's extension for pi. It only carries messages: every decision is made in tracker.hosts.pi.

import { Child, printable } from "./child.js";

const TOOL_DEADLINE_MS = 60 * 60 * 1000;

// Ringfence may be installed for both the user and the project. The first copy to meet a session serves it.
const owners = (globalThis[Symbol.for("ringfence.owners")] ??= new Map());

export function createExtension(python, deadlineMs = 15_000) {
  return function ringfence(pi) {
    // No process starts yet: pi also runs this factory for --help.
    const child = new Child(python, ["-I", "-m", "tracker.hosts.pi"]);
    let dialogs = Promise.resolve();

    function serves(ctx) {
      const id = ctx.sessionManager.getSessionId();
      if (!owners.has(id)) owners.set(id, child);
      return owners.get(id) === child;
    }

    // Each request says all that Python needs, so a child that was started anew can answer it.
    function request(method, event, ctx, options) {
      const { taskTracker, shellCommandPrefix } = pi.getSettings();
      const context = {
        sessionId: ctx.sessionManager.getSessionId(),
        cwd: ctx.cwd,
        hasUI: ctx.hasUI,
        trusted: ctx.isProjectTrusted(),
        taskTracker,
        shellCommandPrefix,
      };
      const callbacks = {
        notify: ({ text }) => notify(ctx, text),
        // pi shows one dialog at a time, and the calls of a codemode script overlap.
        select: ({ title, options }, signal) => {
          const chosen = dialogs.then(() => ctx.ui.select(title, options, { signal }));
          dialogs = chosen.catch(() => {});
          return chosen;
        },
      };
      return child.request(method, { event, context }, { callbacks, deadlineMs, ...options });
    }

    function register({ name, description, parameters }) {
      const execute = (_id, input, signal, _onUpdate, ctx) =>
        request("run_tool", { toolName: name, input }, ctx, { signal, deadlineMs: TOOL_DEADLINE_MS });
      pi.registerTool({ name, label: name, description, parameters, execute });
    }

    pi.on("session_start", async (event, ctx) => {
      try {
        if (serves(ctx)) (await request("session_start", event, ctx)).tools.forEach(register);
      } catch (error) {
        notify(ctx, `Ringfence could not start: ${printable(error.message)}. Run \`ringfence doctor\`.`);
      }
    });

    pi.on("tool_call", async (event, ctx) => {
      try {
        if (serves(ctx)) return await request("tool_call", event, ctx, { signal: ctx.signal });
      } catch (error) {
        const hint = error.name === "AbortError" ? "" : " Tell the user, who can run `ringfence doctor`.";
        return { block: true, reason: `Ringfence could not check this call: ${printable(error.message)}.${hint}` };
      }
    });

    const fieldsOf = {
      input: ({ text }) => ({ text }),
      tool_result: ({ toolName, toolCallId, parentToolCallId, input, content }) => {
        const text = content.map((block) => block.text ?? "").join("\n");
        return { toolName, toolCallId, parentToolCallId, input, text };
      },
      agent_settled: ({ aborted }) => ({ aborted }),
    };
    for (const [name, fields] of Object.entries(fieldsOf)) {
      pi.on(name, async (event, ctx) => {
        try {
          if (serves(ctx)) await request(name, fields(event), ctx);
        } catch {
          // Nothing is at stake in these events, and the next tool call names a fault that lasts.
        }
      });
    }

    pi.on("session_shutdown", () => {
      for (const [id, owner] of owners) if (owner === child) owners.delete(id);
      child.close();
    });
  };
}

function notify(ctx, text) {
  if (ctx.hasUI) ctx.ui.notify(text, "warning");
  else console.error(text);
}

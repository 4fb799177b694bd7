// Written by `ringfence install`, and removed by `ringfence uninstall`.
// It only carries events to Ringfence's hook, which makes every decision.

import { spawn, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";

const { host, program, tools, events, notInstalled } = SETTINGS;
const TOOL_MS = 30_000;
const TASK_MS = 120_000;

// Runs the hook on one event. Resolves to its answer, or to `{ fault }` if something went wrong.
function ask(payload, timeout) {
  return new Promise((resolve) => {
    const child = spawn(program, [host], { timeout, stdio: ["pipe", "pipe", "ignore"], windowsHide: true });
    let printed = "";
    child.stdout.on("data", (chunk) => (printed += chunk));
    child.on("error", (fault) => resolve({ fault }));
    child.on("close", (status) => {
      try {
        resolve(status === 0 ? JSON.parse(printed || "{}") : { fault: new Error(`it ended with ${status}`) });
      } catch (fault) {
        resolve({ fault });
      }
    });
    child.stdin.on("error", () => {});
    child.stdin.end(payload);
  });
}

// Tells whether the fault means that the hook's program is not installed.
// A hook that is there gives the same error if its Python is gone, and that is a failure.
function isMissing(fault) {
  return fault?.code === "ENOENT" && !(isAbsolute(program) && existsSync(program));
}

// Returns the handlers that carry a project's tool calls, prompts and events to the hook. `tell` warns the user.
// `serverOf` gives the MCP server of a tool: "" if that is not known, and undefined for a tool of the host's own.
function link(cwd, tell, serverOf) {
  const started = new Set();
  const parents = new Map();
  // These MCP calls have not ended yet. Version 1 runs no hook after an MCP call that fails.
  const running = new Map();
  let hasToldOfAbsence = false;
  const sessionOf = (id) => (parents.has(id) ? sessionOf(parents.get(id)) : id);
  const payload = (name, id, more) =>
    JSON.stringify({ plugin_of: host, hook_event_name: name, session_id: sessionOf(id), cwd, ...more });

  // Sends an event to the hook, if it wants it. Resolves to text for the model, and throws to stop a call.
  async function send(name, id, more = {}) {
    const isWatched = !more.tool_name || tools.includes(more.tool_name) || more.mcp_server !== undefined;
    if (!events.includes(name) || !isWatched) return undefined;
    const answer = await ask(payload(name, id, more), more.tool_name ? TOOL_MS : TASK_MS);
    // The plugin stops neither a teammate who has no Ringfence, nor a user who has removed it.
    if (isMissing(answer.fault)) {
      if (!hasToldOfAbsence) tell(notInstalled);
      hasToldOfAbsence = true;
    } else if (answer.fault && name === "PreToolUse") {
      throw new Error(`Ringfence could not check this call: ${answer.fault.message}. The user can run \`ringfence doctor\`.`);
    }
    if (answer.systemMessage) tell(answer.systemMessage);
    const { permissionDecision, permissionDecisionReason, additionalContext } = answer.hookSpecificOutput ?? {};
    if (permissionDecision) throw new Error(permissionDecisionReason);
    return additionalContext;
  }

  // Sends an event to the hook, and blocks until that has ended.
  // The host does not wait for a handler of its events, and may be about to exit.
  function sendAtOnce(name, id, more) {
    if (!events.includes(name)) return;
    spawnSync(program, [host], { input: payload(name, id, more), timeout: TASK_MS, windowsHide: true });
  }

  return {
    async tool(name, { sessionID, tool, callID, id, error }, input, result) {
      const call = {
        tool_name: tool,
        tool_input: input,
        tool_use_id: callID ?? id,
        mcp_server: tools.includes(tool) ? undefined : serverOf(tool),
      };
      running.delete(callID);
      const text = await send(name, sessionID, { ...call, exit_status: result?.metadata?.exit, error: error?.message });
      if (name === "PreToolUse" && callID && call.mcp_server) running.set(callID, call);
      return text;
    },
    async prompt(id, prompt) {
      if (parents.has(id)) return undefined;
      const briefing = started.has(id) ? undefined : await send("SessionStart", id);
      started.add(id);
      return [briefing, await send("UserPromptSubmit", id, { prompt })].filter(Boolean).join("\n\n");
    },
    event(type, { sessionID, parentID, info, part } = {}) {
      if (type === "session.created" && (parentID ?? info?.parentID)) {
        parents.set(sessionID ?? info.id, parentID ?? info.parentID);
      }
      const ends = /^session\.(idle|execution\.(succeeded|failed|interrupted))$/.test(type);
      if (ends && !parents.has(sessionID)) sendAtOnce("Stop", sessionID);
      if (part?.state?.status === "error" && running.has(part.callID)) {
        sendAtOnce("PostToolUse", part.sessionID, { ...running.get(part.callID), error: part.state.error });
        running.delete(part.callID);
      }
    },
  };
}

// Returns the server in an MCP tool's name, which is SERVER_TOOL. The longest wins, since
// one server's name may start with another's.
function serverAmong(servers, tool) {
  const fitting = servers.filter((server) => tool.startsWith(`${server.replace(/[^\w-]/g, "_")}_`));
  return fitting.sort((one, other) => other.length - one.length)[0];
}

export default {
  id: "ringfence",

  // OpenCode 1 and Kilo start the plugin here.
  async server({ directory, client }) {
    const toast = (message) => client?.tui?.showToast({ body: { message, variant: "warning" } })?.catch(() => {});
    let settings;
    const hook = link(directory, toast, (tool) => serverAmong(Object.keys(settings?.mcp ?? {}), tool));
    return {
      config: async (merged) => void (settings = merged),
      event: async ({ event }) => hook.event(event.type, event.properties),
      async "chat.message"({ sessionID }, { parts }) {
        const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
        const text = await hook.prompt(sessionID, typed.map((part) => part.text).join("\n"));
        if (text && typed.length) parts.push({ ...typed[0], id: `${parts.at(-1).id}r`, text, synthetic: true });
      },
      "tool.execute.before": async (call, { args }) => void (await hook.tool("PreToolUse", call, args)),
      async "tool.execute.after"(call, result) {
        const text = await hook.tool("PostToolUse", call, call.args, result);
        if (text && Array.isArray(result.content)) result.content.push({ type: "text", text });
        else if (text) result.output += `\n\n${text}`;
      },
    };
  },

  // OpenCode 2 starts the plugin here. Version 1 calls it too, with less in `context`.
  async setup(context) {
    if (!context?.tool?.hook || !context.session?.hook) return;
    // Its own tools have names of one word, or are in the group `opencode`.
    const serverOf = (tool) => (tool.includes("_") && !tool.startsWith("opencode_") ? "" : undefined);
    const hook = link(context.location.directory, console.error, serverOf);
    await context.session.hook("prompt", async ({ sessionID, prompt }) => {
      const text = await hook.prompt(sessionID, prompt.text);
      if (text) prompt.text += `\n\n${text}`;
    });
    await context.tool.hook("execute.before", async (call) => void (await hook.tool("PreToolUse", call, call.input)));
    await context.tool.hook("execute.after", async (call) => {
      const text = await hook.tool("PostToolUse", call, call.input, call.result);
      if (text) call.result?.content?.push({ type: "text", text });
    });
    (async () => {
      for await (const event of context.event.subscribe()) hook.event(event.type, event.data);
    })().catch(() => {});
  },
};

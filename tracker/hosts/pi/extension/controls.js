// This module has what Python may have pi do in the middle of a request. controls.py is the other end.

import { setTimeout as pause } from "node:timers/promises";
import { appendMarker } from "./marker.js";
import { isNote, messageOf } from "./notes.js";
import { Panel } from "./panel.js";

const ABORT_AGAIN_MS = 250;
const LOOK_AGAIN_MS = 20;

// Returns the methods that Python may call during a request, by name. controls.py documents them.
export function controls(pi, ctx, link) {
  const isBusy = () => !ctx.isIdle() || link.edges.size > 0;
  const isAt = (leaf) => !isBusy() && (ctx.sessionManager.getLeafId() ?? "") === leaf;
  // A run that starts now would have pi turn away a prompt that is on its way.
  const canWake = () => !isBusy() && !link.expectsRun;
  let panel;

  return {
    notify: ({ text, level }) => notify(ctx, text, level),

    select: ({ title, options, timeout }, signal) =>
      link.inTurn(() => ctx.ui.select(title, options, { signal, timeout })),

    confirm: ({ title, message, timeout }, signal) =>
      link.inTurn(() => ctx.ui.confirm(title, message, { signal, timeout })),

    prependToEditor: ({ text }) =>
      ctx.ui.setEditorText([text, ctx.ui.getEditorText()].filter((part) => part.trim()).join("\n\n")),

    position: () => ({
      leaf: ctx.sessionManager.getLeafId() ?? "",
      busy: isBusy(),
      queued: ctx.hasPendingMessages(),
    }),

    branch: ({ leaf }) => {
      const summarised = new Set(ctx.sessionManager.getBranch());
      for (const entry of ctx.sessionManager.buildContextEntries()) summarised.delete(entry);
      return ctx.sessionManager
        .getBranch(leaf)
        .map((entry) => ({ ...withoutBulk(entry), summarised: summarised.has(entry) }));
    },

    watch: ({ badge, everyMs }) => link.watch.set(ctx, badge, everyMs),

    canWake,

    wake: (note) => {
      if (!canWake()) return false;
      pi.sendMessage(messageOf(note), { triggerTurn: true });
      return true;
    },

    steerWithLoan: async ({ prompt, tool, lapsed }, signal) => {
      const canSteer = () => link.isInRun && !ctx.isIdle();
      // Between runs pi may be compacting, or about to start one for a prompt.
      while (!canSteer() && !canWake()) await pause(LOOK_AGAIN_MS, undefined, { signal });
      if (link.loan.toolName) return "occupied";
      const outcome = canSteer() ? "queued" : "started";
      return link.loan.begin(tool, prompt, lapsed) ? outcome : "excluded";
    },

    tellModel: ({ text }) => pi.sendMessage({ ...messageOf({ text }), display: false }, { triggerTurn: false }),

    lentTool: () => link.loan.toolName,

    endLoan: () => link.loan.end(),

    panel: ({ lines }, signal) => (panel ??= new Panel(ctx, link, signal)).show(lines),

    // The rest need the `ctx` of a command.

    awaitIdle: async () => {
      while (isBusy()) await Promise.allSettled([ctx.waitForIdle(), ...link.edges, pause(0)]);
    },

    stop: async () => {
      while (isBusy()) {
        await Promise.allSettled(link.edges);
        // Lets a prompt that has just passed `input` start its run.
        await pause(0);
        if (ctx.isIdle()) continue;
        ctx.abort();
        // Waiting alone would sit through a run that a prompt starts the moment this one has settled.
        await Promise.race([ctx.waitForIdle(), pause(ABORT_AGAIN_MS)]);
      }
    },

    // Nothing is awaited here, so no run can start between the check and the last edit.
    omit: ({ leaf, ids, marker }) => {
      if (!isAt(leaf)) return false;
      // pi leaves this method out of the type that it declares for extensions.
      if (!ctx.sessionManager.appendContextEdit) throw new Error("this version has no context edits for commands");
      for (const id of ids) ctx.sessionManager.appendContextEdit(id, null);
      appendMarker(pi, marker);
      return true;
    },

    navigate: async ({ id, marker }) => {
      const { cancelled } = await ctx.navigateTree(id, { summarize: false });
      // A session resumes at its last entry, so without a new one a restart would undo the move.
      if (!cancelled) appendMarker(pi, marker);
      return !cancelled;
    },
  };
}

// Shows the user a warning, and never throws.
export function warn(ctx, text) {
  try {
    notify(ctx, text, "warning");
  } catch {
    // The session has ended, and its `ctx` with it.
  }
}

function notify(ctx, text, level) {
  if (ctx.hasUI) ctx.ui.notify(text, level);
  else console.error(text);
}

// Returns a session's entry with only the fields that Python reads.
// Images and the output of tools make up most of a session, and Python reads neither.
function withoutBulk({ details, content, data, message, ...entry }) {
  if (isNote(entry)) return { ...entry, typed: details?.typed, standing: details?.standing };
  if (!message) return entry;
  const { role, stopReason, toolCallId, nestedCalls, excludeFromContext } = message;
  const kept = { role, stopReason, toolCallId, nestedCalls, excludeFromContext };
  if (role === "user" || role === "assistant") {
    kept.content = Array.isArray(message.content) ? message.content.map(({ data, ...block }) => block) : message.content;
  }
  return { ...entry, message: kept };
}

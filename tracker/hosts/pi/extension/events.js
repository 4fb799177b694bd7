// This module forwards the events of a run, cut down to the fields that Python reads.

import { printable } from "./child.js";
import { warn } from "./controls.js";
import { hiddenMessageOf, isNote, messageOf } from "./notes.js";

// Registers the handlers that send pi's events to Python, and give its replies back to pi.
export function forwardEvents(pi, link) {
  // These are the calls that Python may expect to run. pi sends no result for one that is stopped later.
  const awaited = new Map();
  let stopReason;
  let lastFault;
  let opening;

  // Sends an event to Python, and resolves to its reply. A fault becomes a warning, which is not repeated.
  // It stops nothing, but the user must not count on a checkpoint that was never made.
  async function tell(method, fields, ctx) {
    try {
      const reply = link.serves(ctx) ? await link.request(method, fields, ctx) : undefined;
      lastFault = undefined;
      return reply;
    } catch (error) {
      if (error.message === lastFault) return;
      lastFault = error.message;
      warn(ctx, `Ringfence may have missed part of this task: ${printable(error.message)}.`);
    }
  }

  pi.on("input", ({ text, source, streamingBehavior }, ctx) =>
    tell("input", { text, source, streamingBehavior }, ctx),
  );

  pi.on("before_agent_start", async ({ prompt, message }, ctx) => {
    // A run that fails to start never settles.
    if (!link.loan.isFor(message)) link.loan.end();
    link.isInRun = true;
    const task = isNote(message) ? message.details?.task : undefined;
    opening = await tell("before_agent_start", { text: prompt, task }, ctx);
    return opening?.note && { message: messageOf(opening.note) };
  });

  // pi takes one message from each handler.
  pi.on("before_agent_start", () => opening?.context && { message: hiddenMessageOf(opening.context) });

  for (const method of ["session_compact", "session_tree"]) pi.on(method, (_event, ctx) => tell(method, {}, ctx));

  pi.on("message_end", ({ message }, ctx) => {
    const replacement = link.serves(ctx) ? link.loan.replacementFor(message) : undefined;
    return replacement && { message: replacement };
  });

  pi.on("tool_call", async (event, ctx) => {
    try {
      if (!link.serves(ctx)) return;
      awaited.set(event.toolCallId, callOf(event));
      const decision = await link.request("tool_call", callOf(event), ctx, ctx.signal);
      if (decision?.block) awaited.delete(event.toolCallId);
      return decision;
    } catch (error) {
      const hint = error.name === "AbortError" ? "" : " Tell the user, who can run `ringfence doctor`.";
      return { block: true, reason: `Ringfence could not check this call: ${printable(error.message)}.${hint}` };
    }
  });

  pi.on("tool_result", (event, ctx) => {
    awaited.delete(event.toolCallId);
    const text = (event.content ?? []).map((block) => block.text ?? "").join("\n");
    // A command has these unless it was cut short.
    const { exit_code: exitStatus, wall_time_seconds: seconds } = event.structuredContent ?? {};
    return tell("tool_result", { ...callOf(event), text, isError: event.isError, exitStatus, seconds }, ctx);
  });

  pi.on("tool_execution_end", async ({ toolCallId }, ctx) => {
    const call = awaited.get(toolCallId);
    if (awaited.delete(toolCallId)) await tell("tool_execution_end", call, ctx);
  });

  pi.on("agent_end", ({ messages }) => {
    stopReason = messages.findLast((message) => message.role === "assistant")?.stopReason;
  });

  pi.on("agent_before_settle", async ({ outcome, entries }, ctx) => {
    const reply = await tell("agent_before_settle", { outcome }, ctx);
    return reply && { entries: [...entries, { type: "custom_message", ...messageOf(reply.note) }], continue: true };
  });

  pi.on("agent_settled", ({ aborted }, ctx) => {
    const fields = { aborted, stopReason, lentTool: link.loan.end() };
    link.isInRun = false;
    stopReason = undefined;
    awaited.clear();
    return tell("agent_settled", fields, ctx);
  });
}

function callOf({ toolName, toolCallId, parentToolCallId, input }) {
  return { toolName, toolCallId, parentToolCallId, input };
}

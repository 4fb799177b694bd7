// This is Ringfence's extension for pi. It only carries messages: every decision is made in tracker.hosts.pi.

import { printable } from "./child.js";
import { warn } from "./controls.js";
import { onEscape } from "./escape.js";
import { forwardEvents } from "./events.js";
import { Link } from "./link.js";
import { drawMarkers } from "./marker.js";
import { drawNotes } from "./notes.js";

// Returns the extension that pi loads. It starts `python` for each session, and registers what that declares.
// `deadlineMs`, if given, stands for the deadline of every request.
export function createExtension(python, deadlineMs) {
  return function ringfence(pi) {
    const link = new Link(pi, python, deadlineMs);
    let tellsEnd = false;

    function registerCommand({ name, description, key, isTyped }) {
      const handler = (text, ctx) =>
        link
          .request("run_command", { name, text }, ctx)
          .catch((error) => warn(ctx, `Ringfence: /${name} failed: ${printable(error.message)}.`));
      if (isTyped) pi.registerCommand(name, { description, handler });
      if (key) pi.registerShortcut(key, { description, handler: (ctx) => handler("", ctx) });
    }

    function forwardEscape(ctx) {
      const failed = (error) => warn(ctx, `Ringfence missed that Escape: ${printable(error.message)}.`);
      onEscape(ctx, () => link.watch.isTicking && link.request("escape", {}, ctx).catch(failed));
    }

    pi.on("session_start", async (event, ctx) => {
      try {
        if (!link.serves(ctx)) return;
        const { tools, commands, wantsEscape, wantsEnd } = await link.request("session_start", event, ctx);
        tellsEnd = wantsEnd;
        for (const tool of tools) link.registerTool(tool);
        commands.forEach(registerCommand);
        if (wantsEscape && ctx.mode === "tui") forwardEscape(ctx);
      } catch (error) {
        warn(ctx, `Ringfence could not start: ${printable(error.message)}. Run \`ringfence doctor\`.`);
      }
    });
    pi.on("session_shutdown", async ({ reason }, ctx) => {
      try {
        // After /new and the like pi clears the screen, and the next session's first run has the reminder.
        if (!tellsEnd || reason !== "quit" || !ctx.hasUI) return;
        const { farewell } = await link.request("session_shutdown", {}, ctx);
        if (farewell && ctx.mode === "tui") console.error(farewell);
        else if (farewell) warn(ctx, farewell);
      } catch {
        // A reminder is not worth an error on the way out.
      } finally {
        link.close();
      }
    });
    forwardEvents(pi, link);
    // These cannot wait for session_start, since pi draws a resumed transcript before that.
    drawMarkers(pi);
    drawNotes(pi);
  };
}

// A loan is a tool that the model has for one message's sake, and no longer than that message's run.

import { randomUUID } from "node:crypto";
import { isNote, messageOf } from "./notes.js";

export class Loan {
  #pi;
  #link;
  #current;

  constructor(pi, link) {
    this.#pi = pi;
    this.#link = link;
  }

  get toolName() {
    return this.#current?.tool.name;
  }

  // Gives the model the tool, and sends the prompt. Returns false if pi has been told to do without the tool.
  // `lapsed` replaces a prompt that outlives its run.
  begin(tool, prompt, lapsed) {
    const id = randomUUID();
    this.#current = { id, tool };
    this.#link.registerTool(tool);
    if (!this.#pi.getActiveTools().includes(tool.name)) {
      this.end();
      return false;
    }
    this.#pi.sendMessage(messageOf({ ...prompt, loan: { id, lapsed } }), { triggerTurn: true, deliverAs: "steer" });
    return true;
  }

  // Takes the tool away from the model. Returns its name, if one was lent.
  end() {
    const tool = this.#current?.tool;
    this.#current = undefined;
    // pi cannot unregister a tool, and `--tools` or `/tree` would bring back one that is merely inactive.
    if (tool) this.#link.registerTool({ ...tool, exposure: "hidden" });
    return tool?.name;
  }

  // Tells whether the message is the prompt for which the tool is lent now.
  isFor(message) {
    return this.#current !== undefined && message?.details?.loan?.id === this.#current.id;
  }

  // Returns the hidden message that replaces a prompt whose loan has ended, or undefined for any other.
  // An abort can leave the prompt in pi's queue, from where it would join the next run.
  replacementFor(message) {
    const loan = isNote(message) && message.details?.loan;
    if (!loan || this.isFor(message)) return undefined;
    return { ...message, content: loan.lapsed, display: false, details: {} };
  }
}

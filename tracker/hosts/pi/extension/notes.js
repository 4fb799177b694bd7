// A note is a message from us to the model. The transcript shows its summary until the user expands it.

import { Text } from "@earendil-works/pi-tui";

const MESSAGE_TYPE = "ringfence-note";

export function messageOf({ text, ...details }) {
  return { customType: MESSAGE_TYPE, content: text, display: true, details };
}

// Returns a note that the user does not see. It is marked as standing, so /restate leaves it in place.
export function hiddenMessageOf(text) {
  return { customType: MESSAGE_TYPE, content: text, display: false, details: { standing: true } };
}

export function isNote(messageOrEntry) {
  return messageOrEntry?.customType === MESSAGE_TYPE;
}

export function drawNotes(pi) {
  pi.registerMessageRenderer(MESSAGE_TYPE, ({ content, details }, { expanded }, theme) => {
    const text = expanded ? String(content) : (details?.summary ?? []).join("\n");
    return new Text(theme.fg("muted", text.replace(/[^\P{C}\n\t]/gu, "")), 1, 0);
  });
}

// A marker is a line in the transcript that says what a command did there. The model never sees it.

import { Text } from "@earendil-works/pi-tui";
import { printable } from "./child.js";

const ENTRY_TYPE = "ringfence";

export function appendMarker(pi, { command, text }) {
  pi.appendEntry(ENTRY_TYPE, { command, text });
}

export function drawMarkers(pi) {
  pi.registerEntryRenderer(ENTRY_TYPE, ({ data }, _options, theme) => {
    return new Text(theme.fg("muted", printable(`[${data?.command}] ${data?.text}`)), 1, 0);
  });
}

// pi has no event for Escape, and shows an extension every key, also those meant for a dialog.

import { CustomEditor } from "@earendil-works/pi-coding-agent";
import { Container, isKeyRelease, isKeyRepeat, matchesKey } from "@earendil-works/pi-tui";

const WIDGET_KEY = "ringfence";

// Calls `action` whenever the user presses Escape in the editor, where that closes no dialog or list.
export function onEscape(ctx, action) {
  // A widget's factory is the one quiet way to the object that knows where the focus is.
  let tui;
  ctx.ui.setWidget(WIDGET_KEY, (given) => {
    tui = given;
    return new Container();
  });
  ctx.ui.setWidget(WIDGET_KEY, undefined);
  ctx.ui.onTerminalInput((data) => {
    if (!matchesKey(data, "escape") || isKeyRelease(data) || isKeyRepeat(data)) return;
    const focused = tui?.getFocusedComponent?.();
    if (focused instanceof CustomEditor && !focused.isShowingAutocomplete()) action();
  });
}

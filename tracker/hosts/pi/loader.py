"""Writes and reads the loader, which is the file that makes pi load the shipped extension.

It holds two paths, or asks for them, so an upgrade needs no new one.
"""

from __future__ import annotations

import json
import os
import re
import sys
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from tracker.hosts.setup.commands import NOT_INSTALLED, notice_of_absence

_MARK = "// Written by `ringfence install`, and removed by `ringfence uninstall`."
_WARNS = (
    'pi.on("session_start", (_, ctx) => (ctx.hasUI ? ctx.ui.notify(text, "warning") : console.error(text)));'
)
_ASKS = 'spawnSync("ringfence-hook", ["--where"]'
_PORTABLE = f"""{_MARK}
import {{ spawnSync }} from "node:child_process";
import {{ join }} from "node:path";
import {{ pathToFileURL }} from "node:url";

export default async function ringfence(pi) {{
  const found = {_ASKS}, {{ encoding: "utf8" }});
  if (found.status === 0) {{
    const {{ hosts, python }} = JSON.parse(found.stdout);
    const extension = pathToFileURL(join(hosts, "pi", "extension", "index.js"));
    const {{ createExtension }} = await import(extension.href);
    return createExtension(python)(pi);
  }}
  const text = found.error
    ? {json.dumps(NOT_INSTALLED)}
    : "This project needs a newer Ringfence, and the agent runs unguarded until you upgrade it.";
  {_WARNS}
}}
"""
# Releases 0.1.0 and 0.2.0 wrote a plain import, with the same two paths.
_PATHS = re.compile(r'(?:from|import\() ?(".*")\)?;\s+(?:export default|return) createExtension\((".*")\)')


def content(path: str, portable: bool = False) -> bytes:
    """Returns the loader that is to be saved at `path`."""
    if portable:
        return _PORTABLE.encode()
    extension = Path(__file__).absolute().with_name("extension") / "index.js"
    # An import is a URL, in which a drive letter and these characters mean something else.
    is_plain = os.name != "nt" and not re.search(r"[%#?\\]", str(extension))
    source = json.dumps(str(extension) if is_plain else extension.as_uri())
    python = json.dumps(sys.executable)
    # pi does not start if an import fails, so the loader first looks whether the package is still there.
    return f"""{_MARK}
import {{ existsSync }} from "node:fs";

export default async function ringfence(pi) {{
  if (existsSync({json.dumps(str(extension))})) {{
    const {{ createExtension }} = await import({source});
    return createExtension({python})(pi);
  }}
  const text = {json.dumps(notice_of_absence(sys.prefix, path))};
  {_WARNS}
}}
""".encode()


def is_ours(content: bytes) -> bool:
    return _MARK.encode() in content


def is_portable(content: bytes) -> bool:
    """Tells whether a loader asks `ringfence-hook` for the paths, and so holds none of this machine's."""
    return _ASKS.encode() in content


def paths_in(content: bytes) -> tuple[str, str] | None:
    """Returns the paths of the extension and the Python in a loader, or None if they cannot be read."""
    found = _PATHS.search(content.decode(errors="replace"))
    if found is None:
        return None
    try:
        extension, python = map(json.loads, found.groups())
    except ValueError:
        return None
    if extension.startswith("file:"):
        extension = url2pathname(urlparse(extension).path)
    return extension, python

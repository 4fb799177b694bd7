"""Tells the user, once, that hooks which an earlier release has installed do not see MCP tools."""

from __future__ import annotations

import os
from contextlib import chdir, suppress

from guard.settings import SettingsError
from guard.settings.files import read_content
from tracker.base.events import Session
from tracker.base.sessions import SAMPLE_VARIABLE
from tracker.base.storage import read_record, state_folder, write_record
from tracker.hosts import registry

_REMEMBERED_ROOTS = 200


def notice_for(session: Session) -> str:
    """Returns a line that tells the user to install the hooks again, or "" if there is no need.

    It is called when a session starts. Each project is looked at only once, and each file is told of only
    once.
    """
    path = state_folder("upgrades", f"{session.host}.json")
    record = read_record(path, roots=list, files=list) or {"roots": [], "files": []}
    if session.root in record["roots"] or SAMPLE_VARIABLE in os.environ:
        return ""
    try:
        file, notice = _outdated_install(session)
        is_new = bool(file) and file not in record["files"]
        files = [*record["files"], file] if is_new else record["files"]
        write_record(path, {"roots": [*record["roots"], session.root][-_REMEMBERED_ROOTS:], "files": files})
    except OSError:
        return ""  # With no record of it, the line would come in every session.
    return notice if is_new else ""


def _outdated_install(session: Session) -> tuple[str, str]:
    """Returns the host's file whose hook does not see MCP tools, and the line that tells the user of it.

    Both are empty if no hook of ours is installed, or if any of them does see MCP tools.
    """

    if session.host not in registry.HOMES:
        return "", ""
    host = registry.host(session.host)
    outdated = []
    with chdir(session.root):
        for scope in host.scopes():
            with suppress(SettingsError):
                inspection = host.inspect(scope, read_content(host.path(scope)) or b"")
                if inspection and not inspection.misses_server_tools:
                    return "", ""
                if inspection:
                    outdated.append((scope, host.path(scope)))
    if not outdated:
        return "", ""
    scope, file = outdated[0]
    command = f"ringfence install {host.name}" + (" --project" if scope == "project" else "")
    return file, f"This version can guard and undo MCP tools too. To add the hooks for that, run: {command}"

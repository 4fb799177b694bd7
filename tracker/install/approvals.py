"""Whether a host lets an installed hook run in the current folder, as far as its files tell.

They are only read: to approve a hook is for the user alone.
"""

from __future__ import annotations

import os
import re
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from guard.settings import SettingsError
from guard.settings.files import read_content
from tracker.hosts import claude
from tracker.install.hookfile import Entry, entries_in
from tracker.install.hosts import Host
from tracker.install.jsontext import JsonText, dig


class Approval(NamedTuple):
    """`state` is yes, no or unknown. `step` says what the user has to do, if anything."""

    state: str
    reason: str
    step: str = ""


def approval_of(host: Host, scope: str) -> Approval:
    return {"pi": _pi, "claude": _claude, "codex": _codex, "gemini": _gemini}[host.name](host, scope)


def _pi(host: Host, scope: str) -> Approval:
    if scope == "user":
        return Approval("yes", "pi loads the user's extensions without asking")
    step = "Trust this project when pi asks, or start pi with -a."
    return Approval("unknown", "pi loads a project's extensions only once the project is trusted", step)


def _claude(host: Host, scope: str) -> Approval:
    for path in (os.path.abspath(".claude/settings.local.json"), host.path("project"), host.path("user")):
        is_off = dig(_json(path), "disableAllHooks")
        if is_off is True:
            return Approval("no", f"{path} switches all hooks off", f"Remove disableAllHooks from {path}.")
        if is_off is False:
            break
    projects = dig(_json(claude.state_file()), "projects")
    if any(dig(projects, folder.as_posix(), "hasTrustDialogAccepted") is True for folder in _folders()):
        return Approval("yes", "its trust dialog was accepted for this folder")
    step = "Accept the trust dialog in each new folder. No hook runs before that."
    return Approval("unknown", "no accepted trust dialog is on record for this folder", step)


def _codex(host: Host, scope: str) -> Approval:
    path, hooks_file = os.path.join(host.folder(), "config.toml"), host.path(scope)
    step = "Start codex and approve the hooks, at start-up or with /hooks. Until then it skips them silently."
    if scope == "project":
        step += " It must trust this folder too."
    try:
        config = tomllib.loads((read_content(path) or b"").decode("utf-8-sig"))
        entries = entries_in(JsonText(read_content(hooks_file) or b""), host.name)
    except (SettingsError, ValueError, RecursionError):
        return Approval("unknown", f"{path} or {hooks_file} cannot be read", step)
    for switch in ("hooks", "codex_hooks"):
        if dig(config, "features", switch) is False:
            return Approval("no", f"{path} switches all hooks off", f"Remove features.{switch} from {path}.")
    states = [(entry.event, _codex_state(config, hooks_file, entry)) for entry in entries]
    if off := [event for event, state in states if dig(state, "enabled") is False]:
        return Approval("no", f"switched off for {', '.join(off)}", "Switch them on with /hooks in codex.")
    if waiting := [event for event, state in states if not dig(state, "trusted_hash")]:
        return Approval("no", f"not approved for {', '.join(waiting)}", step)
    levels = (dig(config, "projects", str(folder), "trust_level") for folder in _folders())
    if scope == "project" and next(filter(None, levels), None) != "trusted":
        return Approval("no", "this folder is not trusted", "Start codex here, and trust the folder.")
    if os.stat(hooks_file).st_mtime > os.stat(path).st_mtime:
        return Approval("unknown", "approved once, but the file has changed since", step)
    return Approval("yes", f"{path} has an approval for each hook")


def _codex_state(config: dict[str, Any], hooks_file: str, entry: Entry) -> Any:
    event = re.sub(r"(?<!^)(?=[A-Z])", "_", entry.event).lower()
    resolved = os.path.join(os.path.realpath(os.path.dirname(hooks_file)), os.path.basename(hooks_file))
    keys = (f"{file}:{event}:{entry.group}:{entry.position}" for file in (hooks_file, resolved))
    return next(filter(None, (dig(config, "hooks", "state", key) for key in keys)), None)


def _gemini(host: Host, scope: str) -> Approval:
    for path in (host.path("project"), host.path("user")):
        is_on = dig(_json(path), "hooksConfig", "enabled")
        if is_on is False:
            return Approval(
                "no", f"{path} switches all hooks off", f"Remove hooksConfig.enabled from {path}."
            )
        if is_on is True:
            break
    if os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
        return Approval("yes", "GEMINI_CLI_TRUST_WORKSPACE is set")
    if dig(_json(host.path("user")), "security", "folderTrust", "enabled") is False:
        return Approval("yes", "folder trust is switched off")
    path = os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or os.path.join(
        host.folder(), "trustedFolders.json"
    )
    levels = {
        Path(folder).parent if level == "TRUST_PARENT" else Path(folder): level
        for folder, level in _json(path).items()
    }
    level = next((levels[folder] for folder in _folders() if folder in levels), None)
    if level in ("TRUST_FOLDER", "TRUST_PARENT"):
        return Approval("yes", f"{path} trusts this folder")
    if level == "DO_NOT_TRUST":
        return Approval("no", f"{path} distrusts this folder", "Trust it with /permissions in gemini.")
    step = "Trust each new folder when gemini asks. In an untrusted one no hook runs."
    return Approval("unknown", "this folder is not among its trusted folders", step)


def _folders() -> list[Path]:
    return [Path.cwd(), *Path.cwd().parents]


def _json(path: str) -> dict[str, Any]:
    # Not `read_content`, since Claude Code's own state outgrows its limit.
    try:
        return JsonText(Path(path).read_bytes(), comments=True).value if os.path.isfile(path) else {}
    except (OSError, SettingsError):
        return {}

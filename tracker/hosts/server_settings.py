"""Reads how a host starts one of the user's MCP servers, which may tell where that server keeps its data."""

from __future__ import annotations

import os
import re
from typing import Any

from guard.tools.request import plain
from tracker.hosts import registry
from tracker.hosts.configuration import settings_in
from tracker.hosts.json_text import dig

# To a server that one of these starts, a path or `localhost` means something else.
_RUNS_ELSEWHERE = ("docker", "podman", "ssh", "kubectl", "wsl")
_ROOT_VARIABLES = ("workspaceFolder", "PWD")


def settings_of(host: str, root: str, alias: str) -> list[tuple[str, str]]:
    """Returns the arguments and variables with which a host starts the MCP server named `alias`.

    Each is a name and a value, and a plain argument has no name. The list is empty if the host's files define
    the alias in different ways, or if the server runs in another folder, a container or another machine.
    """
    definitions = _definitions(host, root, alias)
    if not definitions or any(item != definitions[0] for item in definitions):
        return []
    definition = definitions[0]
    words = [*_texts(definition.get("command")), *_texts(definition.get("args"))]
    programs = [os.path.basename(word).removesuffix(".exe") for word in words]
    if not words or definition.get("cwd") or any(program in _RUNS_ELSEWHERE for program in programs):
        return []
    settings = []
    for word in words[1:]:
        name, _, value = word.partition("=") if word.startswith("-") else ("", "", word)
        settings.append((name, value))
    variables = definition.get("env") or definition.get("environment")
    if isinstance(variables, dict):
        settings += [(name, value) for name, value in variables.items() if isinstance(value, str)]
    root_names = "|".join((*_ROOT_VARIABLES, *getattr(registry.host(host), "root_variables", ())))
    root_variable = rf"\$\{{(?:{root_names})(?::-\.)?\}}"
    return [(name, re.sub(root_variable, lambda _: root, value)) for name, value in settings]


def _definitions(host: str, root: str, alias: str) -> list[dict[str, Any]]:
    """Returns each entry for the MCP server named `alias` in the user's and the project's files of a host."""
    servers = registry.host(host).servers if host in registry.HOMES else None
    if servers is None:
        return []
    users = settings_in(servers.user_file())
    projects = settings_in(os.path.join(root, servers.project_file))
    # A host may keep a user's own servers for one project in the user's file.
    tables = [users.get(servers.key), dig(users, "projects", root, servers.key), projects.get(servers.key)]
    return [
        definition
        for table in tables
        if isinstance(table, dict)
        for name, definition in table.items()
        if plain(name) == plain(alias) and isinstance(definition, dict)
    ]


def _texts(value: object) -> list[str]:
    """Returns the strings in a value that is either a list or a single item."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]

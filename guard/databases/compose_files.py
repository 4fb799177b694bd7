"""Reads a project's Compose files as text."""

from __future__ import annotations

import posixpath
import re
from typing import Any

import yaml

from guard.analysis import tables
from guard.analysis.call import ProgramCall
from guard.analysis.values import UNKNOWN
from guard.databases.compose_variables import interpolated, with_env_file
from guard.databases.found import UnclearError, text_of
from guard.databases.images import Image, image_built_from, image_named
from guard.databases.surroundings import Surroundings, known
from guard.programs.options import Arguments

_STEMS = ("compose", "docker-compose")
_CHOOSING_VARIABLES = ("COMPOSE_FILE", "COMPOSE_ENV_FILES", "COMPOSE_DISABLE_ENV_FILE")
# With one of these, a service has settings from elsewhere, or other names for hosts, or other files.
_UNREAD_KEYS = ("extends", "network_mode", "links", "external_links", "volumes_from")


class _ComposeLoader(yaml.SafeLoader):
    """This YAML loader keeps booleans and numbers as text.

    PyYAML takes `no` for false and `12:30` for a number, and Compose does not.
    """

    def boolean(self, node: yaml.ScalarNode) -> str:
        return str(node.value.lower() if node.value.lower() in ("true", "false") else node.value)

    def number(self, node: yaml.ScalarNode) -> str:
        return str(node.value if ":" in node.value else self.construct_yaml_int(node))


_ComposeLoader.add_constructor("tag:yaml.org,2002:bool", _ComposeLoader.boolean)
_ComposeLoader.add_constructor("tag:yaml.org,2002:int", _ComposeLoader.number)


class _Shell(Surroundings):
    """These are the surroundings of the shell that starts Compose.

    They leave out the files of `--env-file`, which Compose reads by its own rules.
    """

    __slots__ = ()

    def _load_for(self, program: str, words: list[str], folder: str) -> None:
        if program != "--env-file":
            super()._load_for(program, words, folder)


class ComposeProject:
    """A Compose project is what the Compose files of one command say of its services.

    `call` is that of Compose itself, and `options` are Compose's own. `is_running` says that the command
    enters a container which runs already. Whatever cannot be told raises `UnclearError`.
    """

    def __init__(self, call: ProgramCall, options: Arguments, *, is_running: bool) -> None:
        host = self.host = _Shell(call)
        if is_running:
            # What the command sets does not reach a container that is running already.
            host.forced = dict.fromkeys(tables.flatten(call.state.variables))
        files = [host.path(path) for path in options.values("-f", "--file")]
        folder = options.value("--project-directory")
        is_searched_for = not files and not folder
        if not files:
            files = self._default_files(host.path(folder or "."))
        self.folder = host.path(folder or posixpath.dirname(files[0]))
        self._name = ""
        self._defaults: dict[str, str] = {}
        env_files = options.values("--env-file")
        if not env_files and is_searched_for and self.folder != host.folder and host.text(".env") is not None:
            # Versions of Compose differ on whether the working folder's file counts.
            raise UnclearError
        for path in env_files or [f"{self.folder}/.env"]:
            self._defaults = with_env_file(self._defaults, host.text(path) or "", host.get)
        if any(map(self._variable, _CHOOSING_VARIABLES)):
            raise UnclearError
        documents = [self._document_in(path) for path in files]
        self._layers = [_mapping(document.get("services")) for document in documents]
        self.services = sorted({name for layer in self._layers for name in layer})
        self._name = options.value("-p", "--project-name") or self._default_name(documents)

    def _default_name(self, documents: list[dict[str, Any]]) -> str:
        """Returns the project's name where no option gives one: from the variable, the last file that has
        one, or the folder.
        """
        named = [self.interpolated(document["name"]) for document in documents if document.get("name")]
        name = self._variable("COMPOSE_PROJECT_NAME") or (named or [posixpath.basename(self.folder)])[-1]
        return name if name == UNKNOWN else re.sub(r"[^a-z0-9_-]", "", name.lower()).lstrip("_-")

    def _variable(self, name: str) -> str | None:
        """Returns the value that Compose fills in for a variable, or None if it is not set.

        The shell overrides the env files.
        """
        if name == "COMPOSE_PROJECT_NAME" and self._name:
            return self._name
        if name == "PWD":
            return self.host.folder
        value = self.host.get(name)
        return self._defaults.get(name) if value is None else value

    def _default_files(self, start: str) -> list[str]:
        """Returns the Compose file and its override file in the nearest folder, from `start` upward, that has
        one.
        """
        for folder in self.host.folders_upward(start):
            main, overrides = self._files_in(folder, ""), self._files_in(folder, ".override")
            if len(main) > 1 or len(overrides) > 1:
                break
            if main:
                return main + overrides
        raise UnclearError

    def _files_in(self, folder: str, infix: str) -> list[str]:
        """Returns the Compose files in a folder whose names have the `infix`, such as `.override`, before
        their ending.
        """
        paths = [f"{folder}/{stem}{infix}.{ending}" for stem in _STEMS for ending in ("yaml", "yml")]
        return [path for path in paths if self.host.text(path) is not None]

    def _document_in(self, path: str) -> dict[str, Any]:
        """Returns the parsed Compose file.

        It raises `UnclearError` for one that is not valid, or that includes others.
        """
        try:
            document = yaml.load(self.host.text(path) or "", _ComposeLoader)
        except yaml.YAMLError:
            raise UnclearError from None
        if not isinstance(document, dict) or "include" in document:
            raise UnclearError
        return document

    def values(self, service: str, key: str) -> list[Any]:
        """Returns what each file says of one of a service's keys. A later file overrides an earlier."""
        parts = [_mapping(layer[service]) for layer in self._layers if service in layer]
        if not parts or any(name in part for part in parts for name in _UNREAD_KEYS):
            raise UnclearError
        return [part[key] for part in parts if part.get(key) is not None]

    def entries(self, service: str, key: str) -> list[Any]:
        """Returns the items of a key that is a list in each file, or one item alone."""
        lists = [value if isinstance(value, list) else [value] for value in self.values(service, key)]
        return [item for items in lists for item in items]

    def setting(self, service: str, key: str) -> str:
        """Returns the value of one of a service's keys, from the last file that sets it and with variables
        filled in, or else empty text.
        """
        values = self.values(service, key)
        return known(self.interpolated(values[-1])) if values else ""

    def interpolated(self, value: object) -> str:
        """Returns a value of a Compose file with its variables filled in, or the mark for unknown text if
        they cannot be.
        """
        if value is None:
            return ""
        return interpolated(value, self._variable) if isinstance(value, str) else UNKNOWN

    def image(self, service: str) -> Image:
        """Returns what is known of a service's image: from its Dockerfile if it is built, or else from its
        name.
        """
        build: dict[str, Any] = {}
        for value in self.values(service, "build"):
            build |= value if isinstance(value, dict) else {"context": value}
        if not build:
            return image_named(self.setting(service, "image"))
        context, file, target = (
            known(self.interpolated(build.get(key))) for key in ("context", "dockerfile", "target")
        )
        text = self.host.text(file or "Dockerfile", self.host.path(context or ".", self.folder))
        if text is None or "dockerfile_inline" in build:
            raise UnclearError
        return image_built_from(text, target)

    def variables(self, service: str) -> dict[str, str]:
        """Returns the variables that the Compose files give a service.

        `environment` overrides `env_file`, where the last file counts.
        """
        variables: dict[str, str] = {}
        for entry in self.entries(service, "env_file"):
            text = self._env_file(entry if isinstance(entry, dict) else {"path": entry})
            variables = with_env_file(variables, text, self._variable)
        for entry in self.entries(service, "environment"):
            if not isinstance(entry, dict):
                name, equals, value = text_of(entry).partition("=")
                entry = {name: value if equals else None}
            for name, value in entry.items():
                if "$" in text_of(name):
                    raise UnclearError
                variables[name] = self.interpolated(f"${{{name}}}" if value is None else value)
        return variables

    def _env_file(self, entry: dict[str, Any]) -> str:
        """Returns the text of the file in an `env_file` entry.

        It is empty for a missing file that is not required.
        """
        text = self.host.text(known(self.interpolated(entry.get("path"))), self.folder)
        if "format" in entry or (text is None and entry.get("required") != "false"):
            raise UnclearError
        return text or ""

    def mounts(self, service: str) -> dict[str, str | None]:
        """Returns what is mounted at each path: a path on this machine, or None for anything else."""
        mounts: dict[str, str | None] = {}
        for entry in self.entries(service, "volumes"):
            if isinstance(entry, dict):
                source, target = (known(self.interpolated(entry.get(key))) for key in ("source", "target"))
            else:
                # The colon of a drive separates nothing.
                first, *others = re.split(r"(?<!^[A-Za-z]):", known(self.interpolated(entry)))
                source, target = (first, others[0]) if others else ("", first)
            is_bind = isinstance(entry, dict) and entry.get("type") == "bind" and source[:1] != "~"
            is_path = is_bind or source.startswith((".", "/")) or source[1:3] == ":/"
            mounts[posixpath.normpath(target)] = self.host.path(source, self.folder) if is_path else None
        return mounts

    def is_neighbour(self, service: str, name: str) -> bool:
        """Tells whether a host's name leads from one service to the service of that name, and to no other."""
        if name == service or name not in self.services:
            return False
        renamings = [self.values(service, "extra_hosts")]
        for other in set(self.services) - {name}:
            for part in [_mapping(layer.get(other)) for layer in self._layers]:
                networks = part.get("networks")
                renamings.append([part.get("container_name"), part.get("hostname")])
                renamings.append(list(networks.values()) if isinstance(networks, dict) else [])
        if re.search(rf"'{re.escape(name)}[':=]", repr(renamings)):
            return False
        return not self._networks(service).isdisjoint(self._networks(name))

    def _networks(self, service: str) -> set[str]:
        """Returns the names of the networks that a service is on."""
        return {name for value in self.values(service, "networks") for name in value} or {"default"}


def _mapping(value: object) -> dict[str, Any]:
    """Returns a YAML mapping as it is, and an empty one for None. Any other value raises `UnclearError`."""
    if value is not None and not isinstance(value, dict):
        raise UnclearError
    return value or {}

"""Finds the project's own command that makes a dependency folder match its manifest and lock file again."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from grammar.text import ENCODING
from tracker.base.paths import ancestors, relative

Exists = Callable[[str], bool]


class Reinstall(NamedTuple):
    """A reinstall is a command that fills a dependency folder anew.

    `words` are a program and its arguments, for no shell. They are to be run in `folder`.
    """

    words: tuple[str, ...]
    folder: str


class _Installer(NamedTuple):
    """An installer is a command that fills a dependency folder, with the signs that a project uses it.

    It applies to a project that has all the `files`, if the last of them has a match for `pattern`. In
    `command`, `{folder}` is the dependency folder, from the project. `manager` is its name in a
    package.json's `packageManager`.
    """

    files: str
    command: str
    pattern: str = ""
    manager: str = ""


_BERRY = "yarn berry"
# In each table, the first installer that applies is the project's.
_NODE = (
    _Installer("package.json pnpm-lock.yaml", "pnpm install --frozen-lockfile", manager="pnpm"),
    # Bun can write a yarn.lock beside its own lock file.
    _Installer("package.json bun.lock", "bun install --frozen-lockfile", manager="bun"),
    _Installer("package.json bun.lockb", "bun install --frozen-lockfile", manager="bun"),
    _Installer("package.json yarn.lock", "yarn install --immutable", r"(?m)^__metadata:"),
    _Installer("package.json yarn.lock .yarnrc.yml", "yarn install --immutable"),
    _Installer("package.json yarn.lock", "yarn install --frozen-lockfile", manager="yarn"),
    _Installer("package.json package-lock.json", "npm ci", manager="npm"),
    _Installer("package.json npm-shrinkwrap.json", "npm ci", manager="npm"),
    _Installer("deno.lock", "deno install --frozen"),
    _Installer("package.json pnpm-workspace.yaml", "pnpm install"),
    _Installer("package.json .yarnrc.yml", "yarn install"),
    _Installer("package.json", "npm install", manager="npm"),
    # Only a `packageManager` leads here.
    _Installer("package.json yarn.lock", "yarn install --immutable", manager=_BERRY),
    _Installer("package.json", "yarn install", manager=_BERRY),
    _Installer("package.json", "yarn install", manager="yarn"),
    _Installer("package.json", "pnpm install", manager="pnpm"),
    _Installer("package.json", "bun install", manager="bun"),
)
# These tools fill the project's `.venv`, and no environment of another name.
_PYTHON_PROJECTS = (
    _Installer("pyproject.toml uv.lock", "uv sync"),
    # Poetry 2 has `sync`, and is the first to write this version.
    _Installer("pyproject.toml poetry.lock", "poetry sync", r'(?m)^lock-version = "(?:2\.[1-9]|[3-9])'),
    _Installer("pyproject.toml poetry.lock", "poetry install --sync"),
    _Installer("pyproject.toml pdm.lock", "pdm sync --clean"),
    _Installer("Pipfile Pipfile.lock", "pipenv sync --dev"),
    _Installer("Pipfile", "pipenv install --dev"),
    _Installer("pyproject.toml", "poetry install", r"(?m)^\[tool\.poetry[.\]]"),
    _Installer("pyproject.toml", "uv sync", r"(?m)^\[tool\.uv[.\]]"),
)
# Each command is the end of one that starts with the environment's pip.
_PIP = (
    _Installer("requirements.txt", "-r requirements.txt"),
    _Installer("pyproject.toml", "-e .", r"(?m)^\[project\]"),
    _Installer("setup.py", "-e ."),
)
_CONDA = (
    _Installer("environment.yml", "conda env update --prefix {folder} --file environment.yml --prune"),
    _Installer("environment.yaml", "conda env update --prefix {folder} --file environment.yaml --prune"),
)
# By the folder's path from its project.
_OTHERS = {
    "vendor": (_Installer("composer.json", "composer install"), _Installer("go.mod", "go mod vendor")),
    "vendor/bundle": (_Installer("Gemfile", "bundle install"),),
    "Pods": (_Installer("Podfile", "pod install"),),
    "deps": (_Installer("mix.exs", "mix deps.get"),),
    "bower_components": (_Installer("bower.json", "bower install"),),
    ".dart_tool": (
        _Installer("pubspec.yaml", "flutter pub get", r"\bsdk:\s*flutter\b"),
        _Installer("pubspec.yaml", "dart pub get"),
    ),
}


def reinstall_command(folder: str, exists: Exists = os.path.exists) -> Reinstall | None:
    """Returns the command that fills a dependency folder anew, such as `npm ci` for `node_modules`.

    It returns None for a folder that no manifest describes, such as a cache. `folder` is absolute. A plan
    passes an `exists` that tells which files there will be after the restore. Their content is always read
    from the disk.
    """
    folder = os.path.normpath(folder)
    project, name = os.path.split(folder)
    if name == "node_modules":
        return _for_node(project, exists)
    for ending, installers in _OTHERS.items():
        suffix = os.sep + os.path.normpath(ending)
        if folder.endswith(suffix):
            return _first_applying(installers, folder.removesuffix(suffix), folder, exists)
    if exists(os.path.join(folder, "conda-meta")):
        return _first_applying(_CONDA, project, folder, exists)
    if name == "site-packages":
        # After `python -m venv .`, the environment is the project itself.
        homes = (above for above in ancestors(folder) if exists(os.path.join(above, "pyvenv.cfg")))
        venv = next(homes, None)
        return (_with_pip(venv, venv, exists) or reinstall_command(venv, exists)) if venv else None
    command = _first_applying(_PYTHON_PROJECTS, project, folder, exists) if name == ".venv" else None
    return command or _with_pip(folder, project, exists)


def _first_applying(
    installers: tuple[_Installer, ...], project: str, folder: str, exists: Exists
) -> Reinstall | None:
    """Returns the command for `folder` of the first installer that applies to the project, or None."""
    for installer in installers:
        paths = [os.path.join(project, name) for name in installer.files.split()]
        if all(map(exists, paths)) and (
            not installer.pattern or re.search(installer.pattern, _text(paths[-1]))
        ):
            place = os.path.join(os.curdir, os.path.relpath(folder, project))
            words = tuple(word.replace("{folder}", place) for word in installer.command.split())
            return Reinstall(words, project)
    return None


def _for_node(package: str, exists: Exists) -> Reinstall | None:
    """Returns the command that fills a package's `node_modules`, to be run at the top of its workspace.

    A `packageManager` in package.json decides the tool. Otherwise the lock files do.
    """
    project = _workspace_of(package, exists) or package
    manager, _, version = str(_package_json(project).get("packageManager", "")).partition("@")
    if manager == "yarn" and not version.startswith(("0.", "1.")):
        manager = _BERRY
    declared = tuple(installer for installer in _NODE if manager and installer.manager == manager)
    return _first_applying(declared or _NODE, project, os.path.join(package, "node_modules"), exists)


def _workspace_of(package: str, exists: Exists) -> str | None:
    """Returns the folder above a package that lists it as a member, and so has its lock file."""
    for folder in ancestors(package):
        names = relative(package, folder).split("/")
        patterns = list(_members_of(folder, exists))
        is_listed = any(_fits(names, pattern) for pattern in patterns if not pattern.startswith("!"))
        is_excluded = any(_fits(names, pattern[1:]) for pattern in patterns if pattern.startswith("!"))
        if is_listed and not is_excluded:
            return folder
    return None


def _members_of(folder: str, exists: Exists) -> Iterator[str]:
    """Yields the patterns for the members of the workspace at `folder`, if there is one."""
    members: Any = None
    if exists(pnpm_file := os.path.join(folder, "pnpm-workspace.yaml")):
        import yaml

        try:
            members = yaml.safe_load(_text(pnpm_file))
        except yaml.YAMLError:
            return
    elif exists(os.path.join(folder, "package.json")):
        members = _package_json(folder).get("workspaces")
    if isinstance(members, dict):
        members = members.get("packages")
    if isinstance(members, list):
        yield from map(str, members)


def _fits(names: list[str], pattern: str) -> bool:
    """Tells whether the names of a path match a glob, in which only `**` stands for several of them."""
    first, _, rest = pattern.removeprefix("./").partition("/")
    if not first:
        return not names
    if first == "**":
        return any(_fits(names[start:], rest) for start in range(len(names) + 1))
    return bool(names) and fnmatchcase(names[0], first) and _fits(names[1:], rest)


def _with_pip(venv: str, project: str, exists: Exists) -> Reinstall | None:
    """Returns the command that installs a project's requirements into a virtual environment, with pip or uv.

    It returns None if `venv` is no such environment, or the project has no file that lists them.
    """
    settings = os.path.join(venv, "pyvenv.cfg")
    command = _first_applying(_PIP, project, venv, exists) if exists(settings) else None
    if command is None:
        return None
    # Windows looks for a relative program from the caller's folder, and not from the one that it is run in.
    python = os.path.join(venv, "Scripts", "python.exe")
    if not exists(python):
        python = os.path.relpath(os.path.join(venv, "bin", "python"), project)
    # An environment that uv has made has no pip.
    if re.search(r"(?m)^uv = ", _text(settings)):
        return Reinstall(("uv", "pip", "install", "--python", python, *command.words), project)
    return Reinstall((python, "-m", "pip", "install", *command.words), project)


def _package_json(folder: str) -> dict[str, Any]:
    """Returns the content of the folder's package.json, or an empty dict if it is missing or invalid."""
    try:
        manifest = json.loads(_text(os.path.join(folder, "package.json")))
    except ValueError:
        return {}
    return manifest if isinstance(manifest, dict) else {}


def _text(path: str) -> str:
    """Returns a file's text, or "" if it cannot be read or is not back yet."""
    try:
        with open(path, encoding=ENCODING, errors="replace") as file:
            return file.read()
    except OSError:
        return ""

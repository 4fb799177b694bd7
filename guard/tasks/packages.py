"""Reads a `package.json` for its scripts, and for the packages of its workspace."""

from __future__ import annotations

import json
import re
from fnmatch import fnmatchcase
from itertools import islice

from guard.analysis.disk import REMADE
from guard.analysis.script_files import text_at
from guard.analysis.values import as_typed, is_known, without_marks
from guard.tasks.runs import TaskFileSpan, folders_upward, is_file, nearest_file, quoted, task_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from guard.analysis.call import ProgramCall

_MAX_PACKAGES = 300
_MAX_FOLDERS = 2000
_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies")


class Package:
    """A package is a folder, with the `fields` of its `package.json`. It has none if that cannot be read."""

    __slots__ = ("folder", "fields")

    def __init__(self, call: ProgramCall, folder: str) -> None:
        self.folder = folder
        self.fields = _json_in(call, f"{folder}/package.json")

    @classmethod
    def nearest(cls, call: ProgramCall) -> Package | None:
        """Returns the package that the call's working folder is in, or None."""
        path = nearest_file(call, ["package.json"])
        return cls(call, path.rpartition("/")[0]) if path else None

    @property
    def name(self) -> str:
        return str(self.fields.get("name", ""))

    @property
    def scripts(self) -> dict[str, str]:
        return self._strings_in("scripts")

    @property
    def dependencies(self) -> set[str]:
        return {name for key in _DEPENDENCIES for name in self._strings_in(key)}

    def run(self, call: ProgramCall, name: str, args: Sequence[str] = (), *, with_hooks: bool = True) -> None:
        """Follows a script, if the package has it. `with_hooks`, its `pre` and `post` scripts run too."""
        if name in self.scripts:
            for each in (f"pre{name}", name, f"post{name}") if with_hooks else (name,):
                self.run_alone(call, each, args if each == name else ())

    def run_alone(self, call: ProgramCall, name: str, args: Sequence[str] = ()) -> None:
        """Follows one script, if the package has it, in the package's folder and with npm's variables set."""
        code = self.scripts.get(name)
        if code is None or (file := task_file(call, f"{self.folder}/package.json")) is None:
            return
        key = re.compile(re.escape(json.dumps(name, ensure_ascii=False)) + r"\s*:.*")
        found = key.search(file, max(file.find('"scripts"'), 0))
        variables = {f"npm_package_config_{key}": value for key, value in self._strings_in("config").items()}
        variables |= {f"npm_package_{key}": str(self.fields.get(key, "")) for key in ("name", "version")}
        variables |= {"npm_lifecycle_event": name, "npm_execpath": "npm"}
        variables = {key: without_marks(value) for key, value in variables.items()} | {"INIT_CWD": call.cwd}
        code = " ".join([without_marks(code).replace("\0", ""), *map(quoted, args)])
        TaskFileSpan(file, *(found.span() if found else (0, 0))).run(call, code, self.folder, variables)

    def _strings_in(self, key: str) -> dict[str, str]:
        """Returns those entries of the object under `key` whose values are strings."""
        table = self.fields.get(key)
        pairs = table.items() if isinstance(table, dict) else ()
        return {name: value for name, value in pairs if isinstance(value, str)}


def workspace_of(call: ProgramCall) -> tuple[Package | None, list[Package]]:
    """Returns the root of the workspace around the working folder and its packages, or None
    and no packages.
    """
    for folder in folders_upward(call.cwd):
        root = Package(call, folder)
        if patterns := _workspace_patterns(call, root):
            excluded = [pattern[1:].removeprefix("./") for pattern in patterns if pattern.startswith("!")]
            found = (
                place
                for pattern in patterns
                for place in _folders_matching(call, folder, pattern)
                if not any(fnmatchcase(f"{place[len(folder) + 1 :]}", each) for each in excluded)
                if is_file(call, f"{place}/package.json")
            )
            return root, [Package(call, place) for place in list(dict.fromkeys(found))[:_MAX_PACKAGES]]
    return None, []


def matching(call: ProgramCall, packages: list[Package], selectors: Sequence[str]) -> list[Package]:
    """Returns the packages that the selectors choose, less those that one with `!` chooses.

    With no other selector, all are chosen.
    """
    wanted = [each for each in selectors if not each.startswith("!")]
    chosen = (
        [package for each in wanted for package in _selected(call, packages, each)] if wanted else packages
    )
    spared = [
        package for each in selectors if each[:1] == "!" for package in _selected(call, packages, each[1:])
    ]
    return [package for package in dict.fromkeys(chosen) if package not in spared]


def _selected(call: ProgramCall, packages: list[Package], selector: str) -> list[Package]:
    """Returns the packages that one selector chooses by name or by folder, with pnpm's globs.

    `...` after it adds their dependencies, and before it their dependents. A selector that depends on git, or
    is not known, chooses them all.
    """
    core = as_typed(selector).removeprefix("...").removesuffix("...").strip("^{}")
    if core.startswith("[") or not is_known(core):
        return packages
    folder = call.analysis.site.paths.normalise(call.absolute(core))
    chosen = [
        package
        for package in packages
        if fnmatchcase(package.name, core)
        or fnmatchcase(package.name.rpartition("/")[2], core)
        or fnmatchcase(f"{package.folder}/", f"{folder}/*")
        or fnmatchcase(package.folder, folder)
    ]
    for package in chosen:
        if selector.endswith("..."):
            chosen += [
                other for other in packages if other.name in package.dependencies and other not in chosen
            ]
        if selector.startswith("..."):
            chosen += [
                other for other in packages if package.name in other.dependencies and other not in chosen
            ]
    return chosen


def _workspace_patterns(call: ProgramCall, root: Package) -> list[str]:
    """Returns the globs for a workspace's packages, from pnpm's file, `package.json` or `lerna.json`."""
    listed = root.fields.get("workspaces") or _json_in(call, f"{root.folder}/lerna.json")
    if found := text_at(call, f"{root.folder}/pnpm-workspace.yaml"):
        import yaml

        try:
            listed = yaml.safe_load(found[1])
        except (yaml.YAMLError, ValueError, RecursionError):
            return []
    patterns = listed.get("packages") if isinstance(listed, dict) else listed
    return (
        [without_marks(each) for each in patterns if isinstance(each, str)]
        if isinstance(patterns, list)
        else []
    )


def _folders_matching(call: ProgramCall, top: str, pattern: str) -> Iterator[str]:
    """Yields the folders below `top` that a workspace's glob may match. An exclusion (`!`) matches none.

    A wildcard passes over hidden folders, and over those that tools make again, such as `node_modules`.
    """
    disk = call.analysis.site.disk
    if not disk or pattern.startswith("!"):
        return
    # Each entry is a folder, and the names of the pattern that are left to match below it.
    pending = [(top, [name for name in pattern.split("/") if name not in ("", ".")])]
    for folder, names in islice(pending, _MAX_FOLDERS):
        if not names:
            yield folder
        elif "*" not in names[0]:
            pending.append((f"{folder}/{names[0]}", names[1:]))
        else:
            left = names[1:]
            if names[0] == "**":
                # It stands for no folder at all, or for one and then any more.
                pending.append((folder, left))
                left = names
            for name in disk.names_in(folder, True):
                if name not in REMADE and name[0] != "." and fnmatchcase(name, names[0]):
                    pending.append((f"{folder}/{name}", left))


def _json_in(call: ProgramCall, path: str) -> dict[str, Any]:
    """Returns the object in a JSON file, or an empty one if the file is missing or holds no valid object."""
    found = text_at(call, path)
    try:
        fields = json.loads(found[1]) if found else None
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}

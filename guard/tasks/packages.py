"""A `package.json`: its scripts, and the packages of its workspace."""

from __future__ import annotations

import json
import re
from fnmatch import fnmatchcase
from itertools import islice

from guard.analysis.disk import REMADE
from guard.analysis.script_files import text_at
from guard.analysis.values import as_typed, is_known, without_marks
from guard.tasks.runs import Place, folders_upward, is_file, nearest_file, quoted, task_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from guard.analysis.call import ProgramCall

_MAX_PACKAGES = 300
_MAX_FOLDERS = 2000
_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies")


class Package:
    __slots__ = ("folder", "fields")

    def __init__(self, call: ProgramCall, folder: str) -> None:
        self.folder = folder
        self.fields = _json_in(call, f"{folder}/package.json")

    @classmethod
    def nearest(cls, call: ProgramCall) -> Package | None:
        path = nearest_file(call, ["package.json"])
        return cls(call, path.rpartition("/")[0]) if path else None

    @property
    def name(self) -> str:
        return str(self.fields.get("name", ""))

    @property
    def scripts(self) -> dict[str, str]:
        return self._texts("scripts")

    @property
    def dependencies(self) -> set[str]:
        return {name for key in _DEPENDENCIES for name in self._texts(key)}

    def run(self, call: ProgramCall, name: str, args: Sequence[str] = (), *, with_hooks: bool = True) -> None:
        """`with_hooks`, its `pre` and `post` scripts run too."""
        if name in self.scripts:
            for each in (f"pre{name}", name, f"post{name}") if with_hooks else (name,):
                self.run_alone(call, each, args if each == name else ())

    def run_alone(self, call: ProgramCall, name: str, args: Sequence[str] = ()) -> None:
        code = self.scripts.get(name)
        if code is None or (file := task_file(call, f"{self.folder}/package.json")) is None:
            return
        key = re.compile(re.escape(json.dumps(name, ensure_ascii=False)) + r"\s*:.*")
        found = key.search(file, max(file.find('"scripts"'), 0))
        variables = {f"npm_package_config_{key}": value for key, value in self._texts("config").items()}
        variables |= {f"npm_package_{key}": str(self.fields.get(key, "")) for key in ("name", "version")}
        variables |= {"npm_lifecycle_event": name, "npm_execpath": "npm"}
        variables = {key: without_marks(value) for key, value in variables.items()} | {"INIT_CWD": call.cwd}
        code = " ".join([without_marks(code).replace("\0", ""), *map(quoted, args)])
        Place(file, *(found.span() if found else (0, 0))).run(call, code, self.folder, variables)

    def _texts(self, key: str) -> dict[str, str]:
        table = self.fields.get(key)
        pairs = table.items() if isinstance(table, dict) else ()
        return {name: value for name, value in pairs if isinstance(value, str)}


def workspace_of(call: ProgramCall) -> tuple[Package | None, list[Package]]:
    """The root of the workspace around the working folder, and its packages."""
    for folder in folders_upward(call.cwd):
        root = Package(call, folder)
        if patterns := _patterns_of(call, root):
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
    """By name or folder, with pnpm's globs, `!` and `...`. One that depends on git selects them all."""
    wanted = [each for each in selectors if not each.startswith("!")]
    chosen = (
        [package for each in wanted for package in _selected(call, packages, each)] if wanted else packages
    )
    spared = [
        package for each in selectors if each[:1] == "!" for package in _selected(call, packages, each[1:])
    ]
    return [package for package in dict.fromkeys(chosen) if package not in spared]


def _selected(call: ProgramCall, packages: list[Package], selector: str) -> list[Package]:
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


def _patterns_of(call: ProgramCall, root: Package) -> list[str]:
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
    disk = call.analysis.site.disk
    pending = [(top, [name for name in pattern.split("/") if name not in ("", ".")])]
    for folder, names in islice(pending, _MAX_FOLDERS) if disk and not pattern.startswith("!") else ():
        if not names:
            yield folder
        elif "*" not in names[0]:
            pending.append((f"{folder}/{names[0]}", names[1:]))
        elif disk:
            is_deep = names[0] == "**"
            inner = (each for each in disk.names_in(folder, True) if each not in REMADE and each[0] != ".")
            pending += [(folder, names[1:])] * is_deep
            pending += [
                (f"{folder}/{each}", names[not is_deep :]) for each in inner if fnmatchcase(each, names[0])
            ]


def _json_in(call: ProgramCall, path: str) -> dict[str, Any]:
    found = text_at(call, path)
    try:
        fields = json.loads(found[1]) if found else None
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}

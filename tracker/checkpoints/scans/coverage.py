"""Decides what checkpoints leave out: the folders that a build remakes, and what the user skips."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from guard.analysis.disk import REMADE
from guard.settings import load_settings
from tracker.base.cloud import is_only_in_cloud
from tracker.base.events import Session
from tracker.base.paths import ancestors, is_covered, is_within, relative
from tracker.checkpoints.store.project import Project
from tracker.git import repositories
from tracker.git.commands import GitError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

    from tracker.git.tracked import TrackedFolders

# These names alone show that a build remakes a folder. People also call their own `venv` or `target`.
_SURE_NAMES = REMADE - {"venv", "target"}
_PACKAGE_FOLDERS = frozenset(("node_modules", "bower_components", ".venv"))
_VENV_SIGN = "pyvenv.cfg"
_MARKER_FILES = frozenset(("CACHEDIR.TAG", "conda-meta", _VENV_SIGN))
_IN_A_VENV = _MARKER_FILES | set(
    "bin lib lib64 include share etc man Scripts Lib Include .gitignore .lock".split()
)
_BUILD_FILES = ("Cargo.toml", "pom.xml", "build.sbt", "project.clj")
_IN_A_TARGET = "debug release .rustc_info.json classes test-classes maven-* scala-* streams".split()
# These may hold work, so they are saved. But if git ignores one, what is too large in it is no loss.
_OUTPUT_FOLDERS = frozenset(("build", "_build", "dist", "out", "obj", "coverage", "cache", "DerivedData"))


class Coverage:
    """A coverage tells which files and folders of a project are saved, and which are left out.

    `keep` and `skip` are the settings: gitignore patterns, as seen from the root. Where the root lies below
    the top of its work tree, `around` has the top's own settings, which hold outside the root.
    """

    def __init__(
        self, root: str, keep: Sequence[str] = (), skip: Sequence[str] = (), around: Coverage | None = None
    ) -> None:
        self.root = root
        self.keep = list(keep)
        self.skip = list(skip)
        self._around = around
        self._owners = repositories.Owners()
        self._remade_by_folder: dict[str, bool] = {}
        self._tracked: dict[str, TrackedFolders] = {}

    def packed(self) -> tuple[Any, ...]:
        """Returns the coverage as plain values that can be stored. `unpack` reads them back."""
        return self.root, self.keep, self.skip, self._around.packed() if self._around else None

    @classmethod
    def unpack(cls, fields: Sequence[Any]) -> Coverage:
        root, keep, skip, around = fields
        return cls(root, keep, skip, cls.unpack(around) if around else None)

    @property
    def patterns(self) -> list[list[str]]:
        """Returns all `keep` and `skip` patterns. Two scans with equal ones leave out the same files."""
        patterns = [self.keep, self.skip]
        if self._around and any((*patterns, *self._around.patterns)):
            return [*patterns, *self._around.patterns, [self.root]]
        return patterns

    def is_kept(self, path: str) -> bool:
        """Tells whether the setting `keep` matches the path."""
        if self._around and not is_within(path, self.root):
            return self._around.is_kept(path)
        return bool(self.keep) and self._matches(self._keep_spec, path)

    def is_skipped(self, path: str, *, is_folder: bool = False) -> bool:
        """Tells whether the setting `skip` matches the path."""
        if self._around and not is_within(path, self.root):
            return self._around.is_skipped(path, is_folder=is_folder)
        return bool(self.skip) and self._matches(self._skip_spec, path + os.sep if is_folder else path)

    def is_remade(self, folder: str, names: Collection[str] | None = None) -> bool:
        """Tells whether a build remakes all that is in the folder, so that it need not be saved.

        That is never so if git tracks something in it, or `keep` names it. `names` are its entries, if they
        are at hand.
        """
        return self._looks_remade(folder, names) and not (self._leads_to_kept(folder) or self._tracks(folder))

    def dependency_folder_of(self, path: str) -> str | None:
        """Returns the folder of installed packages that holds the path, unless it is in a cache there."""
        folders = [path, *ancestors(path)]
        for folder in folders:
            if folder != path and is_dependency_folder(folder) and self.is_remade(folder):
                return folder
            if os.path.basename(folder) in _SURE_NAMES - _PACKAGE_FOLDERS:
                break
        return None

    def output_among(self, paths: Collection[str]) -> set[str]:
        """Returns the paths that are a build's output: in a folder such as `dist` that git ignores."""
        from tracker.git.status import ignored_among

        top = self._owners[self.root]
        folders = {
            folder
            for parent in set(map(os.path.dirname, paths))
            for folder in (parent, *ancestors(parent))
            if os.path.basename(folder) in _OUTPUT_FOLDERS and not is_within(self.root, folder)
            if top and is_within(folder, top)
        }
        try:
            ignored = ignored_among(top, folders) if top else set()
        except GitError:
            return set()
        return {path for path in paths if is_covered(path, ignored) and not self.is_kept(path)}

    def _looks_remade(self, folder: str, names: Collection[str] | None = None) -> bool:
        """Tells whether the folder, or one above it, looks like one that a build makes.

        The root and the folders above it never do. The answer is cached.
        """
        if folder not in self._remade_by_folder:
            parent, _, name = folder.rpartition(os.sep)
            self._remade_by_folder[folder] = (
                bool(parent and name)
                and not is_within(self.root, folder)
                and (self._looks_remade(parent) or _is_made_by_a_build(folder, name, names))
            )
        return self._remade_by_folder[folder]

    def _tracks(self, folder: str) -> bool:
        """Tells whether the folder is the top of a work tree, or holds a file that git tracks."""
        from tracker.git.tracked import TrackedFolders

        top = self._owners[folder]
        # A repository that a package manager has cloned does not count.
        if top is None or self._looks_remade(os.path.dirname(top)):
            return False
        return top == folder or folder in self._tracked.setdefault(top, TrackedFolders(top))

    def _leads_to_kept(self, folder: str) -> bool:
        """Tells whether a `keep` pattern matches the folder, or names it on the way to something inside.

        A pattern has to name the folder, since `*.db` would otherwise have every `node_modules` searched.
        """
        if not is_within(folder, self.root):
            return self._around is not None and self._around._leads_to_kept(folder)
        if not self.keep:
            return False
        names = relative(folder, self.root).split("/")
        patterns = (pattern.strip().strip("/").split("/") for pattern in self.keep)
        return self._matches(self._keep_spec, folder + os.sep) or any(
            _leads_through(parts, names) for parts in patterns if len(parts) > 1
        )

    def _matches(self, spec: GitIgnoreSpec, path: str) -> bool:
        return is_within(path, self.root) and spec.match_file(relative(path, self.root))

    @cached_property
    def _keep_spec(self) -> GitIgnoreSpec:
        return _compiled(self.keep)

    @cached_property
    def _skip_spec(self) -> GitIgnoreSpec:
        return _compiled(self.skip)


def coverage_for(session: Session) -> Coverage:
    """Returns the coverage that the session's settings, and those of its work tree's top, lead to."""
    project, around = Project.for_root(session.root), None
    if project.scope != project.root:
        at_top = load_settings(project.folder, host_files=session.host_files)
        around = Coverage(project.folder, at_top.keep, at_top.skip)
    return Coverage(project.root, session.settings.keep, session.settings.skip, around)


def is_dependency_folder(folder: str) -> bool:
    """Tells whether a folder that a build remakes holds installed packages, and not a cache or an output."""
    if os.path.basename(folder) in _PACKAGE_FOLDERS:
        return True
    return any(os.path.lexists(os.path.join(folder, sign)) for sign in (_VENV_SIGN, "conda-meta"))


def _compiled(patterns: list[str]) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns)


def _leads_through(parts: list[str], names: list[str]) -> bool:
    """Tells whether a pattern may match below a folder. `parts` and `names` are the two, split at slashes.

    A pattern that starts with `**` has to spell out one of the folder's names.
    """
    if parts[:1] == ["**"]:
        return any(name in parts[1:] for name in names)
    for part, name in zip(parts, names, strict=False):
        if part == "**" or not fnmatchcase(name, part):
            return part == "**"
    return len(parts) > len(names)


def _is_made_by_a_build(folder: str, name: str, names: Collection[str] | None) -> bool:
    """Tells from a folder's `name` and its entries whether it is a cache, an environment or a build's target.

    `names` are the entries. If they are None, the folder is listed only where it is likely to be one.
    """
    if name in _SURE_NAMES:
        return True
    if name == "site-packages":
        # It is `VENV/Lib/site-packages` on Windows, and `VENV/lib/pythonX.Y/site-packages` elsewhere.
        environments = list(ancestors(folder))[1:3]
        return any(os.path.exists(os.path.join(above, _VENV_SIGN)) for above in environments)
    if names is None:
        if is_only_in_cloud(folder):
            return False
        is_likely = name == "target" or any(
            os.path.lexists(os.path.join(folder, sign)) for sign in _MARKER_FILES
        )
        try:
            names = os.listdir(folder) if is_likely else []
        except OSError:
            return False
    if not _MARKER_FILES.isdisjoint(names):
        # `python -m venv .` puts its files among the work.
        return _VENV_SIGN not in names or _IN_A_VENV.issuperset(names)
    return (
        name == "target"
        and any(os.path.exists(os.path.join(os.path.dirname(folder), file)) for file in _BUILD_FILES)
        and any(fnmatchcase(entry, sign) for entry in names for sign in _IN_A_TARGET)
    )

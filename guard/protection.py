"""The paths that need a question even inside the project."""

from __future__ import annotations

import os

from guard.analysis import changes
from guard.analysis.paths import child
from guard.analysis.state import GONE
from guard.analysis.values import BELOW, EVERY, has_glob, is_known

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.changes import Change
    from guard.analysis.site import Site

# In the root or the home folder, each of these can switch the guard off.
_SETTINGS = (
    ".ringfence.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".pi/settings.json",
    ".pi/agent/settings.json",
    ".pi/agent/extensions/ringfence",
    ".config/ringfence",
)
_EVERYTHING_BELOW = f"/{BELOW}/{EVERY}"


def protection_of(site: Site, change: Change, path: str) -> str | None:
    """Why a change to this resolved path is protected, if it is."""
    if change.action in (changes.REPOSITORY, changes.NEW_REPOSITORY):
        return None
    takes_tree = change.action == changes.DELETE and (change.recursive or path.endswith(_EVERYTHING_BELOW))
    if takes_tree:
        path = path.removesuffix(_EVERYTHING_BELOW) or "/"
        if _covers(path, site.root):
            return "and with it the whole project"
    names = path.split("/")
    if not takes_tree and "/." not in path and EVERY not in path and site.disk is None:
        return _settings_protection(site, path, False) if "ringfence" in path else None
    # Where the project itself lies in a `.git`, as some worktrees do, that one does not count.
    own = len(site.root.split("/")) if site.paths.is_within(path, site.root) else 0
    for index, name in enumerate(names[own:], own):
        if _may_be(name, ".git") and (
            is_known(name) or _may_hit_git(site, names[:index], takes_tree, names[index + 1 :])
        ):
            return "which is git's own"
    if takes_tree and not change.moved and (repository := _repository_in(site, path)):
        return f"and with it {site.paths.show(repository)}"
    return _settings_protection(site, path, takes_tree)


def _may_hit_git(site: Site, before: list[str], takes_tree: bool, after: list[str]) -> bool:
    """Whether a glob that fits the name `.git` is to be taken for one."""
    folder = "/".join(before) or "/"
    if not (takes_tree or after) or not is_known(folder):
        return False
    return folder == site.root if site.disk is None else site.disk.look(child(folder, ".git"))[0] is not GONE


def _repository_in(site: Site, path: str) -> str | None:
    start = path
    while not is_known(start):
        start = start.rpartition("/")[0] or "/"
    if site.disk is None or site.disk.look(start)[0][0] != "folder" or not is_known(_without_globs(path)):
        return None
    if any(
        site.paths.is_within(start, folder) for folder in site.temp_folders()
    ) and not site.paths.is_within(start, site.root):
        return None
    return next((found for found in site.disk.survey(start)[0] if _covers(path, found)), None)


def _settings_protection(site: Site, path: str, takes_tree: bool) -> str | None:
    places = [child(folder, name) for folder in (site.root, site.real(site.home)) for name in _SETTINGS]
    if os.environ.get("XDG_CONFIG_HOME"):
        places.append(site.real(child(os.environ["XDG_CONFIG_HOME"], "ringfence")))
    for place in places:
        is_hit = (
            _covers(place, path)
            if is_known(path)
            else _covers(path, place) and path.count("/") == place.count("/")
        )
        is_taken = takes_tree and _covers(path, place)
        exists = site.disk is None or site.disk.look(place)[0] is not GONE
        if (is_hit and (is_known(path) or exists)) or (is_taken and exists):
            return "which holds settings of the guard or its hooks"
    return None


def _covers(pattern: str, path: str) -> bool:
    """Whether `path` is, or is below, something that `pattern` names."""
    wanted, names = pattern.rstrip("/").split("/"), path.rstrip("/").split("/")
    return len(wanted) <= len(names) and all(map(_may_be, wanted, names))


def _may_be(pattern: str, name: str) -> bool:
    # Letter case is ignored, as it is on the usual disks of macOS and Windows.
    if not has_glob(pattern):
        return pattern.lower() == name.lower()
    from guard.analysis.patterns import matches_name

    return matches_name(pattern.lower(), name.lower())


def _without_globs(path: str) -> str:
    return "/".join(name for name in path.split("/") if not has_glob(name))

"""Knows the paths that need a question even inside the project."""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.paths import child
from guard.analysis.state import FOLDER, GONE
from guard.analysis.values import EVERY, EVERYTHING_BELOW, has_glob, is_known
from guard.host_files import HOST_FILES
from guard.worktrees import folders_up_to_top

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.changes import PredictedChange
    from guard.analysis.site import Site

# Ringfence's own settings and state, in the form of HOST_FILES.
_OWN_FILES: dict[str, tuple[str, ...]] = {
    "": (".ringfence.json", ".config/ringfence", ".local/state/ringfence"),
    "XDG_CONFIG_HOME": ("ringfence",),
    "XDG_STATE_HOME": ("ringfence",),
}


def protection_of(site: Site, change: PredictedChange, path: str) -> str | None:
    """Returns why a change to this resolved path is protected, as the end of a message, or None if it is not.

    Protected are the project as a whole, git's own files, nested repositories, and the guard's settings and
    state.
    """
    if change.action in (changes.REPOSITORY, changes.NEW_REPOSITORY):
        return None
    takes_tree = change.action == changes.DELETE and change.recursive
    whole = path
    if change.action == changes.DELETE and path.endswith(EVERYTHING_BELOW):
        takes_tree = True
        path = path.removesuffix(EVERYTHING_BELOW) or "/"
    if takes_tree and _covers(path, site.root):
        return "and with it the whole project"
    if _is_gits_own(site, path, takes_tree):
        from guard.git_scratch import is_scratch_in_git_folder

        if not is_scratch_in_git_folder(site, change, path):
            return "which is git's own"
    # When git removes a linked work tree or a submodule, the commits that were made there stay.
    spares_history = change.moved or change.program.startswith(("git rm", "git worktree"))
    if takes_tree and not spares_history and (repository := _repository_in(site, path)):
        return f"and with it {site.paths.show(repository)}"
    if holds_settings(site, path, takes_tree):
        return "which holds settings of the guard or its hooks"
    if change.recursive or not is_known(whole):
        from guard.own_folders import own_folder_reached

        if folder := own_folder_reached(site, change, whole):
            return f"which reaches Ringfence's own files in {site.paths.show(folder)}"
    return None


def _is_gits_own(site: Site, path: str, takes_tree: bool) -> bool:
    """Tells whether a path is, or is in, a `.git`, or has a glob that matches one which exists.

    A glob in the last name counts only if the change `takes_tree`, as a recursive delete does.
    """
    names = path.split("/")
    # Where the project itself lies in a `.git`, as some worktrees do, that one does not count.
    first = site.root.rstrip("/").count("/") + 1 if site.paths.is_within(path, site.root) else 0
    for index, name in enumerate(names[first:], first):
        if name.lower() == ".git":
            return True
        if (takes_tree or index < len(names) - 1) and has_glob(name) and _may_be(name, ".git"):
            folder = "/".join(names[:index]) or "/"
            # With no disk to ask, only the root is taken to have a `.git`.
            has_git = folder == site.root if site.disk is None else _exists(site, child(folder, ".git"))
            if has_git:
                return True
    return False


def _repository_in(site: Site, path: str) -> str | None:
    """Returns a `.git` that a recursive delete of this path or glob would take with it, or None."""
    start = path
    while not is_known(start):
        start = start.rpartition("/")[0] or "/"
    if site.disk is None or site.disk.look(start)[0] is not FOLDER:
        return None
    # A clone in a temp folder is there to be thrown away.
    is_temporary = any(site.paths.is_within(start, folder) for folder in site.temp_folders())
    if is_temporary and not site.paths.is_within(start, site.root):
        return None
    return next((git_folder for git_folder in site.disk.survey(start)[0] if _covers(path, git_folder)), None)


def holds_settings(site: Site, path: str, takes_tree: bool) -> bool:
    """Tells whether a path or glob hits the settings or state of the guard, or the files that set up its
    hooks.

    If the change `takes_tree`, as a recursive delete does, a folder above such a file counts too.
    """
    is_likely = "/." in path or "ringfence" in path.lower() or path.endswith((".json", ".toml"))
    if not takes_tree and not is_likely and site.disk is None:
        return False
    places, starts = site.protected = site.protected or _settings_places(site)
    if is_known(path) and f"{path.lower()}/".startswith(starts):
        return True
    if not takes_tree and (is_known(path) or f"/{EVERY}" in path):
        return False
    taken = (place for place in places if takes_tree or place.count("/") == path.count("/"))
    # With no disk to ask, a host's own folder is taken to have our hooks. A `.github` is not.
    likely = (place for place in taken if site.disk is not None or "/.github/" not in place)
    return any(_covers(path, place) and _exists(site, place) for place in likely)


def _settings_places(site: Site) -> tuple[list[str], tuple[str, ...]]:
    """Returns the paths with the guard's settings, state and hooks, and the prefix of all that lies in each.

    The prefixes are in small letters and end in a slash.
    """
    places = []
    for files in (_OWN_FILES, *HOST_FILES.values()):
        for variable, names in files.items():
            if not variable:
                places += [child(folder, name) for folder in (site.root, site.home) for name in names]
            elif moved := site.environment.get(variable):
                places += [site.located(child(moved, name)) for name in names]
    if site.disk is not None:
        # A file further up in the work tree tightens the guard too.
        places += [child(folder, ".ringfence.json") for folder in folders_up_to_top(site.root)[1:]]
        # People keep such files elsewhere, and link to them.
        places += [site.disk.real(place) for place in places]
    return places, tuple(place.lower().rstrip("/") + "/" for place in places)


def _exists(site: Site, path: str) -> bool:
    """Tells whether a known path is on the disk. With no disk to ask, every path is taken to exist."""
    return site.disk is None or (is_known(path) and site.disk.look(path)[0] is not GONE)


def _covers(pattern: str, path: str) -> bool:
    """Tells whether `path` is, or is below, something that `pattern` names, in any letter case."""
    if not has_glob(pattern):
        return f"{path.lower()}/".startswith(pattern.lower().rstrip("/") + "/")
    wanted, names = pattern.split("/"), path.split("/")
    return len(wanted) <= len(names) and all(map(_may_be, wanted, names))


def _may_be(pattern: str, name: str) -> bool:
    """Tells whether a glob pattern matches a file's name in any letter case."""
    from guard.analysis.patterns import matches_name

    # Letter case is ignored, as it is on the usual disks of macOS and Windows.
    return matches_name(pattern.lower(), name.lower())

"""Follows copying, moving and linking: where each source lands, and what is there afterwards."""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.paths import base_name, child, climbed_folders, parent_folders
from guard.analysis.resolution import entries_at, links_below
from guard.analysis.state import AS_BEFORE, EMPTY_FOLDER, FILE, FOLDER, GONE, LINK, Entry
from guard.analysis.values import NAME, has_glob, is_exact
from guard.programs.declared import is_remote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall
    from guard.programs.models import Model

_SOURCES = ("copy", "move", "link", "symlink")


def transfer_declared(call: ProgramCall, model: Model, parts: list[tuple[str, str]]) -> None:
    """Records the copy, move or link that a model declares through the roles of its arguments.

    `parts` has the role and the value of each argument.
    """
    kind = next((role[:-3] for role in model.get("operands", ()) if role[:-3] in _SOURCES), "copy")
    sources = [value for role, value in parts if role in _SOURCES]
    destinations = [value for role, value in parts if role == "destination"]
    folders = [value for role, value in parts if role == "into"]
    if folders:
        # Of a glob's matches, the option takes only the first.
        sources = sources + destinations + list(filter(has_glob, folders))
        destinations = [folders[-1] + "/"]
    elif not sources and kind in ("link", "symlink"):
        sources, destinations = destinations, ["./"]
    elif not sources:
        # A glob, or what xargs adds, may be both.
        sources = [path for path in destinations if not is_exact(path)]
    for destination in destinations:
        remote = model.get("remote", False)
        if remote and is_remote(destination):
            from guard.programs.remote_copies import overwrite_elsewhere

            overwrite_elsewhere(call, sources, destination)
            for source in sources if kind == "move" else ():
                call.delete(source, recursive=True, moved=True)
            continue
        transfer(
            call,
            kind,
            [NAME if remote and is_remote(source) else source for source in sources],
            destination,
            recursive=model.get("recursive", False),
            follow=model.get("follow", False),
            exact_target=model.get("exact_target", False),
            backup=model.get("backup", False),
            whole_path=model.get("whole_path", False),
        )


def transfer(
    call: ProgramCall,
    kind: str,
    sources: list[str],
    destination: str,
    *,
    recursive: bool = False,
    follow: bool = False,
    exact_target: bool = False,
    backup: bool = False,
    whole_path: bool = False,
) -> None:
    """Records that the sources go to a destination, where `kind` is `copy`, `move`, `link` or `symlink`.

    It also notes what each target then holds. `follow` writes through a link at the target. `exact_target`
    never takes the destination for a folder. `backup` first renames what is at the target. `whole_path` puts
    a source in the destination under its path, and not just its name.
    """
    slashed = call.analysis.site.paths.slashed
    sources, destination = [slashed(source) for source in sources], slashed(destination)
    # This is None if it is not known whether the sources go into the destination or replace it.
    into: bool | None = False
    if not exact_target:
        into = whole_path or len(sources) > 1 or destination.endswith("/") or call.is_folder(destination)
    for source in sources if destination else ():
        name = source.strip("/") if whole_path else base_name(source)
        inner = child(destination, "" if name in (".", "..", "/") else name)
        # With no disk to ask, the destination stands for both readings, unless it may be a link to a folder.
        targets = [inner] if into else [destination]
        if into is None and _may_be_folder(call, destination):
            targets.append(inner)
        left = _left_behind(call, kind, source, recursive)
        carried = _links_in(call, source) if recursive or kind == "move" else []
        is_tree = (recursive or kind == "move") and call.is_folder(source) is not False
        sure = len(targets) == 1 and not any(_may_refuse(call, kind, target) for target in targets)
        for target in targets:
            if backup:
                _back_up(call, target)
            call.change(changes.WRITE, target, recursive=is_tree, follow=follow)
            call.note_copy(source, target)
            if follow and is_tree:
                _write_through_links(call, source, target)
            for place in call.resolve(target, follow=follow):
                for index, entry in enumerate(left):
                    call.leave(place, entry, certain=index == 0 and sure)
                for relative, entry in carried:
                    call.leave(place + relative, entry, certain=False)
            if follow and (recursive or backup):
                # A link that is copied, or is to be kept, takes the place of one at the target.
                _replace_link(call, target, left)
        if kind == "move":
            # A shell that is in the folder goes with it, and still reaches the links there.
            takes_shell = is_tree and _is_into_itself(call, source, ".")
            sure = sure and not takes_shell and not _is_into_itself(call, source, targets[0])
            call.delete(source, recursive=is_tree, moved=True, sure=sure)


def _write_through_links(call: ProgramCall, source: str, target: str) -> None:
    """Records the writes through links in `target`, when the tree `source` is copied over it.

    The copy writes through each link there that has the name of a file in the source.
    """
    pattern = ""
    if has_glob(base_name(source)) and base_name(source) == base_name(target):
        pattern, source, target = base_name(source), parent_folders(source)[0], parent_folders(target)[0]
    for place in call.resolve(target):
        for link in links_below(call.analysis, place):
            way = link[len(place) :].lstrip("/")
            if pattern:
                from guard.analysis.patterns import matches_name

                if not matches_name(pattern, way.partition("/")[0]):
                    continue
            copied = call.entries(child(source, way), follow=False)
            if call.is_link(link) and any(entry is not GONE and entry[0] != LINK for entry in copied):
                call.change(changes.WRITE, link, recursive=FOLDER in copied)


def _may_be_folder(call: ProgramCall, path: str) -> bool:
    """Tells whether a path is a link or a glob, or is known to be a folder in some run of the command."""
    return call.is_link(path) or has_glob(path) or not {FOLDER, EMPTY_FOLDER}.isdisjoint(call.entries(path))


def _may_refuse(call: ProgramCall, kind: str, target: str) -> bool:
    """Tells whether a copy, move or link to `target` may fail to happen.

    `ln` refuses, and `mv -n` declines, to replace what is there. A glob may name anything, and a folder on
    the way may be missing.
    """
    replaced = (GONE[0], AS_BEFORE[0], FILE) if kind == "copy" else (GONE[0], AS_BEFORE[0])
    places = call.resolve(target, follow=False)
    is_taken = any(kind not in replaced for kind, _ in call.entries(target, follow=False))
    has_no_way = any(GONE in call.entries(folder) for folder in climbed_folders(target))
    return is_taken or has_no_way or has_glob(target) or len(places) != 1 or call.lacks_parent(places[0])


def _is_into_itself(call: ProgramCall, source: str, target: str) -> bool:
    """Tells whether `target` may be `source` itself or lie in it."""
    is_within = call.analysis.site.paths.is_within
    folders = call.resolve(source, follow=False)
    return any(is_within(place, folder) for place in call.resolve(target, follow=False) for folder in folders)


def _back_up(call: ProgramCall, target: str) -> None:
    """Records the backup of what is at `target`, under its name with an unknown suffix."""
    for place in call.resolve(target, follow=False):
        for entry in entries_at(call.analysis, call.state, place):
            if entry is not GONE and place != call.analysis.site.root:
                call.change(changes.WRITE, place + NAME, follow=False, leaves=entry, sure=False)


def _replace_link(call: ProgramCall, target: str, left: list[Entry]) -> None:
    """Records that a link at `target`, if there is one, may itself be replaced by one of the entries
    `left`.
    """
    if call.is_link(target):
        call.change(changes.WRITE, target, follow=False)
        for place in call.resolve(target, follow=False):
            for entry in left:
                call.leave(place, entry, certain=False)


def _left_behind(call: ProgramCall, kind: str, source: str, recursive: bool) -> list[Entry]:
    """Returns what may be at the target after `source` is copied, moved or linked there, as far as is
    known.
    """
    if kind == "symlink":
        return [(LINK, source)]
    if kind == "link":
        # Writing to a hard link changes the other name's file too, just as with a symbolic one.
        return [(LINK, place) for place in call.resolve(source)]
    entries = call.entries(source, follow=kind == "copy" and not recursive)
    if kind == "copy" and not recursive:
        return [entry for entry in entries if entry[0] == FILE]
    known = [entry if entry[0] in (FILE, LINK) else FOLDER for entry in entries if entry[0] != "as before"]
    if GONE not in entries and len(known) == len(entries):
        return known
    return [entry for entry in known if entry is not FOLDER]


def _links_in(call: ProgramCall, folder: str) -> list[tuple[str, Entry]]:
    """Returns the links below a folder, each as the rest of its path after the folder's, and its entry."""
    links = []
    for place in call.resolve(folder, follow=False):
        kind, _ = entries_at(call.analysis, call.state, place)[0]
        if kind in (FILE, LINK):
            continue
        for link in links_below(call.analysis, place):
            entries = entries_at(call.analysis, call.state, link)
            links += [(link[len(place) :], entry) for entry in entries if entry[0] == LINK]
    return links

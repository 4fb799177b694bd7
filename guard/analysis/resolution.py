"""Follows a path as the kernel would: through the links on the disk, and those that the command has made."""

from __future__ import annotations

from guard.analysis import tables
from guard.analysis.paths import base_name, child, climb
from guard.analysis.state import AS_BEFORE, EMPTY_FOLDER, FOLDER, GONE, LINK, Entry, ShellState
from guard.analysis.values import ANYTHING, has_glob, is_exact, is_known

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.changes import Analysis

    OpenLinks = tuple[tuple[str, int], ...]

_MAX_LINKS = 40
_MAX_REACHED = 50


def resolve(analysis: Analysis, state: ShellState, path: str, *, follow: bool) -> list[str]:
    """Returns the paths to which an absolute path may lead, through links on the disk and those of the
    command.

    A link at its end is followed only if `follow` or a final slash says so. A glob stays a glob, and each
    match that leads somewhere else is listed after it.
    """
    site = analysis.site
    if site.disk is None and not analysis.links:
        return [site.paths.normalise(path)]
    if site.disk is not None and not analysis.links and path.isascii() and site.disk.is_plain(path):
        analysis.spend(2)
        return [path]
    found: dict[str, None] = {}
    _PathWalk(analysis, state, follow or path.endswith(("/", "/.")), found).start(path, [], ())
    return list(found)


def entries_at(analysis: Analysis, state: ShellState, path: str) -> tuple[Entry, ...]:
    """Returns all that may be at a resolved path, going by what the command has done and then by the disk.

    AS_BEFORE is left in the answer where the disk cannot be asked.
    """
    paths, disk = analysis.site.paths, analysis.site.disk
    entries = tables.get(state.files, paths.fold(path)) or (AS_BEFORE,)
    if analysis.vague_links:
        entries += _vague_links_at(analysis, state, path)
    if AS_BEFORE not in entries:
        return entries
    before = AS_BEFORE
    if state.files and _was_emptied(state, paths.fold(path)):
        before = GONE
    elif disk is not None and is_known(path):
        before = disk.look(path)[0]
    return tuple(before if entry is AS_BEFORE else entry for entry in entries)


def links_below(analysis: Analysis, folder: str) -> list[str]:
    """Returns the paths below a resolved folder at which there may be links, made by the command or on the
    disk.
    """
    site = analysis.site
    analysis.spend(len(analysis.links) // 8)
    made = [link for link in analysis.links if link != folder and site.paths.is_within(link, folder)]
    return made + site.disk.survey(folder)[1] if site.disk and is_known(folder) else made


def links_reached(analysis: Analysis, state: ShellState, folder: str) -> list[tuple[str, str]]:
    """Returns the first links that a walk below a resolved folder meets, if it follows each of them.

    Each is a pair: the relative path by which the walk gets to the link, and the link's own absolute path.
    """
    reached = []
    pending = [("", folder)]
    seen = {folder}
    for way, place in pending:
        for link in links_below(analysis, place) if is_known(place) else ():
            way_to_link = child(way, link[len(place) :].lstrip("/"))
            reached.append((way_to_link, link))
            for target in resolve(analysis, state, link, follow=True):
                if not any(analysis.site.paths.is_within(target, other) for other in seen):
                    seen.add(target)
                    pending.append((way_to_link, target))
            if len(reached) >= _MAX_REACHED:
                return reached
    return reached


def _vague_links_at(analysis: Analysis, state: ShellState, path: str) -> tuple[Entry, ...]:
    """Returns the links that may be at `path` because the command made links whose names are not known.

    After `ln -s /srv/*.txt docs`, any text file in docs may be a link.
    """
    from guard.analysis.patterns import may_name

    analysis.spend(len(analysis.vague_links))
    if analysis.site.disk is not None and is_known(path) and analysis.site.disk.look(path)[0] is FOLDER:
        return ()
    return tuple(
        (kind, target)
        for link in analysis.vague_links
        if link != path and may_name(link, path)
        for kind, target in tables.get(state.files, analysis.site.paths.fold(link)) or ()
        if kind == LINK and not _lacks_namesake(analysis, link, str(target), base_name(path))
    )


def _lacks_namesake(analysis: Analysis, link: str, target: str, name: str) -> bool:
    """Tells whether a vague link cannot be called `name`.

    That is so if the links are named after the matches of the glob `target`, and the disk has no match of
    this name.
    """
    folder, _, pattern = target.rpartition("/")
    disk, namesake = analysis.site.disk, child(folder, name)
    if disk is None or pattern != base_name(link) or not (folder.startswith("/") and is_known(namesake)):
        return False
    return disk.look(namesake)[0] is GONE


def _was_emptied(state: ShellState, path: str) -> bool:
    """Tells whether the command has surely deleted a folder above `path`, or made it anew and empty."""
    while path := path.rpartition("/")[0]:
        entries = tables.get(state.files, path)
        if entries and all(entry is GONE or entry is EMPTY_FOLDER for entry in entries):
            return True
    return False


class _PathWalk:
    """A walk resolves one path name by name, and adds each place where that may end to `found`.

    In its methods, `open_links` are the links whose text is being followed, each with the number of names
    after it.
    """

    __slots__ = ("analysis", "state", "follow", "found", "passed")

    def __init__(self, analysis: Analysis, state: ShellState, follow: bool, found: dict[str, None]) -> None:
        self.analysis = analysis
        self.state = state
        self.follow = follow
        self.found = found
        self.passed: set[tuple[str, ...]] = set()

    def start(self, path: str, rest: list[str], open_links: OpenLinks) -> None:
        """Walks an absolute path from its anchor, and then the names in `rest`.

        It gives up after too many links.
        """
        if path.startswith(ANYTHING):
            self.found[path] = None
        elif self.analysis.site.paths.is_stream(path) and not rest:
            # These are links too, but to this process's own streams.
            self.found[path] = None
        elif len(open_links) <= _MAX_LINKS:
            anchor, names = self.analysis.site.paths.split(path)
            self._walk_names(anchor, [], [name for name in names if name and name != "."] + rest, open_links)

    def _walk_names(
        self, anchor: str, done: list[str], rest: list[str], open_links: OpenLinks, *, matched: bool = False
    ) -> None:
        """Walks the names in `rest` from the folder that `anchor` and `done` spell, and notes where they end.

        It branches at each possible link. If `matched`, this is one match of a glob, and of interest only if
        a link comes of it.
        """
        analysis, site = self.analysis, self.analysis.site
        for index, name in enumerate(rest):
            analysis.spend(1 + len(done) // 16)
            if name == "..":
                climb(done)
                continue
            folder = f"{anchor}/{'/'.join(done)}"
            if site.disk is not None and is_known(folder) and is_known(name):
                name = site.disk.spellings.name_in(folder, name)
            path, following = child(folder, name), rest[index + 1 :]
            if following or self.follow:
                if has_glob(name) and is_exact(folder) and (index or not matched):
                    for match in self._matches(folder, name, bool(following)):
                        self._walk_names(anchor, done.copy(), [match, *following], open_links, matched=True)
                entries = entries_at(analysis, self.state, path)
                for kind, target in entries:
                    if kind == LINK:
                        # Links with a vague text were made together, and count as one.
                        link = path if is_exact(str(target)) else str(target)
                        self._follow_link(
                            link, site.paths.absolute(str(target), folder), following, open_links
                        )
                if all(kind == LINK for kind, _ in entries):
                    return
            is_root = site.disk is not None and is_known(path) and site.disk.look(path)[1]
            if is_root:
                anchor, done = site.paths.split(site.root)
                done = [name for name in done if name]
            else:
                done.append(name)
        if not matched:
            self.found[f"{anchor}/{'/'.join(done)}"] = None

    def _follow_link(self, link: str, target: str, following: list[str], open_links: OpenLinks) -> None:
        """Goes on from a link's target with the names that follow the link, unless that loops or has been
        done.
        """
        still_open = [(other, count) for other, count in open_links if count <= len(following)]
        # A link that leads through itself leads nowhere.
        if all(other != link for other, _ in still_open) and (target, *following) not in self.passed:
            self.passed.add((target, *following))
            self.start(target, following, (*still_open, (link, len(following))))

    def _matches(self, folder: str, pattern: str, folders_too: bool) -> list[str]:
        """Returns the names in a folder that may match a glob and lead elsewhere: its links and, if asked,
        folders.
        """
        from guard.analysis.patterns import matches_name

        analysis, disk = self.analysis, self.analysis.site.disk
        start = child(folder, "")
        names = [link[len(start) :].partition("/")[0] for link in analysis.links if link.startswith(start)]
        if disk is not None and is_known(folder):
            names += disk.names_in(folder, folders_too)
        analysis.spend(len(analysis.links) // 8)
        return [
            name
            for name in dict.fromkeys(names)
            if matches_name(pattern, name) or (name != pattern and not is_exact(name))
        ]

"""Finds the secret files behind a path: itself, those in a folder, and those that it is a copy of."""

from __future__ import annotations

from collections.abc import Iterable

from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.analysis.changes import Analysis
from guard.analysis.paths import child
from guard.analysis.patterns import may_name
from guard.analysis.secret_reads import is_named_as_secret
from guard.analysis.state import FILE, FOLDER
from guard.analysis.values import has_glob, has_secret, is_exact, is_known, shown
from guard.leaks.contents import may_hold_secret
from guard.leaks.selections import FileSelection
from guard.secret_files import SECRET_FOLDERS, is_archive, is_fixture, is_secret_file

# Longer chains of copies are not followed.
_MAX_COPIES = 5


def secrets_at(call: ProgramCall, path: str, selection: FileSelection | None = None) -> list[str]:
    """Names the secret files whose content is at `path`. With a `selection`, that may be a folder."""
    found = secrets_in(call.analysis, call.read(path).texts)
    if path == "-":
        return found
    search = _SecretSearch(call)
    now = len(call.analysis.changes)
    # A link may have the telling name, or what it leads to.
    for place in dict.fromkeys(call.resolve(path, follow=False) + call.resolve(path)):
        found += search.below(place, selection, now).values()
    return list(dict.fromkeys(found))


def secrets_in(analysis: Analysis, texts: Iterable[str]) -> list[str]:
    """Names the secret file that some text is from. The mark does not say which, so this is the latest."""
    if has_secret(texts):
        return analysis.secrets_read[-1:]
    return []


def is_replaced(analysis: Analysis, place: str, start: int, end: int, *, by_writes: bool = True) -> bool:
    """Tells whether one of the command's changes from number `start` up to `end` deletes the file at `place`.

    With `by_writes`, one that writes the file anew counts too.
    """
    analysis.spend((end - start) // 16)
    for change in list(analysis.changes.values())[start:end]:
        path = change.path or ""
        if change.action == changes.DELETE and (is_exact(path) or has_glob(path)):
            if analysis.site.paths.is_within(place, path) or may_name(path, place):
                return True
        elif by_writes and change.action == changes.WRITE and path == place and not change.keeps_content:
            return True
    return False


class _SecretSearch:
    """Searches for the places that hold a secret, and names the file that each secret is from.

    In each method, `now` is the number of changes that the command has made by then.
    """

    __slots__ = ("call", "site", "depth")

    def __init__(self, call: ProgramCall) -> None:
        self.call = call
        self.site = call.analysis.site
        self.depth = 0

    def below(self, top: str, selection: FileSelection | None, now: int) -> dict[str, str]:
        """Maps each place at `top` that holds a secret to the name of the file that it is from.

        With a `selection`, `top` may be a folder, whose selected files count. `now` is the number of changes
        so far.
        """
        found = self._from_before(top, now, in_folders=selection is not None)
        found |= self._copied(top, now, in_folders=selection is not None)
        if selection is None:
            return found
        return {place: name for place, name in found.items() if selection.takes(place, top)}

    def _from_before(self, top: str, now: int, *, in_folders: bool) -> dict[str, str]:
        """Maps the secret files at `top`, and archives with one, to their names, unless they are gone by
        `now`.

        Copies are not traced here. With `in_folders`, the files below a folder count too.
        """
        disk, analysis = self.site.disk, self.call.analysis
        tops = disk.matches(top) if disk is not None and has_glob(top) else [top]
        found = {}
        for each in tops:
            for place in self._secret_files_at(each, in_folders):
                if not is_replaced(analysis, place, 0, now, by_writes=False):
                    found[place] = self.site.name_of(place)
            if member := self._packed_secret(each, now):
                found[each] = f"{member} (in {self.site.name_of(each)})"
        return found

    def _packed_secret(self, place: str, now: int) -> str | None:
        """Names a secret file in an archive that was there before the command."""
        if self.site.disk is None or not is_known(place) or not is_archive(place):
            return None
        if self.site.disk.look(place)[0][0] != FILE or is_replaced(self.call.analysis, place, 0, now):
            return None
        from guard.leaks.archives import secret_member_of

        return secret_member_of(place)

    def _secret_files_at(self, top: str, in_folders: bool) -> list[str]:
        """Returns `top` if it holds a secret, or with `in_folders` the secret files below it, fixtures aside.

        A folder that cannot be seen counts as a whole if it is one for secrets, such as `.ssh`.
        """
        disk = self.site.disk
        if disk is not None and is_known(top) and disk.look(top)[0] is FOLDER:
            below = disk.files_below(top) if in_folders else []
            named = [path for path in below if is_secret_file(path)]
            start = self.site.root if self.site.paths.is_within(top, self.site.root) else top
            return [path for path in named if not is_fixture(path[len(start) :]) and self._holds_secret(path)]
        is_unseen = disk is None or not is_known(top)
        if in_folders and is_unseen and shown(top).removesuffix("/*").endswith(SECRET_FOLDERS):
            return [top]
        return [top] if self._holds_secret(top) else []

    def _holds_secret(self, place: str) -> bool:
        """Tells whether a file holds a secret: by what the command wrote there, by the disk, or else by its
        name.
        """
        disk = self.site.disk
        written = self.call.read(place).texts
        if all(map(is_known, written)):
            return any(may_hold_secret(place, text) for text in written)
        if disk is not None and is_known(place) and disk.look(place)[0][0] == FILE:
            text = disk.text_of(place)
            return is_secret_file(place) if text is None else may_hold_secret(place, text)
        if place.endswith("/.npmrc") and self.site.paths.is_within(place, self.site.root):
            # A project's own has settings, and takes any token from the environment.
            return False
        return is_named_as_secret(place)

    def _copied(self, top: str, now: int, *, in_folders: bool) -> dict[str, str]:
        """Maps each place at `top` to which the command has copied or packed a secret file to that file's
        name.

        Only copies that were made by change number `now`, and not replaced since, count. With `in_folders`,
        so do those below `top`.
        """
        analysis, paths = self.call.analysis, self.site.paths
        found: dict[str, str] = {}
        analysis.spend(len(analysis.copies) // 4)
        for copy in analysis.copies.values() if self.depth < _MAX_COPIES else ():
            is_below = in_folders and paths.is_within(copy.place, top)
            is_named = paths.is_within(top, copy.place) or may_name(top, copy.place)
            if copy.when > now or not (is_below or is_named):
                continue
            self.depth += 1
            secrets_at_source = self.below(
                copy.source, FileSelection() if copy.packs is None else copy.packs(), copy.when - 1
            )
            self.depth -= 1
            for source, name in secrets_at_source.items():
                place = copy.place
                if copy.packs is None and source != copy.source and not has_glob(copy.source):
                    place = child(place, source[len(copy.source) :].lstrip("/"))
                is_wanted = may_name(top, place) or (in_folders and paths.is_within(place, top))
                if is_wanted and not is_replaced(analysis, place, copy.when, now):
                    found[place] = name
        return found

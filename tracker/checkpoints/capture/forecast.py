"""From the analysis's reports to what has to be watched."""

from __future__ import annotations

import os
from typing import NamedTuple

from guard import Effect, Report
from guard.analysis import changes
from tracker.base.events import Session, ToolCall
from tracker.base.paths import HOST_FOLDERS, is_within, shown
from tracker.checkpoints.capture.places import Place
from tracker.checkpoints.capture.remade import is_remade

_ON_A_PATH = (changes.WRITE, changes.CREATE, changes.DELETE, changes.ATTRIBUTES)
# These change no file in the work tree, or only those that the analysis names.
_QUIET_GIT = frozenset("add branch config fetch gc mv notes push remote rm tag".split())
# These make the agent's own changes: a patch of its own, or whatever its commit hooks do.
_EDITING_GIT = frozenset(("apply", "commit"))
# These make up the names of the files that they write, so their `*` is no glob of files that exist.
_NAME_MAKERS = frozenset(
    "gzip gunzip pigz unpigz bzip2 bunzip2 pbzip2 lbzip2 xz unxz lzma unlzma lzip compress uncompress zstd"
    " unzstd brotli lz4 unlz4 curl wget patch rename gpg dot typst pdftotext pngquant mogrify".split()
)


class Forecast(NamedTuple):
    """`git` has the git subcommands that run. `opaque` is true if there may be edits beyond `places`.

    `repositories` are further folders whose uncommitted work is at stake.
    """

    places: list[Place]
    git: list[str]
    opaque: bool
    repositories: list[str]

    @property
    def moves_files(self) -> bool:
        """Whether git may put other versions in the work tree."""
        return bool(set(self.git) - _QUIET_GIT - _EDITING_GIT)


def forecast_of(session: Session, call: ToolCall, reports: list[Report], root: str) -> Forecast:
    effects = [effect for report in reports for effect in report.effects]
    on_paths = [effect for effect in effects if effect.action in _ON_A_PATH]
    # A move keeps nothing if the same command goes on to delete or overwrite where it led.
    keeps = not _is_hit_twice(on_paths)
    places = {
        _place(effect, effect.path, root, keeps): None
        for effect in on_paths
        if effect.path
        and _is_watched(effect, session)
        and HOST_FOLDERS.isdisjoint(shown(effect.path, root).split("/"))
    }
    used = [effect for effect in effects if effect.action in (changes.REPOSITORY, changes.HISTORY)]
    git = sorted({effect.program.removeprefix("git ") for effect in used})
    is_blind = any(not report.parsed for report in reports) or any(
        effect.path is None for effect in effects if effect.action in (*_ON_A_PATH, changes.HIDDEN_CODE)
    )
    opaque = call.opaque or is_blind or any(report.opaque for report in reports)
    # Only git can tell a source folder named `target` from a build's.
    opaque |= any(is_remade(place.pattern, root, is_folder=place.recursive) for place in places)
    discards = any(effect.action == changes.HISTORY for effect in used)
    if is_blind or "clean" in git:
        places[Place(root, recursive=True, guessed=True)] = None
    repositories = sorted(
        {effect.path for effect in used if effect.path and discards and not effect.freed_by}
    )
    return Forecast(list(places), git, opaque or not _EDITING_GIT.isdisjoint(git), repositories)


def _place(effect: Effect, path: str, root: str, keeps: bool) -> Place:
    deletes = effect.action == changes.DELETE
    destroys = effect.action in (changes.WRITE, changes.DELETE) and not (effect.keeps_content and keeps)
    # A formatter or an archive is said to write anywhere in the project, and seldom overwrites what is there.
    is_vague = effect.recursive and is_within(root, path)
    is_vague |= os.path.basename(path) in ("*", "**") and effect.program in _NAME_MAKERS
    return Place(
        path, effect.recursive, effect.action, destroys and (deletes or not is_vague), False, effect.program
    )


def _is_hit_twice(effects: list[Effect]) -> bool:
    movers = {
        effect.program for effect in effects if effect.keeps_content and effect.action == changes.DELETE
    }
    written = [e for e in effects if e.program in movers and e.action == changes.WRITE and e.path]
    return any(
        is_within(target.path or "", fixed) or is_within(fixed, target.path or "")
        for effect in (effects if written else ())
        if effect.path and effect.action in (changes.WRITE, changes.DELETE) and not effect.keeps_content
        for fixed in [Place(effect.path, False).start]
        for target in written
        if (effect.line, effect.column) > (target.line, target.column)
    )


def _is_watched(effect: Effect, session: Session) -> bool:
    """Of the places that are free, only the user's own folders hold work: not a temp folder, nor a host's."""
    if effect.freed_by != "allowWrite":
        return effect.freed_by is None
    named = (os.environ.get(name) for name in ("TMPDIR", "TEMP", "TMP"))
    temps = {os.path.realpath(folder) for folder in ("/tmp", "/var/tmp", *named) if folder}
    allowed = {
        os.path.realpath(os.path.join(session.root, os.path.expanduser(folder)))
        for folder in session.settings.policy.allow_write
    }
    return any(is_within(effect.path or "", folder) for folder in allowed - temps)

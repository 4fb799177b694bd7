"""Turns the analysis's reports on a call into a forecast of the places that have to be saved and scanned."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import NamedTuple

from guard import Effect, Report, traits
from guard.analysis import changes
from guard.spellings import real_path
from tracker.base.events import Session, ToolCall
from tracker.base.paths import HOST_FOLDERS, ancestors, is_home_or_above, is_within, real_home, shown
from tracker.checkpoints.scans.coverage import Coverage
from tracker.checkpoints.scans.places import AffectedPlace

# Each key is a name that the analysis says a package manager writes. Its value has the files beside it that
# are written too, and the package manager's verbs that write them.
_MANIFESTS = {
    "node_modules": (
        "package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb",
        "add i install remove rm uninstall up update upgrade",
    ),
    "uv.lock": ("pyproject.toml", "add remove"),
    "poetry.lock": ("pyproject.toml", "add remove"),
    "Cargo.lock": ("Cargo.toml", "add remove"),
    "go.mod": ("go.sum", "get"),
}


class Forecast(NamedTuple):
    """A forecast is what a call is expected to change. It is stored with the call while that is open."""

    # The paths and patterns at which it may change something.
    places: list[AffectedPlace]
    # The git subcommands that it runs.
    git: list[str]
    # Whether there may be edits beyond `places`.
    opaque: bool
    # Further folders whose uncommitted work it may destroy.
    repositories: list[str]
    # Whether it has a daemon do its work, where no recorder follows it.
    delegates: bool = False
    # The traits of the subcommands in `git`.
    git_traits: tuple[str, ...] = ()
    # Whether it runs a generator of database migrations.
    writes_migrations: bool = False

    @property
    def moves_files(self) -> bool:
        """Tells whether the call's git commands may put other versions of files in the work tree."""
        return traits.MOVES_FILES in self.git_traits


def forecast_of(session: Session, call: ToolCall, reports: list[Report], coverage: Coverage) -> Forecast:
    """Returns what the call is expected to change, going by the analysis's reports on it."""
    effects = [effect for report in reports for effect in report.effects]
    places = _places_of(effects, session, coverage)

    git_effects = [effect for effect in effects if effect.action in (changes.REPOSITORY, changes.HISTORY)]
    subcommands = sorted({effect.program.removeprefix("git ") for effect in git_effects})
    git_traits = tuple(sorted({trait for effect in git_effects for trait in effect.traits}))
    repositories = set[str]()
    if any(effect.action == changes.HISTORY for effect in git_effects):
        repositories = {effect.path for effect in git_effects if effect.path and _is_watched(effect, session)}

    has_unknown_path = any(
        effect.path is None for effect in effects if effect.action in (*changes.ON_FILES, changes.HIDDEN_CODE)
    )
    opaque = (
        call.opaque
        or has_unknown_path
        or any(report.opaque or not report.parsed for report in reports)
        or traits.EDITS_FILES in git_traits
    )
    delegates = any(traits.DELEGATES in report.traits for report in reports)
    writes_migrations = any(traits.WRITES_MIGRATIONS in report.traits for report in reports)
    return Forecast(
        places, subcommands, opaque, sorted(repositories), delegates, git_traits, writes_migrations
    )


def _places_of(effects: list[Effect], session: Session, coverage: Coverage) -> list[AffectedPlace]:
    """Returns the places at which a call with these effects may change something, each of them once.

    They are what it writes or deletes, what it hands to code that is not followed, the repositories that it
    makes in the project, and the manifests of its package managers.
    """
    root = coverage.root
    on_paths = [effect for effect in effects if effect.action in changes.ON_FILES]
    moves_are_safe = _moves_keep_content(on_paths, session, coverage)
    watched = [effect for effect in on_paths if _is_watched(effect, session)]
    places = [
        _place(effect, effect.path, coverage, moves_are_safe)
        for effect in watched
        if effect.path and HOST_FOLDERS.isdisjoint(shown(effect.path, root).split("/"))
    ]
    places += [
        _handed_place(effect.path)
        for effect in effects
        if effect.action == changes.PASS and effect.path and not is_home_or_above(effect.path)
    ]
    places += [
        AffectedPlace(effect.path, True, program=effect.program)
        for effect in effects
        if effect.action == changes.NEW_REPOSITORY and effect.path and not os.path.lexists(effect.path)
        if is_within(effect.path, root)
    ]
    places += [place for effect in watched for place in _manifest_places(effect)]
    return list(dict.fromkeys(places))


def _place(effect: Effect, path: str, coverage: Coverage, moves_are_safe: bool) -> AffectedPlace:
    """Returns the place for an effect on `path`, marked with whether it destroys content and is vague.

    A vague place says only where the program may write. `moves_are_safe` says that all that the call moves
    can be found again, so that moving a file away does not destroy it.
    """
    deletes = effect.action == changes.DELETE
    keeps_content = effect.keeps_content and (moves_are_safe or not deletes)
    destroys = effect.action in (changes.WRITE, changes.DELETE) and not keeps_content
    # A formatter or an archive is said to write anywhere in the project, and seldom overwrites what is there.
    is_anywhere = effect.action == changes.WRITE and effect.recursive and is_within(coverage.root, path)
    has_any_name = os.path.basename(path) in ("*", "**") and traits.MAKES_UP_NAMES in effect.traits
    is_harmless = not deletes and (is_anywhere or has_any_name)
    # Only a folder that the command makes is all its own. In any other, a person may be at work too.
    is_shared = effect.action == changes.WRITE and effect.recursive and os.path.isdir(path)
    is_vague = is_harmless or (is_shared and not coverage.is_remade(path))
    return AffectedPlace(
        path, effect.recursive, effect.action, destroys and not is_harmless, is_vague, effect.program
    )


def _manifest_places(effect: Effect) -> list[AffectedPlace]:
    """Returns the files in which a package manager notes a package, beside the one that the effect names."""
    folder, name = os.path.split(effect.path or "")
    names, verbs = _MANIFESTS.get(name, ("", ""))
    if effect.action != changes.WRITE or effect.program.partition(" ")[2] not in verbs.split():
        return []
    return [
        AffectedPlace(os.path.join(folder, file), False, program=effect.program) for file in names.split()
    ]


def _handed_place(path: str) -> AffectedPlace:
    """Returns a vague place for a path that is handed to code which is not followed, and may change it.

    The place is recursive only within the home folder, since only a folder of the user's is worth saving
    whole.
    """
    return AffectedPlace(path, is_within(path, real_home()), vague=True)


def _moves_keep_content(effects: list[Effect], session: Session, coverage: Coverage) -> bool:
    """Tells whether all that the effects move can be found again, so that a file too large to copy is no
    loss.

    That fails if a target is unknown or is not saved, if two files may land on one, or if a target is hit
    again.
    """
    sources = [effect for effect in effects if effect.keeps_content and effect.action == changes.DELETE]
    movers = {effect.program for effect in sources}
    targets = [effect for effect in effects if effect.program in movers and effect.action == changes.WRITE]
    for target in targets:
        if target.path is None or not _is_watched(target, session):
            return False
        if coverage.is_remade(target.path if target.recursive else os.path.dirname(target.path)):
            return False
        if coverage.is_skipped(target.path, is_folder=target.recursive):
            return False
    return not (_may_collide(sources, targets) or _is_hit_again(targets, effects))


def _may_collide(sources: list[Effect], targets: list[Effect]) -> bool:
    """Tells whether moves from these sources to these targets may put two files at the same path.

    Files that match a pattern stay apart only if they come from one folder and keep their names.
    """
    names = {os.path.basename(target.path or "") for target in targets}
    for source in sources:
        place = AffectedPlace(source.path or "*", False)
        folder, name = os.path.split(place.pattern)
        if place.is_wild and not (place.start == folder and name in names):
            return True
    return len({source.path for source in sources}) > len({target.path for target in targets})


def _is_hit_again(targets: list[Effect], effects: list[Effect]) -> bool:
    """Tells whether the command goes on to delete or overwrite what one of its moves has put at a target."""
    if not targets:
        return False
    # These give, for a path, the position in the command of the first move to it, or to anything below it.
    first_move_to: dict[str, tuple[int, int]] = {}
    first_move_below: dict[str, tuple[int, int]] = {}
    for target in sorted(targets, key=_position):
        start = AffectedPlace(target.path or "", False).start
        first_move_to.setdefault(start, _position(target))
        for folder in ancestors(start):
            first_move_below.setdefault(folder, _position(target))
    for effect in effects:
        if effect.path and effect.action in (changes.WRITE, changes.DELETE) and not effect.keeps_content:
            start = AffectedPlace(effect.path, False).start
            moves = (first_move_below.get(start), *map(first_move_to.get, (start, *ancestors(start))))
            if any(position and position < _position(effect) for position in moves):
                return True
    return False


def _position(effect: Effect) -> tuple[int, int]:
    """Returns the line and column at which the effect stands in the command's text."""
    return effect.line, effect.column


def _is_watched(effect: Effect, session: Session) -> bool:
    """Tells whether checkpoints save and scan the path of this effect.

    They do unless the guard has freed the path for writing. Of the freed places, only the folders that the
    user has allowed or added hold work: a temp folder does not, nor does a host's own.
    """
    if effect.freed_by != "allowWrite":
        return effect.freed_by is None
    path = effect.path or ""
    if _is_in_one_of(path, session.settings.policy.allow_write, session):
        return True
    # A folder that the user has added may hold the host's own, as the home folder does.
    is_hosts = _is_in_one_of(path, session.own_folders(), session)
    return not is_hosts and _is_in_one_of(path, session.added_folders(), session)


def _is_in_one_of(path: str, folders: Iterable[str], session: Session) -> bool:
    """Tells whether the path lies in one of the folders, which may start with `~` or be relative to the root.

    A folder that is a whole temp folder, such as `/tmp`, does not count.
    """
    named = (os.environ.get(name) for name in ("TMPDIR", "TEMP", "TMP"))
    temps = {real_path(folder) for folder in ("/tmp", "/var/tmp", *named) if folder}
    located = {real_path(os.path.join(session.root, os.path.expanduser(folder))) for folder in folders}
    return any(is_within(path, folder) for folder in located - temps)

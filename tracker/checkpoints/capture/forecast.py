"""From the analysis's reports to what has to be watched."""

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

# For what the analysis says that a package manager writes: the files beside it that these verbs write too.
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
    """`git` has the git subcommands that run. `opaque` is true if there may be edits beyond `places`.

    `repositories` are further folders whose uncommitted work is at stake. A call that `delegates` has a
    daemon do its work, where no recorder follows it. `git_traits` are the traits of those subcommands.
    """

    places: list[AffectedPlace]
    git: list[str]
    opaque: bool
    repositories: list[str]
    delegates: bool = False
    git_traits: tuple[str, ...] = ()
    writes_migrations: bool = False

    @property
    def moves_files(self) -> bool:
        """Whether git may put other versions in the work tree."""
        return traits.MOVES_FILES in self.git_traits


def forecast_of(session: Session, call: ToolCall, reports: list[Report], coverage: Coverage) -> Forecast:
    root = coverage.root
    effects = [effect for report in reports for effect in report.effects]
    on_paths = [effect for effect in effects if effect.action in changes.ON_FILES]
    keeps = _moves_keep_content(on_paths, session, coverage)
    places = {
        _place(effect, effect.path, coverage, keeps): None
        for effect in on_paths
        if effect.path
        and _is_watched(effect, session)
        and HOST_FOLDERS.isdisjoint(shown(effect.path, root).split("/"))
    }
    places |= dict.fromkeys(
        _handed_place(effect.path)
        for effect in effects
        if effect.action == changes.PASS and effect.path and not is_home_or_above(effect.path)
    )
    places |= dict.fromkeys(
        AffectedPlace(effect.path, True, program=effect.program)
        for effect in effects
        if effect.action == changes.NEW_REPOSITORY and effect.path and not os.path.lexists(effect.path)
        if is_within(effect.path, root)
    )
    places |= dict.fromkeys(
        place for effect in on_paths if _is_watched(effect, session) for place in _manifest_places(effect)
    )
    used = [effect for effect in effects if effect.action in (changes.REPOSITORY, changes.HISTORY)]
    git = sorted({effect.program.removeprefix("git ") for effect in used})
    is_blind = any(not report.parsed for report in reports) or any(
        effect.path is None for effect in effects if effect.action in (*changes.ON_FILES, changes.HIDDEN_CODE)
    )
    opaque = call.opaque or is_blind or any(report.opaque for report in reports)
    discards = any(effect.action == changes.HISTORY for effect in used)
    repositories = sorted(
        {effect.path for effect in used if effect.path and discards and _is_watched(effect, session)}
    )
    delegates = any(traits.DELEGATES in report.traits for report in reports)
    git_traits = tuple(sorted({trait for effect in used for trait in effect.traits}))
    opaque = opaque or traits.EDITS_FILES in git_traits
    writes_migrations = any(traits.WRITES_MIGRATIONS in report.traits for report in reports)
    return Forecast(list(places), git, opaque, repositories, delegates, git_traits, writes_migrations)


def _place(effect: Effect, path: str, coverage: Coverage, keeps: bool) -> AffectedPlace:
    deletes = effect.action == changes.DELETE
    destroys = effect.action in (changes.WRITE, changes.DELETE) and not (
        effect.keeps_content and (keeps or not deletes)
    )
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
        AffectedPlace(os.path.join(folder, each), False, program=effect.program) for each in names.split()
    ]


def _handed_place(path: str) -> AffectedPlace:
    """Code that is not followed may change it. Only a folder of the user's is worth saving whole."""
    return AffectedPlace(path, is_within(path, real_home()), vague=True)


def _moves_keep_content(effects: list[Effect], session: Session, coverage: Coverage) -> bool:
    """Whether all that is moved can be found again, so that a file which is too large needs no copy."""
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
    """Files that match a pattern stay apart only if they come from one folder and keep their names."""
    names = {os.path.basename(target.path or "") for target in targets}
    for source in sources:
        place = AffectedPlace(source.path or "*", False)
        folder, name = os.path.split(place.pattern)
        if place.is_wild and not (place.start == folder and name in names):
            return True
    return len({source.path for source in sources}) > len({target.path for target in targets})


def _is_hit_again(targets: list[Effect], effects: list[Effect]) -> bool:
    """Whether the command goes on to delete or overwrite where a move has led."""
    at, below = dict[str, tuple[int, int]](), dict[str, tuple[int, int]]()
    for target in sorted(targets, key=_position):
        at.setdefault(start := AffectedPlace(target.path or "", False).start, _position(target))
        for folder in ancestors(start):
            below.setdefault(folder, _position(target))
    for effect in effects if targets else ():
        if effect.path and effect.action in (changes.WRITE, changes.DELETE) and not effect.keeps_content:
            start = AffectedPlace(effect.path, False).start
            moves = (below.get(start), *map(at.get, (start, *ancestors(start))))
            if any(position and position < _position(effect) for position in moves):
                return True
    return False


def _position(effect: Effect) -> tuple[int, int]:
    return effect.line, effect.column


def _is_watched(effect: Effect, session: Session) -> bool:
    """Of the places that are free, only the user's own folders hold work: not a temp folder, nor a host's."""
    if effect.freed_by != "allowWrite":
        return effect.freed_by is None
    path = effect.path or ""
    if _is_in_one_of(path, session.settings.policy.allow_write, session):
        return True
    # A folder that the user has added may hold the host's own, as the home folder does.
    is_hosts = _is_in_one_of(path, session.own_folders(), session)
    return not is_hosts and _is_in_one_of(path, session.added_folders(), session)


def _is_in_one_of(path: str, folders: Iterable[str], session: Session) -> bool:
    """A whole temp folder does not count."""
    named = (os.environ.get(name) for name in ("TMPDIR", "TEMP", "TMP"))
    temps = {real_path(folder) for folder in ("/tmp", "/var/tmp", *named) if folder}
    located = {real_path(os.path.join(session.root, os.path.expanduser(folder))) for folder in folders}
    return any(is_within(path, folder) for folder in located - temps)

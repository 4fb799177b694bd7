"""Sorts paths: what is protected, what needs no record, and what is an agent's own state."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from guard.caches import CACHES
from guard.settings.files import config_folder, project_file, user_file
from guard.worktrees import folders_up_to_top
from tracker.base.events import Session
from tracker.base.paths import is_within, parent_of
from tracker.base.storage import state_folder
from tracker.checkpoints import Coverage
from tracker.recorder.callers import Caller
from tracker.recorder.touches import DELETES, MOVES, Touch

# A place starts with `~`, with `.` for the project, with `$TEMP` for each temp folder, or with a variable. A
# `*` at its end stands for any rest of the name.
_UNRECORDED = (
    "/proc",
    "/sys",
    "$XDG_CACHE_HOME",
    *(f"~/{name}" for name in CACHES),
    *(
        f"$TEMP/{name}*"
        for name in "pytest-of- node-compile-cache v8-compile-cache- hsperfdata_ jest_".split()
    ),
)
_DEFAULTS = {
    "XDG_CONFIG_HOME": "~/.config",
    "XDG_DATA_HOME": "~/.local/share",
    "XDG_STATE_HOME": "~/.local/state",
}
_TEMP_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm", "$TMPDIR", "$XDG_RUNTIME_DIR")
# What people write in an agent's folder.
_USERS_WORK = re.compile(
    r"[^/]+\.md/|(agents|commands|extensions|hooks|output-styles|prompts|rules|skills|themes)/(?!\.)"
)
_AGENTS_SCRATCH = re.compile(r"(^|/)(cache|marketplaces|\.tmp)/")
_TRANSCRIPT_OR_LOGIN = re.compile(
    r"\.(jsonl|log|db|sqlite)(-wal|-shm)?$|/(sessions?|chats|logs?|storage)/|/\.\w+\.json$"
    r"|(auth|cred|token|account|history|session|transcript)[^/]*$"
)
_MAX_FOLDERS = 10_000


class PathZones:
    """Tells for a path whether it is protected, and whether a change to it needs a record.

    `scopes` are further folders that hold the user's work, and `states` has the places of each agent's own
    state. `made` says for temp files and agents' files whether this run has made them. It outlasts this
    object.

    A *start* is how the paths at or below a place begin: as a rule, the place with a slash after it.
    """

    def __init__(
        self,
        session: Session,
        scopes: Sequence[str],
        states: Mapping[str, Sequence[str]],
        made: dict[str, bool],
    ) -> None:
        self.root = root = os.path.realpath(session.root)
        self._settings = session.settings
        self._made = made
        self._work = [root, *scopes]
        home = os.path.realpath(os.path.expanduser("~"))
        temps = {start for place in _TEMP_FOLDERS for start in self._starts_of(place)} - {
            f"{root}/",
            f"{home}/",
        }
        self._temps = tuple(sorted(temps, key=len, reverse=True))
        # A project or a home may itself lie in such a place. What is around it is then somebody's work.
        users_folders = [f"{folder}/" for folder in (home, *self._work)]
        for folder in users_folders:
            if top := self._top_of_temp(folder):
                made[top] = False
        self._unrecorded = tuple(
            start for start in self._starts(_UNRECORDED) if not _any_below(start, users_folders)
        )
        # This has each start's agent. A project may lie in an agent's folder, but the home may not.
        self._agents: dict[str, str] = {}
        for name, places in states.items():
            for start in self._starts(places):
                if not _any_below(start, [f"{home}/"] if start.endswith("/") else users_folders):
                    self._agents[start] = name
        self._agents_starts = tuple(self._agents)
        own = (
            state_folder(),
            config_folder(),
            user_file(),
            *map(project_file, {root, *folders_up_to_top(root)}),
        )
        self._protected = tuple(self._starts(own))
        self._store = tuple(self._starts([state_folder()]))
        self.refresh()

    def refresh(self) -> None:
        """Forgets which folders are a build's, since a folder can become one or cease to be one."""
        self.coverage = Coverage(self.root, self._settings.keep, self._settings.skip)
        self._remade: dict[str, bool] = {}

    def is_protected(self, touch: Touch) -> bool:
        """Tells whether the touch is to Ringfence's store or settings, or moves a folder that holds one of
        ours.
        """
        start = f"{touch.path}/"
        if touch.how == MOVES and touch.is_folder:
            below = (
                place
                for place in self._protected
                if place.startswith(start) and place.endswith("/ringfence/")
            )
            return start.startswith(self._protected) or any(map(os.path.lexists, below))
        return start.startswith(self._protected)

    def is_store(self, path: str) -> bool:
        return f"{path}/".startswith(self._store)

    def always_passes(self, path: str) -> bool:
        """Tells whether the path is known to need no record, whatever is done to it and by whom.

        That holds in caches, in folders already known as a build's, and inside a temp folder that this run
        has made.
        """
        start = f"{path}/"
        # Our own `/proc/self` says nothing of the links in the caller's.
        if start.startswith((*self._protected, "/proc/")):
            return False
        if start.startswith(self._unrecorded) or self._remade.get(parent_of(path)):
            return True
        top = self._top_of_temp(start)
        return top != path and self._made.get(top, False)

    def passes(self, touch: Touch, caller: Caller) -> bool:
        """Tells whether the change needs no record.

        It needs none in a cache or a build's folder, in an agent's own state, or in a temp file that this run
        has made.
        """
        start = f"{touch.path}/"
        if start.startswith(self._unrecorded) or self.is_remade(parent_of(touch.path)):
            return True
        if start.startswith(self._agents_starts) and self._is_agents_business(touch, caller):
            return True
        if "/.git/" in touch.path and self._is_agents_mark(touch, caller):
            return True
        top = self._top_of_temp(start)
        return self._follow_made(touch) if top == touch.path else self._made.get(top, False)

    def leads_to_unrecorded(self, touch: Touch) -> bool:
        """Tells whether the touch makes a new folder on the way to a cache or to an agent's own state."""
        starts = (*self._unrecorded, *self._agents)
        return not touch.status and any(start.startswith(f"{touch.path}/") for start in starts)

    def is_plain(self, folder: str) -> bool:
        """Tells whether the folder neither holds nor lies in a place with its own rules, such as a cache."""
        start = f"{folder}/"
        special = (*self._unrecorded, *self._agents, *self._protected)
        return "/.git/" not in start and not any(
            place.startswith(start) or start.startswith(place) for place in special
        )

    def is_remade(self, folder: str, is_new: bool = False) -> bool:
        """Tells whether a build would remake the folder.

        Of a folder that `is_new`, only the name can tell as yet.
        """
        if folder not in self._remade:
            if len(self._remade) > _MAX_FOLDERS:
                self.refresh()
            self._remade[folder] = self.coverage.is_remade(folder, () if is_new else None)
        return self._remade[folder]

    def _is_agents_business(self, touch: Touch, caller: Caller) -> bool:
        """Tells whether a touch in an agent's own folder is only that agent's housekeeping, and needs no
        record.

        A project or a work tree in there is not, and neither is what people write there, such as skills and
        commands.
        """
        start = max(filter(f"{touch.path}/".startswith, self._agents), key=len)
        inner = f"{touch.path}/"[len(start) :] if start.endswith("/") else ""
        is_in_project = any(work.startswith(start) and is_within(touch.path, work) for work in self._work)
        if is_in_project or inner.startswith("worktrees/"):
            return False
        is_agent = caller.is_one_of([self._agents[start]])
        is_users_work = _USERS_WORK.match(inner)
        if touch.status is None:
            is_made = (is_agent or not is_users_work) and self._follow_made(touch)
            return is_made or is_agent
        if self._follow_made(touch) or _AGENTS_SCRATCH.search(inner):
            return True
        if is_agent:
            return not is_users_work
        # Whoever has written to a transcript or a login, an undo leaves that. It does bring back one that is
        # gone.
        return touch.how not in (DELETES, MOVES) and bool(
            _TRANSCRIPT_OR_LOGIN.search(touch.path, start.rfind("/", 0, -1))
        )

    def _is_agents_mark(self, touch: Touch, caller: Caller) -> bool:
        """Tells whether an agent itself is touching a file that it makes or has made in a git folder.

        Some agents leave marks and placeholders there.
        """
        is_new = touch.status is None or touch.path in self._made
        return is_new and caller.is_one_of(self._agents.values()) and self._follow_made(touch)

    def _top_of_temp(self, start: str) -> str:
        """Returns the entry of a temp folder that the path is or lies in, such as `/tmp/a` for `/tmp/a/b/`,
        or "".

        `start` is the path with a slash after it.
        """
        for folder in self._temps:
            if start.startswith(folder) and start != folder:
                return start[: start.index("/", len(folder))]
        return ""

    def _follow_made(self, touch: Touch) -> bool:
        """Tells whether this run has made the touched path, or is making it now.

        A path counts as made if it was absent at its first touch. It is forgotten once it is moved or
        deleted.
        """
        is_made = self._made.setdefault(touch.path, touch.status is None)
        if is_made and (touch.how == MOVES or (touch.how == DELETES and _can_go(touch))):
            del self._made[touch.path]
        return is_made

    def _starts(self, places: Iterable[str]) -> list[str]:
        """Returns the prefixes by which paths at or below any of the places are known."""
        return [start for place in places for start in self._starts_of(place)]

    def _starts_of(self, place: str) -> set[str]:
        """Returns the prefixes of the paths at or below the place, with its `~`, `.` or variable expanded.

        Each has a slash at its end, unless the place ends in `*`. The place may be a link, so both its own
        path and its target's are given.
        """
        first, _, rest = place.partition("/")
        if first == "$TEMP":
            bases = list(self._temps)
        elif first.startswith("$"):
            bases = [os.environ.get(first[1:]) or _DEFAULTS.get(first[1:], "")]
        elif first == ".":
            bases = [self.root]
        else:
            bases = [first or "/"]
        starts = set()
        for base in filter(None, bases):
            path = os.path.normpath(os.path.join(self.root, os.path.expanduser(base), rest))
            folder, name = os.path.split(path)
            spellings = (os.path.join(os.path.realpath(folder), name), os.path.realpath(path))
            starts |= {spelling[:-1] if spelling.endswith("*") else f"{spelling}/" for spelling in spellings}
        return starts


def _any_below(start: str, folders: Iterable[str]) -> bool:
    """Tells whether any of the folders' paths begins with `start`."""
    return any(folder.startswith(start) for folder in folders)


def _can_go(touch: Touch) -> bool:
    """Tells whether a deletion of the path can succeed, which it cannot for a folder that is not empty."""
    with suppress(OSError):
        return not (touch.is_folder and os.listdir(touch.path))
    return False

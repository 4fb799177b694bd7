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


class Zones:
    """`states` has each agent's places. `made` says which temp files and agents' files are the run's."""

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
        held = [f"{folder}/" for folder in (home, *self._work)]
        made |= {top: False for folder in held if (top := self._top_of_temp(folder))}
        self._unrecorded = tuple(
            start for start in self._starts(_UNRECORDED) if not any(each.startswith(start) for each in held)
        )
        self._agents = {
            start: name
            for name, places in states.items()
            for start in self._starts(places)
            if not any(each.startswith(start) for each in (held[:1] if start.endswith("/") else held))
        }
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
        """A folder can become a build's, or cease to be one."""
        self.coverage = Coverage(self.root, self._settings.keep, self._settings.skip)
        self._remade: dict[str, bool] = {}

    def is_protected(self, touch: Touch) -> bool:
        start = f"{touch.path}/"
        if touch.how == MOVES and touch.is_folder:
            held = (
                each for each in self._protected if each.startswith(start) and each.endswith("/ringfence/")
            )
            return start.startswith(self._protected) or any(map(os.path.lexists, held))
        return start.startswith(self._protected)

    def is_store(self, path: str) -> bool:
        return f"{path}/".startswith(self._store)

    def always_passes(self, path: str) -> bool:
        """Whatever is done to it, and by whom."""
        start = f"{path}/"
        # Our own `/proc/self` says nothing of the links in the caller's.
        if start.startswith(self._protected) or start[:6] == "/proc/":
            return False
        if start.startswith(self._unrecorded) or self._remade.get(parent_of(path)):
            return True
        top = self._top_of_temp(start)
        return top != path and self._made.get(top, False)

    def passes(self, touch: Touch, caller: Caller) -> bool:
        """Whether the change needs no record."""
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
        starts = (*self._unrecorded, *self._agents)
        return not touch.status and any(start.startswith(f"{touch.path}/") for start in starts)

    def is_plain(self, folder: str) -> bool:
        """Whether it neither holds nor lies in a place with rules of its own."""
        start, special = f"{folder}/", (*self._unrecorded, *self._agents, *self._protected)
        return "/.git/" not in start and not any(
            each.startswith(start) or start.startswith(each) for each in special
        )

    def is_remade(self, folder: str, is_new: bool = False) -> bool:
        """Of a folder that `is_new`, only the name can tell as yet."""
        if folder not in self._remade:
            if len(self._remade) > _MAX_FOLDERS:
                self.refresh()
            self._remade[folder] = self.coverage.is_remade(folder, () if is_new else None)
        return self._remade[folder]

    def _is_agents_business(self, touch: Touch, caller: Caller) -> bool:
        start = max(filter(f"{touch.path}/".startswith, self._agents), key=len)
        inner = f"{touch.path}/"[len(start) :] if start.endswith("/") else ""
        is_in_project = any(each.startswith(start) and is_within(touch.path, each) for each in self._work)
        if is_in_project or inner.startswith("worktrees/"):
            return False
        is_agent, is_users_work = caller.is_one_of([self._agents[start]]), _USERS_WORK.match(inner)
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
        """Some agents leave marks and placeholders in a git folder."""
        is_new = touch.status is None or touch.path in self._made
        return is_new and caller.is_one_of(self._agents.values()) and self._follow_made(touch)

    def _top_of_temp(self, start: str) -> str:
        for folder in self._temps:
            if start.startswith(folder) and start != folder:
                return start[: start.index("/", len(folder))]
        return ""

    def _follow_made(self, touch: Touch) -> bool:
        """Notes that the path is made or taken away. Returns whether it is the run's."""
        is_made = self._made.setdefault(touch.path, touch.status is None)
        if is_made and (touch.how == MOVES or (touch.how == DELETES and _can_go(touch))):
            del self._made[touch.path]
        return is_made

    def _starts(self, places: Iterable[str]) -> list[str]:
        return [start for place in places for start in self._starts_of(place)]

    def _starts_of(self, place: str) -> set[str]:
        """How a path at or below the place starts, with a slash after it. The place may be a link."""
        first, _, rest = place.partition("/")
        if first == "$TEMP":
            bases = list(self._temps)
        elif first.startswith("$"):
            bases = [os.environ.get(first[1:]) or _DEFAULTS.get(first[1:], "")]
        else:
            bases = [self.root if first == "." else first or "/"]
        starts = set()
        for base in filter(None, bases):
            path = os.path.normpath(os.path.join(self.root, os.path.expanduser(base), rest))
            folder, name = os.path.split(path)
            spellings = (os.path.join(os.path.realpath(folder), name), os.path.realpath(path))
            starts |= {each[:-1] if each.endswith("*") else f"{each}/" for each in spellings}
        return starts


def _can_go(touch: Touch) -> bool:
    with suppress(OSError):
        return not (touch.is_folder and os.listdir(touch.path))
    return False

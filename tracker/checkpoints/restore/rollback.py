"""Plans the way back to a commit, or to the end of an entry of the log."""

from __future__ import annotations

import time
from typing import NamedTuple

from grammar.errors import RingfenceError
from guard.display import printable
from guard.spellings import PathSet, Spellings
from tracker.base.files import ABSENT, FILE, FOLDER, LINK, UNKNOWN, Blockers, FileState, from_git
from tracker.base.paths import ancestors, is_hosts, is_within, joined, relative, shown
from tracker.checkpoints.capture.task_entries import list_open_tasks
from tracker.checkpoints.commits.nested_heads import anchors_in
from tracker.checkpoints.history.points import Point
from tracker.checkpoints.restore.databases.kept import kept_databases
from tracker.checkpoints.restore.moves.half_moves import steps_to_versions
from tracker.checkpoints.restore.plans import FileStep, Plan, listing, without_stuck_renames
from tracker.checkpoints.restore.respellings import respellings_back
from tracker.checkpoints.store import log
from tracker.checkpoints.store.adoption import find_log
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.copies import has
from tracker.checkpoints.store.identities import Piece, by_identity, pieces_of, prefer_earlier_names
from tracker.checkpoints.store.likeness import is_still
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.project import Project
from tracker.git import commands as git
from tracker.git import history, repositories
from tracker.git.history import Commit
from tracker.git.status import SUBMODULE, earlier_states, ignored_among, indexed_blobs, status_of

# Fewer digits than this are an entry's number, and not the start of a commit's id.
_SHORT_ID = 7
_MAX_SEARCHED = 1000


class Target(NamedTuple):
    """A target is a commit or a task that a rollback can go to: the `ref` that names it, and a line for a
    list.
    """

    ref: str
    label: str


def targets(project: Project, limit: int = 20) -> list[Target]:
    """Returns what a rollback can go to, newest first: the latest commits, and the tasks that have none."""
    find_log(project.root)
    list_open_tasks(project)
    top = repositories.top_of(project.root)
    commits = history.commits(top, "HEAD", folder=project.root, limit=limit) if top else []
    # Each row has a time, a ref, a short name, and a message or a prompt.
    rows = [(float(commit.time), commit.id, commit.id[:_SHORT_ID], commit.message) for commit in commits]
    for entry in _entries(project):
        if len(rows) >= 2 * limit:
            break
        if entry.commit is None and entry.kind == log.TASK and entry.has_changes:
            rows.append((entry.time, str(entry.id), f"task {entry.id}", entry.prompt))
    rows.sort(key=lambda row: -row[0])
    return [
        Target(ref, printable(f"{name:<8} {_date(moment)}  {log.subject_of(text)}"))
        for moment, ref, name, text in rows[:limit]
    ]


def plan_rollback(project: Project, ref: str) -> Plan:
    """Plans a rollback to `ref`, which names a commit or an entry of the log.

    An entry's commit is used if it has one.
    """
    find_log(project.root)
    list_open_tasks(project)
    if ref.isascii() and ref.isdecimal() and len(ref) < _SHORT_ID:
        entry = log.entry_of(project, int(ref))
        if entry.commit is None:
            return _plan_to_entry(project, entry)
        ref = entry.commit
    top = repositories.top_of(project.root)
    commit = history.resolve(top, ref) if top else None
    if top is None or commit is None:
        if (point := Point.parse(ref)) and point.step:
            raise RingfenceError(
                f"A rollback goes to a whole entry. For a step: ringfence restore . --from {ref}"
            )
        raise RingfenceError(f"{ref!r} is neither a commit nor the number of an entry in `ringfence log`.")
    return _ToCommit(project, top, commit).plan()


def _plan_to_entry(project: Project, target: LogEntry) -> Plan:
    """Plans a rollback from the log alone: each file that `target` or a later entry changed goes back to its
    end.

    Files outside the project's root stay as they are.
    """
    later = [entry for entry in _entries(project) if entry.id > target.id]
    pieces = [piece for entry in reversed(later) for piece in pieces_of(entry.changes)]
    wanted, withins, spellings = {}, {}, Spellings()
    prefer_earlier_names(pieces, spellings)
    for entry in later:
        for path, change in by_identity(entry.changes, spellings).items():
            wanted[path], withins[path] = change.before, change.within
    for path, change in by_identity(target.changes, spellings).items():
        if change.after.is_saved or path not in wanted:
            wanted[path] = change.after
        withins.setdefault(path, change.within)
    wanted = {path: state for path, state in wanted.items() if is_within(path, project.root)}
    steps, obstacles = steps_to_versions(wanted, withins, project.root)
    warnings = unrecorded_warnings(project, steps)
    title = f"Roll back to {target.kind} {target.id}: {target.subject}"
    tasks = tuple(entry for entry in reversed(later) if entry.kind == log.TASK)
    target_task = target if target.kind == log.TASK else None
    plan = Plan(project, log.ROLLBACK, title, steps, obstacles, warnings, target_task, tasks)
    respellings = respellings_back(
        ((path, piece) for path, piece in pieces if is_within(path, project.root)), spellings
    )
    plan = without_stuck_renames(plan._replace(respellings=respellings))
    kept = tuple(kept_databases(project, later))
    return plan._replace(reverts=tuple(entry.id for entry in later), not_undone=kept)


def unrecorded_warnings(project: Project, steps: list[FileStep]) -> list[str]:
    """Returns a warning if the steps overwrite edits that neither the log nor a commit has, and else an empty
    list.
    """
    return _warning_of(_uncommitted(_unrecorded(steps, _entries(project))), project)


class _ToCommit:
    """Plans a rollback of the project's files to a commit, with those of its submodules and nested
    repositories.
    """

    def __init__(self, project: Project, top: str, commit: Commit) -> None:
        self.project = project
        self.top = top
        self.commit = commit
        self._entries = _entries(project)
        tasks = (entry for entry in self._entries if entry.kind == log.TASK)
        self._target = next((entry for entry in tasks if entry.commit == commit.id), None)
        self._overlay = dict(self._target.restored if self._target else ())
        self._spellings = Spellings()
        # What leads from the commit's names to those in the index, as far as that is a rename.
        self._renames: list[Piece] = []
        self._later = history.commits(top, f"{commit.id}..HEAD", limit=_MAX_SEARCHED)
        self._owners = repositories.Owners()
        self._blockers = Blockers()
        self._wanted: dict[str, FileState] = {}
        self._withins: dict[str, str] = {}
        self._uncommitted: set[str] = set()
        self._untracked: list[str] = []
        self._warnings: list[str] = []
        # What earlier rollbacks have written is not in the index, yet is nobody's untracked work.
        self._restored: dict[str, list[FileState]] = {}
        for entry in self._entries:
            if entry.kind == log.ROLLBACK and entry.commit:
                for path, change in entry.changes.items():
                    self._restored.setdefault(path, []).append(change.after)

    def plan(self) -> Plan:
        """Returns the plan that gives each tracked file its version in the commit, with the warnings about
        it.
        """
        root, commit = self.project.root, self.commit
        pending = [
            (self.top, root, commit.id),
            *((top, top, commit_id) for top, commit_id in self._anchors().items()),
        ]
        seen = {top for top, _, _ in pending}
        for top, scope, commit_id in pending:
            for inner, link in self._want(top, scope, commit_id).items():
                if inner not in seen and self._is_usable(inner, link):
                    seen.add(inner)
                    pending.append((inner, inner, link))
        steps, obstacles = steps_to_versions(self._wanted, self._withins, root)
        edited = [step for step in steps if step.path in self._uncommitted]
        warnings = _warning_of(_unrecorded(edited, self._entries), self.project)
        if overlaid := self._overlay.keys() & self._wanted.keys():
            names = listing(overlaid, root)
            warnings.append(f"Not as in the commit, but as they were when it was made: {names}.")
        if self._untracked:
            warnings.append(f"Untracked, so left as they are: {listing(self._untracked, root)}.")
        if operation := repositories.operation_in(self.top):
            warnings.append(f"{operation.capitalize()} is under way.")
        title = f"Roll back to {commit.id[:_SHORT_ID]}: {log.subject_of(commit.message)}"
        taken_back = self._taken_back()
        warnings += self._warnings + self._beyond_git(taken_back)
        plan = Plan(self.project, log.ROLLBACK, title, steps, obstacles, warnings, self._target, taken_back)
        after = self._target.id if self._target else float("inf")
        restores = [entry for entry in self._entries if entry.kind != log.TASK and entry.id > after]
        plan = without_stuck_renames(
            plan._replace(respellings=respellings_back(self._renames, self._spellings))
        )
        plan = plan._replace(not_undone=tuple(kept_databases(self.project, taken_back)))
        return plan._replace(commit=commit.id, reverts=tuple(entry.id for entry in (*taken_back, *restores)))

    def _beyond_git(self, tasks: tuple[LogEntry, ...]) -> list[str]:
        """Returns a warning for each task that deleted or overwrote files which a rollback cannot bring back.

        No commit has them, since git ignores them or they lie outside the project.
        """
        warnings = []
        for task in tasks:
            lost = {
                path
                for path, change in task.changes.items()
                if change.before.copy and not is_still(path, change.before)
            }
            inside = [
                path
                for path in lost - self._wanted.keys()
                if self._owners.of(path) == self.top and not self._blockers.of(path)
            ]
            outside = {path for path in lost if not is_within(path, self.project.root)}
            if left := ignored_among(self.top, inside) | outside:
                names = listing(left, self.project.root)
                warnings.append(f"No commit has {names}. For that, use `ringfence undo {task.id}`.")
        return warnings

    def _taken_back(self) -> tuple[LogEntry, ...]:
        """Returns the tasks whose work the rollback takes back, oldest first.

        They have a commit after the target. Or they have none, ended after it, and changed a file that goes
        back.
        """
        later = {commit.id for commit in self._later}
        return tuple(
            entry
            for entry in reversed(self._entries)
            if entry.kind == log.TASK and entry.commit != self.commit.id
            if entry.commit in later
            or (
                entry.commit is None and entry.time > self.commit.time and self._wanted.keys() & entry.changes
            )
        )

    def _anchors(self) -> dict[str, str]:
        """Returns the commit that each nested repository goes back to, by its top.

        The target's message names them. A commit by hand names none, so there it is where the next task found
        each.
        """
        anchors = anchors_in(self.commit.message, self.top)
        parents = {(entry.commit, top): parent for entry in self._entries for top, _, parent in entry.commits}
        for commit in reversed(self._later):
            for top, commit_id in anchors_in(commit.message, self.top).items():
                anchors.setdefault(top, parents.get((commit.id, top), commit_id))
        if self.commit.id == repositories.head_of(self.top):
            # The way forward again, for those that an earlier rollback has taken back.
            for top in filter(None, set(map(self._owners.of, self._restored))):
                anchors.setdefault(top, repositories.head_of(top))
        inside = {
            top: commit_id
            for top, commit_id in anchors.items()
            if is_within(top, self.project.root) and top != self.top
        }
        return {top: commit_id for top, commit_id in inside.items() if self._is_usable(top, commit_id)}

    def _is_usable(self, top: str, commit_id: str) -> bool:
        """Tells whether `top` is a work tree that can go back to that commit.

        If it lacks it, a warning is added.
        """
        name = shown(top, self.project.root)
        if ".." in name.split("/") or self._blockers[top] or not repositories.is_top(top):
            return False
        if commit_id and history.resolve(top, commit_id) is None:
            self._warnings.append(
                f"{name} is left as it is: it does not have the commit {commit_id[:_SHORT_ID]}."
            )
            return False
        return True

    def _want(self, top: str, scope: str, commit: str) -> dict[str, str]:
        """Notes which files below `scope` differ from a commit of the repository at `top`, with their
        versions in it.

        An empty `commit` stands for the empty tree. An untracked file that is in the way is noted, and left
        alone. It returns the commit of each submodule, by its path.
        """
        named = git.literal(relative(scope, top))
        commit = commit or git.run(top, "hash-object", "-t", "tree", "--stdin").decode().strip()
        tree, links = {}, {}
        for line in git.names(top, "ls-tree", "-r", "-z", commit, "--", named):
            fields, _, name = line.partition("\t")
            mode, _, blob = fields.split(" ")
            if mode == SUBMODULE:
                links[joined(top, name)] = blob
            elif not {"..", ".git"} & set(name.lower().split("/")):
                tree[joined(top, name)] = from_git(mode, blob)
        indexed = PathSet(joined(top, name) for name in git.names(top, "ls-files", "-z", "--", named))
        dirty = status_of(top, [scope]).dirty
        differing = earlier_states(top, "diff-index", commit, "--", named)
        tree |= self._overlay
        restored = [path for path in (*self._restored, *self._overlay) if is_within(path, scope)]
        # git may have a file under another spelling than the disk. The commit's own comes first.
        paths = sorted({*differing, *restored}, key=lambda path: (tree.get(path, ABSENT) == ABSENT, path))
        states: dict[str, FileState] = {}
        for path in paths:
            states.setdefault(self._spellings.of(path), tree.get(path, ABSENT))
            self._note_rename(path, tree.get(path, ABSENT), scope)
        self._uncommitted.update(map(self._spellings.of, dirty))
        for path, state in states.items():
            # Where two repositories track a file, the inner one decides.
            if self._owners.of(path) != top or is_hosts(path, self.project.root):
                continue
            now = self._blockers.look(path)
            if path in indexed or now.kind in (ABSENT.kind, FOLDER) or self._is_restored(path):
                if state != ABSENT or now.kind != FOLDER:
                    self._wanted[path], self._withins[path] = state, scope
            elif state != ABSENT and not is_still(path, state):
                self._untracked.append(path)
        return links

    def _note_rename(self, path: str, state: FileState, scope: str) -> None:
        """Notes a path that differs from the commit as half of a possible rename by case.

        A path that the commit lacks counts as made since. One that the disk spells otherwise counts as
        deleted since, with the folders above it. `state` is its version in the commit.
        """
        if state == ABSENT:
            self._renames.append((path, FileChange(ABSENT, UNKNOWN, scope)))
        elif self._spellings.of(path) != path:
            names = path, *(folder for folder in ancestors(path) if len(folder) > len(scope))
            self._renames += [(name, FileChange(UNKNOWN, ABSENT, scope)) for name in names]

    def _is_restored(self, path: str) -> bool:
        """Tells whether the file is still as an earlier rollback wrote it."""
        return any(is_still(path, state) for state in self._restored.get(path, ()))


def _entries(project: Project) -> list[LogEntry]:
    """Returns the log entries that concern the project's root, newest first."""
    return [entry for entry in log.entries(project) if entry.concerns(project.root)]


def _unrecorded(steps: list[FileStep], entries: list[LogEntry]) -> list[str]:
    """Returns the files and links among the steps of which no entry has kept the present version."""
    paths = {step.path for step in steps if step.now.kind in (FILE, LINK)}
    alike, spellings = PathSet(paths), Spellings()
    for entry in entries:
        # What an entry only notes beside its commit may be the user's own edit.
        for path, state in entry._replace(restored=()).versions():
            if (
                path in alike
                and (path := spellings.of(path)) in paths
                and _is_kept(state)
                and is_still(path, state)
            ):
                paths.remove(path)
    return sorted(paths)


def _is_kept(state: FileState) -> bool:
    """Tells whether the version can still be had, from the store or otherwise."""
    return has(state.copy) if state.copy else state.is_saved


def _uncommitted(paths: list[str]) -> list[str]:
    """Returns those of the paths whose content is not as in HEAD, or that git does not track."""
    owners, uncommitted = repositories.Owners(), set(paths)
    for top in filter(None, set(map(owners.of, paths))):
        in_tree = [path for path in paths if owners.of(path) == top]
        status = status_of(top, in_tree)
        # This leaves out the ignored files, and those whose edits git has been told not to look for.
        uncommitted -= (indexed_blobs(top, top).keys() & in_tree) - status.dirty.keys()
    return sorted(uncommitted)


def _warning_of(edited: list[str], project: Project) -> list[str]:
    """Returns the warning that no checkpoint has the `edited` files' changes, or an empty list if there are
    none.
    """
    names = listing(edited, project.root)
    return [f"These have changes that no checkpoint holds yet: {names}."] if edited else []


def _date(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))

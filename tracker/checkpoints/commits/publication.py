"""Decides which of a task's files to commit, and in which repository, and commits them."""

from __future__ import annotations

import os
import re
import time
from functools import cached_property
from stat import S_IXUSR

from guard.spellings import PathSet, Spellings
from tracker.base.files import ABSENT, FILE, FOLDER, look
from tracker.base.paths import is_covered, is_home_or_above, is_hosts, is_within, shown
from tracker.checkpoints.capture.tasks import Task
from tracker.checkpoints.capture.timeline import timeline_of
from tracker.checkpoints.commits import partial_commit
from tracker.checkpoints.commits.git_names import CommitNames, names_to_commit
from tracker.checkpoints.commits.moved_files import MovedFiles
from tracker.checkpoints.commits.nested_heads import with_anchors
from tracker.checkpoints.commits.notes import ProjectNotes
from tracker.checkpoints.commits.private_files import PrivateFiles
from tracker.checkpoints.repository.task_commits import ground_of
from tracker.checkpoints.store.env_versions import all_secrets
from tracker.checkpoints.store.identities import by_identity
from tracker.checkpoints.store.likeness import is_blob, is_same, is_still
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.reading import digest_of
from tracker.checkpoints.store.repository_changes import joined
from tracker.checkpoints.store.restored import note_kept_out, still_restored
from tracker.checkpoints.store.saver import Saver
from tracker.git import repositories
from tracker.git.commands import GitError
from tracker.git.status import Dirty, Status, ignored_among, status_of
from tracker.secrets.known import Secrets

_MAX_TOLD = 5


def publish(task: Task, entry: LogEntry) -> tuple[LogEntry, list[str]]:
    """Commits a finished task and updates `TODO.md` and the README, as far as the settings ask for those.

    Returns the entry with its commits, or with the reasons why there are none, and the notices for the user.
    """
    publication = _Publication(task, entry)
    settings = publication.settings
    is_wanted = settings.auto_commit or settings.todo or settings.readme
    # A change to a database is never committed, so it does not count here.
    has_files = entry._replace(databases=()).has_changes
    if not (is_wanted and has_files and os.path.isdir(entry.root)):
        return entry, []
    try:
        publication.carry_out()
    except GitError as error:
        publication.reasons.append(str(error))
    return publication.result()


class _Publication:
    """A publication is one attempt to commit a task's files, in each repository that they belong to."""

    def __init__(self, task: Task, entry: LogEntry) -> None:
        self.task = task
        self.entry = entry
        self.root = entry.root
        self.settings = task.session.settings
        # Why something was not committed.
        self.reasons: list[str] = []
        self.notices: list[str] = []
        # The new commit and its parent, by the top of each work tree in which one was made.
        self.commits: dict[str, tuple[str, str]] = {}
        self._message = partial_commit.message_of(entry.prompt)
        self._deadline = time.monotonic() + partial_commit.COMMIT_SECONDS
        # HEAD as an attempt that was cut short found it.
        self._parents: dict[str, str] = task.note("entry").get("parents", {})
        self._is_retry = bool(self._parents)
        # The files that are as the task has left them, by the log's spellings.
        self._current: list[str] = []
        # The files that hold no edit by somebody else during the task, by the disk's spellings.
        self._own: set[str] = set()
        # The files that the task has renamed by case, by the disk's spellings.
        self._renamed: set[str] = set()
        self._notes: list[str] = []

    @cached_property
    def _moves(self) -> MovedFiles:
        return MovedFiles(self.entry)

    @cached_property
    def _secrets(self) -> Secrets:
        return all_secrets(self.task.project, self.entry.versions())

    def carry_out(self) -> None:
        """Commits in nested repositories, updates the notes, and then commits in the project's own.

        If the project has no repository, one is made. Nothing is done if the task has deleted the repository.
        """
        if self._has_lost_repository():
            if self.settings.auto_commit:
                self.reasons.append("the task has deleted or replaced the repository")
            return
        owners = repositories.Owners()
        paths_by_top: dict[str | None, set[str]] = {}
        for path in self._own_paths():
            paths_by_top.setdefault(owners.of(path), set()).add(path)
        top = owners[self.root]
        outer = paths_by_top.pop(top, set())
        nested = {inner: paths for inner, paths in paths_by_top.items() if inner}
        has_work = self._commit_nested(nested, top, outer)
        if top is None and self.settings.auto_commit and (outer or has_work):
            top = self._new_repository()
        notes = ProjectNotes(self.task.project, self.settings)
        self._notes = notes.paths
        status = status_of(top, {*outer, *notes.paths}) if top else None
        if not (has_work or self._has_work(top, outer, status)):
            return
        if not (top and repositories.operation_in(top)):
            outer |= notes.update(self.entry, top, status, outer)
            self.notices += notes.notices
        if top and status and self.settings.auto_commit:
            self._commit(top, outer, status, self._anchors(top))
        if top in self.commits:
            self.entry = self.entry._replace(restored=tuple(still_restored(self.task.project).items()))

    def _has_lost_repository(self) -> bool:
        """Tells whether the task has deleted the project's `.git`, or the HEAD in it."""
        git_folder = os.path.join(self.task.project.folder, ".git")
        changes = (self.entry.changes.get(path) for path in (git_folder, os.path.join(git_folder, "HEAD")))
        return any(change and change.after == ABSENT for change in changes)

    def result(self) -> tuple[LogEntry, list[str]]:
        """Returns the entry with the commits and the reasons against them filled in, and the notices.

        A file that has changed during the commit is saved again, and the entry gets that version.
        """
        entry = self.entry
        changes = dict(entry.changes)
        # A commit hook may have formatted these, and the notes may be among them.
        formatted = {}
        with Saver() as saver:
            for path in self._current:
                if not is_still(path, changes[path].after):
                    formatted[path] = changes[path]._replace(
                        before=changes[path].after, after=saver.save(path)
                    )
                    changes[path] = changes[path]._replace(after=formatted[path].after)
        if by_hooks := {path: change for path, change in formatted.items() if path not in self._notes}:
            with timeline_of(self.task.project) as timeline:
                timeline.step_over(by_hooks)
        in_project = self.commits.get(repositories.top_of(self.root) or "")
        project_commit = in_project[0] if in_project else None
        commits = tuple((top, *pair) for top, pair in self.commits.items())
        entry = entry._replace(changes=changes, commit=project_commit, commits=commits)
        # A commit hook that refuses may quote the line that it objects to.
        self.reasons = [self._secrets.masked(reason) for reason in self.reasons]
        kept = f"The checkpoint is kept, as entry {entry.id} of `ringfence log`."
        notices = [f"Not committed: {reason}. {kept}" for reason in self.reasons]
        return entry._replace(not_committed=tuple(self.reasons)), notices + self.notices

    def _own_paths(self) -> list[str]:
        """Returns the files that the task alone has edited or that it has moved, as the disk spells them.

        It fills in `_own`, `_current` and `_renamed`, and adds a reason if a file may hold the user's edits.
        """
        logged = self.entry.changes
        spellings = Spellings()
        changes = {
            path: change
            for path, change in by_identity(logged, spellings).items()
            if is_within(path, self.root) and ".git" not in shown(path, self.root).split("/")
            if not is_hosts(path, self.root)
            if {change.before.kind, change.after.kind} - {FOLDER, ABSENT.kind}
        }
        edited = [path for path, change in changes.items() if change.is_edit]
        # A commit takes a whole file, so nobody else may have changed it between or after the agent's edits.
        own = {
            path
            for path in edited
            if changes[path].may_be_committed and not changes[path].mixed
            if is_still(path, changes[path].after)
        }
        # Somebody may have edited a file under its earlier name.
        own -= self._moves.mixed
        for path, change in logged.items():
            spelled = spellings.of(path)
            if spelled not in own:
                continue
            if change.after == changes[spelled].after:
                self._current.append(path)
            elif change.after == ABSENT and spelled in logged and logged[spelled].before == ABSENT:
                self._renamed.add(spelled)
        self._own = own
        moved = self._moves.paths & changes.keys()
        doubtful = sorted(set(edited) - own - self._moves.only_moved - self._moves.stops)
        if doubtful and self.settings.auto_commit:
            self._tell_of_doubtful(_not_ignored(doubtful))
        return sorted(own | moved)

    def _tell_of_doubtful(self, paths: list[str]) -> None:
        """Adds the reason that those files, if any, stay out since they may hold the user's edits."""
        if paths:
            more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
            self.reasons.append(f"{shown(min(paths), self.root)}{more} may hold your own edits")

    def _commit_nested(self, groups: dict[str, set[str]], top: str | None, outer: set[str]) -> bool:
        """Commits the task's files in each nested repository, and tells whether any had more than ignored
        files.

        `groups` has the paths by their work tree, and is emptied. The innermost goes first, since a
        submodule's new commit is a change of the repository around it. Where that is `top`, the submodule is
        added to `outer`.
        """
        has_work = False
        while groups:
            inner = max(groups, key=len)
            paths = groups.pop(inner)
            try:
                status = status_of(inner, paths)
                has_work |= self._has_work(inner, paths, status)
                if self.settings.auto_commit:
                    self._commit(inner, paths, status, {})
            except GitError as error:
                self.reasons.append(f"in {shown(inner, self.root)}, {error}")
            around = repositories.top_of(os.path.dirname(inner))
            if around and inner in self.commits:
                if around == top:
                    outer.add(inner)
                else:
                    groups.setdefault(around, set()).add(inner)
        return has_work

    def _new_repository(self) -> str | None:
        """Makes a git repository in the project's root and returns that folder, or notes why not and returns
        None.
        """
        try:
            if is_home_or_above(self.root):
                raise GitError("no repository is made in the home folder or above it")
            partial_commit.make_repository(self.root)
        except GitError as error:
            self.reasons.append(str(error))
            return None
        self.notices.append(f"Made a git repository in {self.root}, for task commits.")
        return self.root

    def _has_work(self, top: str | None, paths: set[str], status: Status | None) -> bool:
        """Tells whether any of the paths is one that git does not ignore.

        With no repository, any path counts.
        """
        if top is None or status is None:
            return bool(paths)
        return any(path in status.dirty for path in paths) or bool(paths - ignored_among(top, paths))

    def _anchors(self, top: str) -> dict[str, str]:
        """Returns the HEAD of each repository nested in the project, for the commit in `top` to name."""
        # Another work tree of this repository is somebody else's, until the task commits in it.
        nested = [inner for inner in repositories.nested_in(self.root) if not repositories.is_linked(inner)]
        tops = {*filter(repositories.is_top, nested), *self.commits}
        heads = {inner: repositories.head_of(inner) for inner in tops}
        return {inner: head for inner, head in heads.items() if head and inner != top}

    def _commit(self, top: str, paths: set[str], status: Status, anchors: dict[str, str]) -> None:
        """Commits those of the paths that may be committed in the work tree `top`, or notes why that failed.

        `anchors` are the HEADs of nested repositories, for the message. If an earlier attempt has made
        the commit and was then cut short, that commit is taken over.
        """
        head = repositories.head_of(top)
        if self._parents.get(top, head) != head and partial_commit.is_commit_of(top, head, self._message):
            self.commits[top] = head, self._parents[top]
            partial_commit.catch_up_index(top, head)
            return
        dirty, names = self._choose_files(top, paths, status)
        # A file that only the index has is renamed along with others, but makes no commit by itself.
        only_staged = {path for path, file in status.dirty.items() if file.committed == ABSENT}
        has_files = names.chosen or set(names.moved.values()) - only_staged
        if not has_files and not (anchors and self.commits):
            return
        self._parents[top] = head
        self.task.keep("entry", self.task.note("entry") | {"parents": self._parents})
        # An attempt that was cut short leaves its new files marked as intended to be added.
        new = [
            path
            for path, file in dirty.items()
            if file.is_untracked or (self._is_retry and file.code == ".A")
        ]
        try:
            message = with_anchors(self._message, top, anchors)
            commit = partial_commit.commit(top, names, new, message, self._deadline)
            self.commits[top] = commit, head
        except GitError as error:
            where = "" if is_within(self.root, top) else f"in {shown(top, self.root)}, "
            self.reasons.append(f"{where}{error}")
            return
        staged = _staged_among(names.moved, status)
        grounded = joined([self.entry.repositories, {top: ground_of(top, dirty, staged)}])
        self.entry = self.entry._replace(repositories=grounded)
        still_staged = {old for old, _ in staged.values()}
        self._tell_of_staged({path: file for path, file in dirty.items() if path not in still_staged})

    def _choose_files(
        self, top: str, paths: set[str], status: Status
    ) -> tuple[dict[str, Dirty], CommitNames]:
        """Returns git's status of the files whose content is to be committed, and all names for the commit.

        Left out are what git ignores, copies of ignored files, secrets and databases, and uncommitted content
        that the task has only moved. The reasons are noted.
        """
        dirty = _uncommitted_among(top, paths, status)
        if hidden := self._ignored_content(top, dirty):
            dirty = {path: file for path, file in dirty.items() if path not in hidden}
            copy, origin = (shown(path, self.root) for path in min(hidden.items()))
            self.reasons.append(f"{copy} has the content of {origin}, which git ignores")
        private = self._private_among(top, dirty)
        # If such a file was moved too, the commit still has the rename.
        withheld, moved = self._moves.to_commit(top, paths - hidden.keys(), self._own - private)
        left_out = PathSet(withheld | private | (self._moves.paths - self._own - set(self._notes)))
        for path, source in sorted(self._moves.replacing(withheld - moved.keys()).items()):
            if path in dirty and dirty[path].committed != ABSENT:
                copy, origin = shown(path, self.root), shown(source, self.root)
                self.reasons.append(f"{copy} has the content of {origin}, which no commit has")
        dirty = {path: file for path, file in dirty.items() if path not in left_out}
        renamed = (self._renamed & paths) - hidden.keys() - withheld - private
        names = names_to_commit(top, dirty, renamed, moved, self._moves.respelled_folders_in(top))
        names.chosen.update(path for path in status.submodules if path in paths and path in self.commits)
        return dirty, names

    def _private_among(self, top: str, dirty: dict[str, Dirty]) -> set[str]:
        """Returns the files that hold a secret or are a database, as the disk spells them, and notes each as
        a reason.
        """
        spellings = Spellings()
        dirty = {spellings.of(path): file for path, file in dirty.items()}
        private_reasons = PrivateFiles(top, self.root, self._secrets).among(dirty, self._moves.sources)
        # What was only moved would not have been committed anyway.
        told = sorted(private_reasons.keys() - self._moves.only_moved)
        self.reasons += [f"{shown(path, self.root)} {private_reasons[path]}" for path in told[:_MAX_TOLD]]
        if len(told) > _MAX_TOLD:
            self.reasons.append(f"{len(told) - _MAX_TOLD} more of the files hold a secret or are a database")
        # A rollback to this commit must not take a tracked one back to the version that the commit has.
        changes = self.entry.changes
        tracked = {
            path: changes[path] for path in told if path in changes and dirty[path].committed != ABSENT
        }
        if tracked:
            note_kept_out(self.task.project, tracked)
        return set(private_reasons)

    def _ignored_content(self, top: str, dirty: dict[str, Dirty]) -> dict[str, str]:
        """Returns the new files that have an ignored file's content, as `.env.bak` has, each with that file.

        The original is one that the task has deleted, or one with the new name less its last ending.
        """
        changes = self.entry.changes
        deleted_by_copy = {
            change.before.copy: path for path, change in changes.items() if change.after == ABSENT
        }
        origins = {}
        for path in dirty.keys() & changes.keys():
            after = changes[path].after
            if dirty[path].is_untracked and after.copy and (after.size > 0 or not after.stamp):
                origin = deleted_by_copy.get(after.copy, "")
                stem = re.sub(r"[-._~][^-._~/\\]*$", "", path)
                if not origin and stem != path and digest_of(stem) == after.copy:
                    origin = stem
                if is_within(origin, top):
                    origins[path] = origin
        ignored = ignored_among(top, set(origins.values()))
        return {path: origin for path, origin in origins.items() if origin in ignored}

    def _tell_of_staged(self, dirty: dict[str, Dirty]) -> None:
        """Adds a notice for each version that was only in the index, and that the commit has replaced there.

        git still has it, and the notice says how to get it.
        """
        for path, file in dirty.items():
            change = self.entry.changes.get(path)
            # With no "." in its code, the staged version differed from both HEAD's and the disk's.
            was_only_staged = "." not in file.code and file.staged.blob
            if change and was_only_staged and not is_same(file.staged, change.before):
                where = f"`git cat-file blob {file.staged.blob[:12]}`"
                self.notices.append(f"What was staged of {shown(path, self.root)} is now only in {where}.")


def _uncommitted_among(top: str, paths: set[str], status: Status) -> dict[str, Dirty]:
    """Returns git's status for those of the paths that differ from HEAD on the disk and are not ignored."""
    wanted = PathSet(paths)
    dirty = {path: file for path, file in status.dirty.items() if path in wanted}
    # An ignored file may have been added to the index by force.
    ignored = ignored_among(top, [path for path, file in dirty.items() if file.code[0] == "A"])
    return {
        path: file
        for path, file in dirty.items()
        if path not in ignored and not is_covered(path, status.ignored) and _differs(path, file)
    }


def _not_ignored(paths: list[str]) -> list[str]:
    """Returns those of the paths that their repositories do not ignore.

    A server's ignored log changes during many a call, and needs no mention: it would not have been committed
    anyway.
    """
    owners = repositories.Owners()
    ignored: set[str] = set()
    for top in filter(None, set(map(owners.of, paths))):
        ignored |= ignored_among(top, [path for path in paths if owners.of(path) == top])
    return [path for path in paths if path not in ignored]


def _staged_among(moved: dict[str, str], status: Status) -> dict[str, tuple[str, Dirty]]:
    """Returns the moved files of which a version was staged, each with its name in the index and its status.

    `moved` has the old name by the new one, and the result is by the new name too.
    """
    staged = {}
    for new, old in moved.items():
        # `git mv` has given it the new name already.
        for name in new, old:
            if name in status.dirty and status.dirty[name].code[0] in "AMT":
                staged[new] = name, status.dirty[name]
    return staged


def _differs(path: str, dirty: Dirty) -> bool:
    """Tells whether a file that git's status lists really differs on the disk from HEAD's version.

    git also lists a file that differs only in the index, and would then find nothing to commit.
    """
    # The code's first letter compares the index with HEAD, and its second the disk with the index.
    if dirty.code[0] == "." or (dirty.code[1] == "." and not dirty.is_untracked):
        return True
    now = look(path)
    if now.kind in (ABSENT.kind, FOLDER):
        return dirty.committed != ABSENT
    is_same_mode = (
        now.kind == dirty.committed.kind == FILE and not (now.mode ^ dirty.committed.mode) & S_IXUSR
    )
    return not (is_same_mode and is_blob(path, dirty.committed.blob))

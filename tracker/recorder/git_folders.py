"""In a git folder, a snapshot takes the place of copies, so that `undo --git` can take git's work back."""

from __future__ import annotations

from tracker.base.files import ABSENT
from tracker.checkpoints import Recording
from tracker.git.repositories import is_top, top_of
from tracker.recorder.callers import Caller
from tracker.recorder.touches import CREATES, DELETES, Touch


def is_kept_as_repository(touch: Touch, caller: Caller, recordings: list[Recording]) -> bool:
    """Tells whether a snapshot of the repository covers a touch below a `.git`, so that no copy is needed.

    It takes that snapshot for each recording that has none. The first recording is the caller's own. If the
    answer is no, the touch has to be recorded like any other.
    """
    top = touch.path.rpartition("/.git/")[0]
    folder = f"{top}/.git"
    own = recordings[0]
    if own.journal.states.get(folder) is ABSENT:
        return caller.is_git  # The folder is new, so an undo removes it whole.
    # A linked work tree has a HEAD and an index of its own.
    trees = [top, top_of(caller.folder)] if caller.is_git else [top]
    for recording in recordings:
        recording.note_repositories([tree for tree in trees if tree and is_top(tree)])
    if touch.path.endswith(".lock"):
        return True  # A lock file that came back would stop git.
    own.note_git_folder(folder)
    # The store has each of git's objects, though perhaps only as a hard link, which a write would spoil.
    if (
        touch.how == DELETES
        and f"{folder}/objects/" in touch.path
        and own.watch.repositories.holds(touch.path, folder)
    ):
        return True
    return caller.is_git and (touch.how == CREATES or own.has_whole(folder))

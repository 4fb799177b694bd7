"""Makes one commit of some files, and leaves the rest of the index as it was."""

from __future__ import annotations

import os
import re
import tempfile
import time
from collections.abc import Collection, Mapping

from guard.masking import masked
from guard.spellings import Spellings
from tracker.base.files import ABSENT, FILE, FOLDER, LINK, Blockers, look
from tracker.base.paths import joined, relative
from tracker.checkpoints.commits.git_names import CommitNames
from tracker.git import commands as git
from tracker.git import repositories
from tracker.git.commands import GitError
from tracker.git.status import earlier_states, status_of

# This is less than a host gives the hook.
COMMIT_SECONDS = 90
_LOCK_SECONDS = 1.0
_FORGET = ("update-index", "--force-remove", "-z", "--stdin")
_NO_IDENTITY = "git has no identity for you: set user.name and user.email"


def message_of(prompt: str) -> str:
    """Returns the commit message for a prompt: its text, with secrets masked and control characters replaced.

    A line that would pass for a `Nested:` line of ours is indented. An empty prompt gets a standard text.
    """
    text = re.sub(r"\r\n?", "\n", masked(prompt).encode(errors="replace").decode())
    text = re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "\ufffd", text).strip()
    return re.sub(r"(?m)^(?=Nested: )", " ", text) or "Changes by a coding agent"


def check_ready(top: str) -> None:
    """Raises a GitError if a merge or the like is under way, or if the index stays locked for a second."""
    if operation := repositories.operation_in(top):
        raise GitError(f"{operation} is under way")
    lock = os.path.join(repositories.own_folder(top), "index.lock")
    # An editor's own `git status` holds it for a moment.
    deadline = time.monotonic() + _LOCK_SECONDS
    while os.path.exists(lock):
        if time.monotonic() > deadline:
            raise GitError(f"the index is locked by {lock}")
        time.sleep(0.05)


def make_repository(folder: str) -> None:
    """Runs `git init` in the folder. It raises a GitError instead if git has no identity to commit with."""
    if not _has_identity(folder):
        raise GitError(_NO_IDENTITY)
    git.run(folder, "init", "--quiet")


def commit(top: str, names: CommitNames, untracked: Collection[str], message: str, deadline: float) -> str:
    """Commits the named files alone, and returns the commit's id.

    It raises a GitError that says why if it cannot.

    With no `names`, the commit is empty. The `untracked` files are added first, and are taken out of the
    index again if the commit fails.
    """
    check_ready(top)
    parent = repositories.head_of(top)
    blockers, spellings = Blockers(), Spellings()
    paths = sorted(names.chosen)
    is_renaming = bool(names.moved) or any(spellings.of(path) != path for path in paths)
    if is_renaming or any(
        blockers.of(path) or (look(path).kind == FOLDER and not repositories.is_top(path)) for path in paths
    ):
        _commit_apart(top, names, message, deadline)
        return repositories.head_of(top)
    try:
        if untracked:
            git.run(top, "add", "--intent-to-add", *git.FROM_INPUT, given=_pathspecs(top, untracked))
        what = git.FROM_INPUT if paths else ("--allow-empty",)
        _run_commit(top, ("--only", *what), _pathspecs(top, paths), message, deadline)
    except GitError:
        # A post-commit hook that overruns comes too late to undo the commit.
        if repositories.head_of(top) == parent:
            if untracked:
                git.run(top, *_FORGET, given=_names(top, untracked), fine=(0, 128))
            raise
    return repositories.head_of(top)


def _commit_apart(top: str, names: CommitNames, message: str, deadline: float) -> None:
    """Commits the named files through a temporary index, and then brings the real index in line.

    That is needed because `commit --only` fails where a file and a folder trade places. It also fails for a
    name that git spells otherwise than the disk, and cannot commit a rename alone.
    """
    blockers = Blockers()
    paths = sorted(names.chosen)
    kept = [path for path in paths if blockers.look(path).kind in (FILE, LINK) or repositories.is_top(path)]
    kept = [path for path in kept if path not in names.given_up]

    def stage(variables: dict[str, str], renamed: Mapping[str, str]) -> None:
        """Stages the commit's files in the index that git's `variables` select.

        `renamed` has the index entry, a mode and an id, for each file that is committed only under a new
        name.
        """
        git.run(top, *_FORGET, given=_names(top, {*paths, *names.given_up}), variables=variables)
        if renamed:
            lines = (f"{entry}\t{relative(path, top)}" for path, entry in renamed.items())
            git.run(top, "update-index", "-z", "--index-info", given=git.as_input(lines), variables=variables)
        adding = ("update-index", "--add", "--replace", "-z", "--stdin")
        git.run(top, *adding, given=_names(top, kept), variables=variables)

    with tempfile.TemporaryDirectory() as folder:
        variables = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        git.run(top, "read-tree", repositories.head_of(top) or "--empty", variables=variables)
        committed = _entries(top, names.moved, variables)
        staged = _entries(top, names.moved, {})
        stage(variables, committed)
        _run_commit(top, (), b"", message, deadline, variables)
        # A hook may have changed what was committed. Only a version that the user had staged stays so.
        recorded = _entries(top, {new: new for new in committed}, variables)
    for new, entry in staged.items():
        if entry == committed.get(new):
            staged[new] = recorded.get(new, entry)
    stage({}, staged)


def _entries(top: str, sources: Mapping[str, str], variables: dict[str, str]) -> dict[str, str]:
    """Returns for each path the mode and the id that the index has at its source, if it has any."""
    if not sources:
        return {}
    listed = os.fsdecode(git.run(top, "ls-files", "--stage", "-z", variables=variables)).split("\0")[:-1]
    entries = {joined(top, name): entry for entry, name in (line.split("\t", 1) for line in listed)}
    return {path: entries[source] for path, source in sources.items() if source in entries}


def catch_up_index(top: str, commit_id: str) -> None:
    """Resets to that commit the index entries of its files that still have the version from before it.

    They are left so by a kill between a commit through a temporary index and its staging. What has been
    staged since stays.
    """
    earlier = earlier_states(top, "diff-tree", "--root", "--no-commit-id", commit_id)
    dirty = status_of(top, earlier).dirty
    behind = [
        path
        for path, state in earlier.items()
        if path in dirty and dirty[path].code[0] in "AMDT" and dirty[path].staged in (state, ABSENT)
    ]
    if behind:
        git.run(top, "reset", "--quiet", commit_id, *git.FROM_INPUT, given=_pathspecs(top, behind))


def is_commit_of(top: str, commit_id: str, message: str) -> bool:
    """Tells whether the commit's message contains the first line of `message`."""
    subject = git.run(top, "show", "--no-patch", "--no-show-signature", "--format=%B", commit_id)
    return message.partition("\n")[0].strip().encode() in subject


def _run_commit(
    top: str,
    options: tuple[str, ...],
    given: bytes,
    message: str,
    deadline: float,
    variables: dict[str, str] | None = None,
) -> None:
    """Runs `git commit` with these options and with `given` as its input, until the deadline at most.

    If it fails, the GitError says why: git has no identity, or it or a hook has refused with these last
    words.
    """
    command = (*_identity_rule(), "commit", "--quiet", "--cleanup=verbatim", "-m", f"{message}\n", *options)
    seconds = max(deadline - time.monotonic(), 1)
    with tempfile.TemporaryFile() as output:
        try:
            git.run(top, *command, given=given, seconds=seconds, variables=variables, output=output.fileno())
        except GitError as error:
            output.seek(max(output.seek(0, os.SEEK_END) - 4096, 0))
            said = git.last_words(output.read())
            refusal = f"git or a hook refused: {said}" if said else "a commit hook refused"
            if str(error):
                raise GitError(str(error)) from None
            raise GitError(refusal if _has_identity(top) else _NO_IDENTITY) from None


def _has_identity(folder: str) -> bool:
    """Tells whether git knows a name and an address to commit with in that folder."""
    return bool(git.run(folder, *_identity_rule(), "var", "GIT_COMMITTER_IDENT", fine=(0, 128)))


def _identity_rule() -> tuple[str, ...]:
    """Returns the options that keep git from making an address up from the machine's name.

    There are none if the variable EMAIL gives an address.
    """
    return () if os.environ.get("EMAIL") else ("-c", "user.useConfigOnly=true")


def _pathspecs(top: str, paths: Collection[str]) -> bytes:
    """Returns the paths as input for git, each as a literal pathspec that is relative to `top`."""
    return git.as_input(git.literal(relative(path, top)) for path in paths)


def _names(top: str, paths: Collection[str]) -> bytes:
    """Returns the paths as input for git, each as a plain name that is relative to `top`."""
    return git.as_input(relative(path, top) for path in paths)

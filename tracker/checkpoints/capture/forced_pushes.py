"""Has a task's entry keep the commits that its forced push has taken off a remote's branch."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from guard.lease import Lease
from tracker.checkpoints.repository.backups import GitBackup
from tracker.checkpoints.repository.notes import RepositoryNote
from tracker.checkpoints.store.repository_changes import ReplacedBranch, Repositories, RepositoryChange
from tracker.git import leases
from tracker.git.repositories import git_folder_of, top_of

# The branches that each push with a lease would replace, or None where that cannot be told.
Replacements = Mapping[Lease, list[leases.Replacement] | None]


def replacements_for(leased: Iterable[Lease]) -> Replacements:
    """Asks git, once for each of the pushes, which remote branches it would replace."""
    return {lease: leases.replacements_by(lease) for lease in dict.fromkeys(leased)}


def tips_at_stake(replacements: Replacements) -> tuple[tuple[str, str, str, str], ...]:
    """Returns the git folder, the remote, the branch and the commit, for each branch that may be replaced."""
    tips = []
    for lease, branches in replacements.items():
        top = top_of(lease.folder)
        for replaced in branches or ():
            if top and replaced.tip:
                tips.append((git_folder_of(top), replaced.remote, replaced.branch, replaced.tip))
    return tuple(tips)


def why_not_kept(lease: Lease, replacements: Replacements, note: RepositoryNote) -> str:
    """Returns why a push with a lease has to ask.

    It returns "" if the push replaces only the user's own commits, in a repository that `note` saves.
    """
    top = top_of(lease.folder)
    if top is None or not note.snapshots.get(git_folder_of(top)):
        return "its repository is not saved"
    branches = replacements.get(lease)
    if branches is None:
        return "the branch that it replaces cannot be told"
    return next(filter(None, (leases.objection_to(lease, replaced) for replaced in branches)), "")


def with_replaced(
    changes: Repositories, tips: Iterable[tuple[str, str, str, str]], note: RepositoryNote
) -> Repositories:
    """Returns a call's changes to repositories, with the remote branches added that its forced pushes
    replaced.

    Each of the `tips` is a git folder, a remote, a branch and its commit before the call. A commit that its
    branch has left behind is also listed among the objects to keep alive. `note` has the repositories from
    before the call.
    """
    changes = dict(changes)
    for git_folder, remote, branch, tip in tips:
        top = next((top for top, (_, shared) in note.trees.items() if shared == git_folder), None)
        pushed = leases.successor_of(top, f"refs/remotes/{remote}/{branch}", tip) if top else ""
        if top is None or not pushed:
            continue
        change = changes.get(top) or RepositoryChange(
            note.trees[top][0], GitBackup.of(git_folder).key, {}, {}, {}
        )
        replaced = (*change.replaced, ReplacedBranch(remote, branch, tip, pushed))
        changes[top] = change._replace(replaced=replaced, objects=(*change.objects, tip))
    return changes

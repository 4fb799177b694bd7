"""Reads what a `git push --force-with-lease` would replace, and whose commits those are."""

from __future__ import annotations

from typing import NamedTuple

from guard.lease import Lease
from tracker.git import commands as git
from tracker.git.outgoing import commit_named

# A remote's HEAD is known only in a clone, so these count as default branches too.
_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_SECONDS = 5.0


class Replacement(NamedTuple):
    """A push puts `source` in the place of `branch` on `remote`, which is at the commit `tip` until then."""

    remote: str
    branch: str
    source: str
    tip: str

    @property
    def tracking(self) -> str:
        """Returns the name of the remote-tracking ref for the branch that is replaced."""
        return f"refs/remotes/{self.remote}/{self.branch}"


def replacements_by(lease: Lease) -> list[Replacement] | None:
    """Returns a replacement for each branch that a push with a lease sends.

    It returns None if git fails, or if the repository's settings leave the branches in doubt.
    """
    try:
        return _LeasedPush(lease).replacements()
    except git.GitError:
        return None


def objection_to(lease: Lease, replacement: Replacement) -> str:
    """Returns why a forced push may cost others their work, or "" if it replaces only the user's
    own commits.
    """
    folder, remote = lease.folder, replacement.remote
    try:
        head = _text(folder, "symbolic-ref", "--quiet", f"refs/remotes/{remote}/HEAD")
        defaults = {f"refs/remotes/{remote}/{name}" for name in _USUAL_DEFAULTS} | {head}
        if replacement.tracking.lower() in {name.lower() for name in defaults}:
            return f"{remote}/{replacement.branch} is a default branch"
        if not replacement.tip:
            # The lease then holds only if the remote has no such branch.
            return ""
        staying = [commit_named(folder, name) for name in defaults if name]
        # A command that commits or rebases first may drop anything that the branch has now.
        if lease.is_first:
            staying.append(commit_named(folder, replacement.source))
        revisions = [replacement.tip, *(f"^{commit}" for commit in staying if commit)]
        makers = _text(folder, "log", "--no-show-signature", "--format=%ae%n%ce", *revisions, "--")
        user = _text(folder, "config", "--get", "user.email")
    except git.GitError as error:
        return f"git cannot tell what it replaces: {error}"
    others = [maker for maker in makers.splitlines() if not user or maker.lower() != user.lower()]
    return f"it may drop commits by {others[0] or 'someone else'}" if others else ""


def successor_of(folder: str, tracking: str, tip: str) -> str:
    """Returns the present commit of a remote-tracking branch if `tip` is no longer in its history, or else
    "".
    """
    try:
        is_dropped = _text(folder, "rev-list", "--max-count=1", tip, f"^{tracking}", "--")
        return commit_named(folder, tracking) if is_dropped else ""
    except git.GitError:
        return ""


class _LeasedPush:
    """A leased push works out, from the repository's settings, what `git push --force-with-lease`
    would send.
    """

    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self._folder = lease.folder
        self._current = _text(lease.folder, "symbolic-ref", "--quiet", "HEAD").removeprefix("refs/heads/")
        self._mode = self._setting("push.default")

    def replacements(self) -> list[Replacement] | None:
        """Returns the remote branches that the push would replace, or None if any of them is in doubt."""
        remote = self._lease.remote or self._field_of_branch(self._current, "push:remotename") or "origin"
        if not self._is_plain(remote) or (self._mode == "matching" and not self._lease.refspecs):
            return None
        replacements = []
        for refspec in self._lease.refspecs or ("HEAD",):
            source, _, destination = refspec.partition(":")
            local = self._current if source in ("HEAD", "@") else source.removeprefix("refs/heads/")
            branch = destination.removeprefix("refs/heads/") or self._branch_for(local, remote)
            if not branch or branch.startswith(("refs/", "heads/", "tags/")) or not self._is_branch(local):
                return None
            tip = commit_named(self._folder, f"refs/remotes/{remote}/{branch}")
            replacements.append(Replacement(remote, branch, f"refs/heads/{local}", tip))
        return replacements

    def _is_plain(self, remote: str) -> bool:
        """Tells whether the remote's branches are tracked, and pushed to, under their own names."""
        if any(self._setting(f"remote.{remote}.{key}") for key in ("push", "mirror")):
            return False
        usual = f"+refs/heads/*:refs/remotes/{remote}/*"
        return self._setting(f"remote.{remote}.fetch") == usual

    def _branch_for(self, local: str, remote: str) -> str:
        """Returns the remote branch to which a local one is pushed when it is named alone, or "" if that is
        in doubt.

        With `push.default=upstream`, it may go to a branch of another name.
        """
        upstream = self._field_of_branch(local, "upstream") if self._mode in ("upstream", "tracking") else ""
        return local if upstream in ("", f"refs/remotes/{remote}/{local}") else ""

    def _is_branch(self, name: str) -> bool:
        return bool(name) and self._field_of_branch(name, "refname") == f"refs/heads/{name}"

    def _field_of_branch(self, name: str, field: str) -> str:
        """Returns a field of `git for-each-ref`, such as `upstream`, for a local branch, or "" if it has
        none.
        """
        return (
            _text(self._folder, "for-each-ref", f"--format=%({field})", f"refs/heads/{name}") if name else ""
        )

    def _setting(self, key: str) -> str:
        """Returns all values of a key in git's configuration, one to a line, or "" if it is not set."""
        return _text(self._folder, "config", "--get-all", key)


def _text(folder: str, *arguments: str) -> str:
    """Runs git and returns its output, stripped.

    Exit status 1, by which git says "not found", is no error.
    """
    return git.run(folder, *arguments, fine=(0, 1), seconds=_SECONDS).decode(errors="replace").strip()

"""Tells when a forced push can replace only what the remote-tracking branches show at this moment."""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.analysis.values import is_exact
from guard.lease import Lease
from guard.programs.options import Arguments

# After any other subcommand, the lease may be on commits that were just fetched, or the push may be of
# another branch.
_STAY_ON_THE_BRANCH = frozenset(
    "add stage rm mv restore reset commit rebase merge cherry-pick revert stash tag push".split()
)
_HARMLESS_OPTIONS = frozenset(
    "--force-with-lease --force-if-includes -u --set-upstream -q --quiet -v --verbose --no-verify --progress "
    "--porcelain --atomic".split()
)
_CURRENT_BRANCH = ("$(git branch --show-current)", "$(git rev-parse --abbrev-ref HEAD)")
_SWITCHED = "a rebase has switched the branch"


def note_rebase(call: ProgramCall, arguments: Arguments) -> None:
    """Notes that `git rebase UPSTREAM BRANCH` checks that branch out."""
    if len(arguments.operands) > 1 or (arguments.operands and arguments.has("--root")):
        call.analysis.memo[_SWITCHED] = True


def lease_of(call: ProgramCall, arguments: Arguments) -> Lease | None:
    """Returns what a `git push` that only `--force-with-lease` forces would push, and from which folder.

    It returns None if any of that is not known, or if earlier parts of the command may have fetched or have
    switched the branch.
    """
    if any(name not in _HARMLESS_OPTIONS or value is not None for name, value in arguments.options):
        return None
    remote = "".join(arguments.operands[:1])
    refspecs = ["HEAD" if _is_current_branch(call, word) else word for word in arguments.operands[1:]]
    if any(refspec.startswith(("+", ":")) for refspec in refspecs):
        return None
    folders = call.resolve(".")
    if len(folders) != 1 or not all(map(is_exact, [*folders, remote, *refspecs])):
        return None
    # With settings or a git folder of its own, git may read the push otherwise than the repository says.
    if "git" in call.analysis.opaque or call.environment("GIT_DIR") or _SWITCHED in call.analysis.memo:
        return None
    earlier = {
        [*change.program.split(), ""][1] if change.program.startswith("git ") else change.program
        for change in call.analysis.changes.values()
        if change.action == changes.REPOSITORY
    }
    if not earlier <= _STAY_ON_THE_BRANCH:
        return None
    folder = call.analysis.site.paths.show(folders[0])
    return Lease(folder, remote, tuple(refspecs), is_first=earlier == {"push"})


def _is_current_branch(call: ProgramCall, word: str) -> bool:
    """Tells whether an argument is typed as a substitution that prints the current branch's name."""
    source, start, end = call.origin.span_of(word)
    # Two words that are not known look alike, and only the first one's text would be found.
    return call.args.count(word) == 1 and source.text[start:end].strip('"') in _CURRENT_BRANCH

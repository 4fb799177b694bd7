"""Looks into a repository for the secrets that a push would bring to a remote which lacks them."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterable
from itertools import chain

from guard.analysis.values import is_known, shown
from guard.leaks.findings import is_this_machine, listed
from guard.leaks.pushes import Push, described_copy, is_local_path
from guard.secret_files import is_archive, is_fixture, is_secret_file
from tracker.git import outgoing
from tracker.git.commands import GitError, Refusal
from tracker.git.remotes import push_remote_of
from tracker.git.repositories import top_of
from tracker.secrets.known import Secrets
from tracker.secrets.pending import PendingCommit
from tracker.secrets.project import secrets_of
from tracker.secrets.remembered import remembered_secrets
from tracker.secrets.sightings import Sighting, sightings_in

_REFERENCES = {"branches": "refs/heads", "tags": "refs/tags", "all": "refs"}
# Each secret costs a search of the remote's files. Past this many, the rest count as new.
_MAX_SEARCHES = 20


def inspect_push(push: Push) -> tuple[str, list[str]] | None:
    """Returns the address that a push goes to and words for each secret that it would leak there.

    It returns None if git cannot tell.
    """
    if not os.path.isdir(push.folder):
        return None
    try:
        if push.makes_repository and not os.path.exists(f"{push.top}/.git"):
            return _inspect_new_repository(push)
        return _inspect_repository(push) if top_of(push.folder) is not None else None
    except (GitError, OSError):
        return None


def _inspect_new_repository(push: Push) -> tuple[str, list[str]]:
    """Returns the address and the leaks of a push from a repository that the command has yet to create."""
    name = push.remote or "origin"
    with tempfile.TemporaryDirectory(prefix="ringfence-") as git_folder:
        tree = outgoing.WorkTree(push.top, git_folder)
        pending = PendingCommit(push, tree, [])
        sightings = _sightings(push, chain(pending.contents(), _as_files(push.messages)), tree)
    return push.addresses.get(name, name), _described(sightings, pending)


def _inspect_repository(push: Push) -> tuple[str, list[str]]:
    """Returns the address that a push goes to, and words for the secrets that it would bring there.

    It looks at the commits that the remote lacks, and at what the command would commit first. A remote on
    this machine gets no leak.
    """
    top = push.top
    remotes = outgoing.remotes_of(top)
    name = push.remote or push_remote_of(top)
    address = push.addresses.get(name) or remotes.get(name) or name
    if is_local_path(address) or is_this_machine(address):
        return address, []
    # A remote has what was fetched from its address, under whichever name.
    same_remotes = [other for other in remotes if _repository_at(remotes[other]) == _repository_at(address)]
    if not is_known(address):
        same_remotes = list(remotes)
    known = outgoing.tips_of(top, [f"refs/remotes/{other}" for other in same_remotes])
    tips, takes_head = _pushed_tips(push)
    blobs, bases = outgoing.new_blobs(top, tips, known, push.subtree)
    pending = None
    if push.commits and takes_head:
        pending = PendingCommit(push, outgoing.WorkTree(top), outgoing.staged_blobs(top))
        blobs = pending.staged + _without_amended(push, pending, blobs)
    messages = _pushed_messages(push, tips, known, takes_head)
    if not blobs and not messages and not (pending and pending.added):
        return address, []
    secret_paths = {
        path for path in {blob.path for blob in blobs} if is_secret_file(path) or is_archive(path)
    }
    blobs = [blob for blob in blobs if blob.path in secret_paths] + blobs[: outgoing.MAX_OBJECTS]
    files = ((blob.path, content) for blob, content in outgoing.contents_of(top, blobs))
    uncommitted = pending.contents() if pending else ()
    sightings = _sightings(push, chain(uncommitted, files, _as_files(messages)), outgoing.WorkTree(top))
    if len(same_remotes) < len(remotes):
        sightings = _without_shapes_from_others(top, sightings, tips, blobs, pending)
    new = _not_there_yet(top, sightings, list(dict.fromkeys(bases + known[:1])))
    return address, _described(new, pending)


def _pushed_messages(push: Push, tips: list[str], known: list[str], takes_head: bool) -> list[str]:
    """Returns the commit messages that a push would send: those that `tips` lead to and `known` do not.

    If it `takes_head`, the messages of the commits that the command makes first are among them.
    """
    messages = outgoing.new_messages(push.top, tips, known, push.subtree)
    if not takes_head:
        return list(messages.values())
    if push.amends and push.messages:
        messages.pop(outgoing.commit_named(push.top, "HEAD"), None)
    return [*messages.values(), *push.messages]


def _as_files(messages: list[str]) -> list[tuple[str, bytes]]:
    """Returns commit messages as the name and the content of one file, so that they are searched
    like files.
    """
    return [("a message", shown("\n".join(messages)).encode(errors="replace"))]


def _pushed_tips(push: Push) -> tuple[list[str], bool]:
    """Returns the commits that are pushed, and whether one that the command makes would be among them."""
    top = push.top
    head = push.aliases.get("HEAD", "HEAD")
    own_names = {head, outgoing.current_branch(top)} if head == "HEAD" else {head}
    patterns = [_REFERENCES[ref_set] for ref_set in push.sets]
    takes_head = "branches" in push.sets or "all" in push.sets
    sources = push.sources + push.merged
    if push.sets:
        sources += [name for name in push.aliases if name != "HEAD"]
    tips = []
    for source in sources:
        source = push.aliases.get(source, source)
        if "*" in shown(source) and source.startswith("refs/"):
            patterns.append(shown(source))
            takes_head = True
            continue
        commit = _commit_for_source(top, source)
        # A name that is not there yet, or is not known, most likely stands for the current branch.
        if not commit or source.removeprefix("refs/heads/") in (*own_names, "@") or push.merged:
            takes_head = True
        tips.append(commit or outgoing.commit_named(top, "HEAD"))
    return [tip for tip in tips if tip] + outgoing.tips_of(top, patterns), takes_head


def _commit_for_source(top: str, source: str) -> str:
    """Returns the commit that the source of a refspec names at present, or "" if it names none yet."""
    if not is_known(source):
        return ""
    try:
        return outgoing.commit_named(top, source)
    except Refusal:
        # git fails on `@{upstream}` while there is none, but the command may set one before it pushes.
        return ""


def _without_amended(push: Push, pending: PendingCommit, blobs: list[outgoing.Blob]) -> list[outgoing.Blob]:
    """Leaves out the versions that only the last commit has, if the command amends them away."""
    if not push.amends or not blobs:
        return blobs
    staged = outgoing.changed_in_index(push.top)
    removals = [staging for staging in push.stagings if staging.removes]
    replaced = {
        blob
        for blob in outgoing.files_of(push.top, "HEAD")
        if blob.path in pending.added
        or blob.path in staged
        or any(removal.covers(pending.place_of(blob.path)) for removal in removals)
    }
    return [blob for blob in blobs if blob not in replaced]


def _sightings(push: Push, files: Iterable[tuple[str, bytes]], tree: outgoing.WorkTree) -> list[Sighting]:
    """Returns the secrets that are found in `files`, each a path and a content that the push would send."""

    def is_ignored(path: str) -> bool:
        return bool(tree.ignored_among([path], "--no-index"))

    # A value in a committed sample is excused later, and only if the remote has it.
    former = remembered_secrets(push.call.analysis.site.root).former
    secrets = Secrets(secrets_of(tree.top, with_shared=True), former)
    found = []
    for path, content in files:
        found += sightings_in(path, content, secrets, is_ignored)
    return list(dict.fromkeys(found))


def _without_shapes_from_others(
    top: str,
    sightings: list[Sighting],
    tips: list[str],
    blobs: list[outgoing.Blob],
    pending: PendingCommit | None,
) -> list[Sighting]:
    """Drops the sightings that only look like secrets, in files that some remote has already.

    A new fork gets its upstream's whole history, and what only looks like a token there is not ours.
    """
    if not any(sighting.is_by_shape for sighting in sightings):
        return sightings
    unpublished, _ = outgoing.new_blobs(top, tips, outgoing.tips_of(top, ["refs/remotes"]))
    published = {blob.path for blob in blobs} - {blob.path for blob in unpublished}
    if pending:
        published -= {*pending.added, *(blob.path for blob in pending.staged)}
    return [sighting for sighting in sightings if not (sighting.is_by_shape and sighting.path in published)]


def _not_there_yet(top: str, sightings: list[Sighting], commits: list[str]) -> list[Sighting]:
    """Returns the sightings whose secret is in none of the `commits`, which the remote has already.

    A test's key is no secret either if any other remote has it, as the upstream of a new fork does.
    """
    is_there: dict[str, bool] = {}
    for sighting in sightings:
        if sighting.trace not in is_there and len(is_there) < _MAX_SEARCHES:
            may_be_example = sighting.is_by_shape or is_fixture(sighting.path)
            others = outgoing.tips_of(top, ["refs/remotes"])[:3] if may_be_example else []
            is_there[sighting.trace] = outgoing.is_in_commits(top, sighting.trace, commits + others)
    return [sighting for sighting in sightings if not is_there.get(sighting.trace)]


def _described(sightings: list[Sighting], pending: PendingCommit | None) -> list[str]:
    """Returns a phrase for each file that would leak, with its secrets or the secret file that it is a copy
    of.
    """
    by_path: dict[str, list[str]] = {}
    for sighting in sightings:
        by_path.setdefault(sighting.path, []).append(sighting.what)
    found = [f"{path} ({listed(list(dict.fromkeys(whats)))})" for path, whats in by_path.items()]
    for path, name in pending.copies() if pending else ():
        if path not in by_path:
            found.append(described_copy(path, name))
    return found


def _repository_at(address: str) -> str:
    """Returns the same text for the SSH and the HTTPS address of a repository."""
    place = re.sub(r"^\w+://", "", address).rpartition("@")[2]
    return place.replace(":", "/").rstrip("/").removesuffix(".git").lower()

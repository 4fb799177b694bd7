"""Turns the bytes of a park's file into a park, and a handoff into such bytes."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from guard.display import printable, shortened
from tracker.git.commands import GitError
from tracker.parks import body, frontmatter, jobs
from tracker.parks.frontmatter import Damaged, FrontMatter
from tracker.parks.handoff import Handoff
from tracker.parks.worktree import fingerprint, worktree_of

VERSION = 1
ACTIVE = "active"
OBSOLETE = "obsolete"
_STATUSES = {ACTIVE: ACTIVE, "parked": ACTIVE, "open": ACTIVE, OBSOLETE: OBSOLETE}
_MAX_RECORDED_FILES = 200
_MAX_LABEL_TITLE = 70


class Park(NamedTuple):
    """A park is a saved handoff, with the state that its project was in."""

    # The path of its file.
    path: str
    title: str
    # A printable line by which the user chooses it.
    label: str
    # This is ACTIVE or OBSOLETE.
    status: str
    # The folder of the project that it was made in.
    project: str
    # The branch that was checked out, or "".
    branch: str
    created: datetime
    # The commit that HEAD was at. It is "" before the first commit, and None if it was not recorded.
    head: str | None
    # A fingerprint for each uncommitted file, by its name, or None if those were not recorded.
    changed_files: dict[str, str] | None
    # The number of further uncommitted files, which were too many to record.
    omitted_files: int
    # The titles of the jobs that were running, by their ids.
    jobs: dict[str, str]
    # The handoff as Markdown.
    body: str

    @property
    def name(self) -> str:
        return os.path.basename(self.path)


def content_for(handoff: Handoff, project: str, now: datetime) -> bytes:
    """Returns the bytes of a new park's file: front matter with the project's present state, and then the
    handoff.
    """
    facts: dict[str, object] = {
        "schemaVersion": VERSION,
        "status": ACTIVE,
        "title": handoff.title,
        "projectPath": project,
        "branch": None,
        "createdAt": now.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
    }
    # The handoff is worth saving even where git does not work.
    with suppress(GitError):
        if tree := worktree_of(project):
            recorded = tree.changed[:_MAX_RECORDED_FILES]
            facts["branch"], facts["head"] = tree.branch or None, tree.head or None
            facts["changedFiles"] = {name: fingerprint(project, name) for name in recorded}
            if omitted := len(tree.changed) - len(recorded):
                facts["changedFilesOmitted"] = omitted
    facts["jobs"] = jobs.running_in(project)
    return (frontmatter.written(facts) + body.written(handoff)).encode()


def park_in(path: str, content: bytes, modified: float) -> Park:
    """Returns the park in the content of a file, or raises Damaged with the reason why it is none.

    The file's time `modified` stands in if the park does not say when it was made.
    """
    front = _front_matter_in(content)
    version = re.search(r"[0-9]{1,9}", front.text("schemaVersion"))
    if version and int(version[0]) > VERSION:
        raise Damaged(f"has format version {version[0]}, and this release reads version {VERSION}")
    for key in ("status", "title", "projectPath"):
        if not front.text(key).strip():
            raise Damaged(f"has no {key} in its front matter")
    status = _STATUSES.get(front.text("status").strip().lower())
    if status is None:
        raise Damaged(f"has a status that is neither {ACTIVE} nor {OBSOLETE}")
    if not front.body.strip():
        raise Damaged("has nothing after its front matter")
    title, branch, omitted = front.text("title"), front.text("branch"), front.text("changedFilesOmitted")
    created = _moment(front.text("createdAt")) or datetime.fromtimestamp(modified, UTC)
    return Park(
        path=path,
        title=title,
        label=_label(title, branch, created),
        status=status,
        project=front.text("projectPath"),
        branch=branch,
        created=created,
        head=front.text("head") if front.has("head") else None,
        changed_files=front.table("changedFiles"),
        omitted_files=int(omitted) if re.fullmatch(r"[0-9]{1,9}", omitted) else 0,
        jobs=front.table("jobs") or {},
        body=front.body,
    )


def made_obsolete(content: bytes) -> bytes:
    """Returns the content of a park's file with its status changed to obsolete, and all else as it was."""
    return _front_matter_in(content).with_word("status", OBSOLETE).encode()


def _front_matter_in(content: bytes) -> FrontMatter:
    try:
        return FrontMatter(content.decode())
    except UnicodeDecodeError as error:
        raise Damaged("is not UTF-8 text") from error


def _moment(text: str) -> datetime | None:
    """Returns an ISO 8601 time in UTC, which is assumed if it names no zone, or None if the text is
    no time.
    """
    try:
        moment = datetime.fromisoformat(text.strip())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def _label(title: str, branch: str, created: datetime) -> str:
    """Returns the printable line by which the user chooses a park: its title, its branch and its time."""
    short_title = shortened(" ".join(title.split()), _MAX_LABEL_TITLE)
    on_branch = f"{branch[:60]}, " if branch else ""
    return printable(f"{short_title} ({on_branch}{created:%Y-%m-%d %H:%M} UTC)")

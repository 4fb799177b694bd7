"""One park, from the bytes of its file and back."""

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
    """`label` is printable. `head` and `changed_files` are None if they were not recorded.

    `changed_files` has a fingerprint for each name, but for `omitted_files` more. `jobs` has titles by id.
    """

    path: str
    title: str
    label: str
    status: str
    project: str
    branch: str
    created: datetime
    head: str | None
    changed_files: dict[str, str] | None
    omitted_files: int
    jobs: dict[str, str]
    body: str

    @property
    def name(self) -> str:
        return os.path.basename(self.path)


def content_for(handoff: Handoff, project: str, now: datetime) -> bytes:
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
    return _front_matter_in(content).with_word("status", OBSOLETE).encode()


def _front_matter_in(content: bytes) -> FrontMatter:
    try:
        return FrontMatter(content.decode())
    except UnicodeDecodeError as error:
        raise Damaged("is not UTF-8 text") from error


def _moment(text: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text.strip())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def _label(title: str, branch: str, created: datetime) -> str:
    line = " ".join(title.split())
    short = shortened(line, _MAX_LABEL_TITLE)
    return printable(f"{short} ({f'{branch[:60]}, ' * bool(branch)}{created:%Y-%m-%d %H:%M} UTC)")

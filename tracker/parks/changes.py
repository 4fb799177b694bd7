"""Tells what has changed in a project since a park was saved."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from guard.display import printable
from tracker.base.paths import is_hosts, joined
from tracker.git import commands as git
from tracker.parks import jobs
from tracker.parks.park import Park
from tracker.parks.worktree import Worktree, fingerprint, worktree_of

_MAX_LISTED = 30
_MAX_LINE = 400
_COMMIT = re.compile(r"[0-9a-f]{7,64}")


def changes_since(park: Park) -> list[str]:
    """Returns the printable lines of a Markdown list of what has changed since a park was saved.

    They cover the branch, the commits, the uncommitted files, and the jobs that were running.
    """
    project = os.path.realpath(park.project)
    lines = []
    try:
        if tree := worktree_of(project):
            lines.append(_branch_line(park, tree))
            lines += _commit_lines(park, tree, project)
            lines += _file_lines(park, tree, project)
        else:
            lines.append("- The project is not a git repository, so its files could not be compared.")
    except git.GitError as error:
        lines.append(f"- The work tree could not be compared: {error}")
    job_results = [
        f"{job_id} ({title}): {jobs.result_of(job_id, project)}"
        for job_id, title in list(park.jobs.items())[:_MAX_LISTED]
    ]
    lines += _listed("Jobs that were running", job_results, len(park.jobs))
    return [printable(line[:_MAX_LINE]) for line in lines]


def _branch_line(park: Park, tree: Worktree) -> str:
    """Returns the line that says whether the work tree is still on the branch that the park recorded."""
    now = tree.branch or "a detached HEAD"
    if park.branch == tree.branch:
        return f"- Branch: still {now}."
    return f"- Branch: now {now}, and was {park.branch or 'none'}."


def _commit_lines(park: Park, tree: Worktree, project: str) -> Iterator[str]:
    """Yields lines on how HEAD has moved since the park: the commits gained and lost, and the files that
    differ.
    """
    old, new = park.head, tree.head
    now = new[:12] or "without a commit"
    if old is None or (old and not _COMMIT.fullmatch(old)):
        yield f"- HEAD: now {now}. The park does not record it."
        return
    # The park may have a shortened id, and either id is empty before the first commit.
    is_unmoved = new.startswith(old) if old else not new
    if is_unmoved:
        yield f"- HEAD: still {now}."
        return
    yield f"- HEAD: now {now}, and was {old[:12] or 'without a commit'}."
    if old and not git.run(project, "rev-parse", "--quiet", "--verify", f"{old}^{{commit}}", fine=(0, 1)):
        yield "- The repository no longer has that commit."
    elif new:
        yield from _commits("New commits", f"{old}..{new}" if old else new, project)
        if old:
            yield from _commits("Commits that HEAD no longer has", f"{new}..{old}", project)
            names = git.names(project, "diff-tree", "-r", "-z", "--name-only", old, new, "--")
            work = [name for name in names if not is_hosts(joined(project, name), project)]
            yield from _listed("Files that differ between the two commits", work)


def _commits(heading: str, span: str, project: str) -> Iterator[str]:
    """Returns the lines of a list under `heading`, with the latest commits in git's range `span`."""
    count = int(git.run(project, "rev-list", "--count", span, "--"))
    options = "-z", "--no-show-signature", "--format=%h %s", f"--max-count={_MAX_LISTED}"
    return _listed(heading, git.names(project, "log", *options, span, "--"), count)


def _file_lines(park: Park, tree: Worktree, project: str) -> list[str]:
    """Returns lines that compare the files that are uncommitted now with those that were when the park was
    saved.
    """
    before, now = park.changed_files, set(tree.changed)
    if before is None:
        return list(_listed("Uncommitted now (the park does not record what was then)", tree.changed))
    again = [name for name in tree.changed if name in before and fingerprint(project, name) != before[name]]
    fresh = "Changed since, and uncommitted"
    if park.omitted_files:
        fresh = f"Uncommitted, and either changed since or among {park.omitted_files} that the park left out"
    lines = [
        *_listed(fresh, [name for name in tree.changed if name not in before]),
        *_listed("Uncommitted then, and changed again", again),
        *_listed("Uncommitted then, and since committed or undone", sorted(before.keys() - now)),
    ]
    same = [name for name in tree.changed if name in before and name not in again]
    return [*lines, *_listed("Uncommitted, and as they were", same)] or ["- Uncommitted files: still none."]


def _listed(heading: str, items: Sequence[str], count: int = 0) -> Iterator[str]:
    """Yields a heading and the first few items as a nested Markdown list, or nothing if there are no items.

    `count` is the whole number, if `items` are only the first.
    """
    if items:
        yield f"- {heading}:"
        yield from (f"  - {item}" for item in items[:_MAX_LISTED])
    if (more := (count or len(items)) - _MAX_LISTED) > 0:
        yield f"  - and {more} more"

"""Checkpoints: what an agent changed, kept so that it can be taken back.

Other packages import only from here. Inside, each part uses those after it:

    reactions, task_ends    what happens at each event of a session
    restore/                undo and rollback
    commits/                task commits, `TODO.md` and the README's file tree
    capture/                saving before a call, and comparing after it
    repository/             what calls do to git folders, and the objects that are kept alive
    store/                  the copies and the log
"""

from __future__ import annotations

from tracker.base.lazy import lazy_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.checkpoints.capture.notices import gaps_in as gaps_in
    from tracker.checkpoints.capture.open_calls import finish_job as finish_job
    from tracker.checkpoints.capture.task_entries import list_open_tasks as list_open_tasks
    from tracker.checkpoints.capture.task_entries import project_around as project_around
    from tracker.checkpoints.capture.task_files import is_watched as is_watched
    from tracker.checkpoints.reactions import follow as follow
    from tracker.checkpoints.reactions import prepare as prepare
    from tracker.checkpoints.repository.wording import repository_documents as repository_documents
    from tracker.checkpoints.repository.wording import repository_lines as repository_lines
    from tracker.checkpoints.restore.execution import carry_out as carry_out
    from tracker.checkpoints.restore.impact import describe as describe
    from tracker.checkpoints.restore.impact import outcome as outcome
    from tracker.checkpoints.restore.impact import overwritten_lines as overwritten_lines
    from tracker.checkpoints.restore.impact import whereabouts as whereabouts
    from tracker.checkpoints.restore.plans import Plan as Plan
    from tracker.checkpoints.restore.rollback import plan_rollback as plan_rollback
    from tracker.checkpoints.restore.rollback import targets as targets
    from tracker.checkpoints.restore.undo import plan_undo as plan_undo
    from tracker.checkpoints.store import log as log
    from tracker.checkpoints.store.changes import FileChange as FileChange
    from tracker.checkpoints.store.changes import lost_among as lost_among
    from tracker.checkpoints.store.log import LogEntry as LogEntry
    from tracker.checkpoints.store.project import Project as Project
else:
    __getattr__ = lazy_names(
        __name__,
        {
            "reactions": "follow prepare",
            "capture.notices": "gaps_in",
            "capture.open_calls": "finish_job",
            "capture.task_entries": "list_open_tasks project_around",
            "capture.task_files": "is_watched",
            "repository.wording": "repository_documents repository_lines",
            "restore.execution": "carry_out",
            "restore.impact": "describe outcome overwritten_lines whereabouts",
            "restore.plans": "Plan",
            "restore.rollback": "plan_rollback targets",
            "restore.undo": "plan_undo",
            "store": "log",
            "store.changes": "FileChange lost_among",
            "store.log": "LogEntry",
            "store.project": "Project",
        },
    )

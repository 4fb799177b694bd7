"""Checkpoints: what an agent changed, kept so that it can be taken back.

Other packages import only from here. Inside, each part uses those after it:

    reactions, task_ends    what happens at each event of a session
    recordings              what `ringfence run` writes while a call runs
    erasure                 deleting the log and the copies
    exports                 writing earlier versions into another folder
    upkeep/                 packing the store, and keeping it within its size
    restore/                undo, restore and rollback
    history/                reading the log: versions, diffs, line counts and merges
    commits/                task commits, `TODO.md` and the README's file tree
    capture/                open calls, and the timeline that gives each the changes made meanwhile
    scans/                  what is on the disk, and how that differs from the scan before
    repository/             what calls do to git folders, and the objects that are kept alive
    store/                  the copies, the log, and the function that says whose a change is
"""

from __future__ import annotations

from tracker.base.lazy import lazy_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.checkpoints.capture.calls import finish_job as finish_job
    from tracker.checkpoints.capture.calls import note_ends as note_ends
    from tracker.checkpoints.capture.notices import gaps_in as gaps_in
    from tracker.checkpoints.capture.notices import saved_in as saved_in
    from tracker.checkpoints.capture.task_entries import list_open_tasks as list_open_tasks
    from tracker.checkpoints.capture.task_entries import project_around as project_around
    from tracker.checkpoints.capture.task_entries import project_with_log as project_with_log
    from tracker.checkpoints.capture.task_entries import record_latest as record_latest
    from tracker.checkpoints.capture.task_files import is_watched as is_watched
    from tracker.checkpoints.capture.task_files import task_folder as task_folder
    from tracker.checkpoints.capture.tasks import RUN as RUN
    from tracker.checkpoints.capture.tasks import OpenCall as OpenCall
    from tracker.checkpoints.capture.tasks import Task as Task
    from tracker.checkpoints.capture.tasks import open_calls as open_calls
    from tracker.checkpoints.capture.tasks import open_tasks as open_tasks
    from tracker.checkpoints.capture.tasks import tasks_in as tasks_in
    from tracker.checkpoints.erasure import forget_all as forget_all
    from tracker.checkpoints.erasure import forget_files as forget_files
    from tracker.checkpoints.erasure import forget_project as forget_project
    from tracker.checkpoints.erasure import versions_of as versions_of
    from tracker.checkpoints.exports import plan_export as plan_export
    from tracker.checkpoints.exports import write_export as write_export
    from tracker.checkpoints.history import patches as patches
    from tracker.checkpoints.history.all_versions import Difference as Difference
    from tracker.checkpoints.history.all_versions import differences_at as differences_at
    from tracker.checkpoints.history.all_versions import versions_among as versions_among
    from tracker.checkpoints.history.arguments import changes_named as changes_named
    from tracker.checkpoints.history.arguments import paths_in as paths_in
    from tracker.checkpoints.history.arguments import point_and_paths as point_and_paths
    from tracker.checkpoints.history.contents import BINARY as BINARY
    from tracker.checkpoints.history.contents import NoText as NoText
    from tracker.checkpoints.history.contents import file_changes as file_changes
    from tracker.checkpoints.history.contents import why_missing as why_missing
    from tracker.checkpoints.history.database_history import database_documents as database_documents
    from tracker.checkpoints.history.database_history import database_lines as database_lines
    from tracker.checkpoints.history.file_tables import file_table_lines as file_table_lines
    from tracker.checkpoints.history.hunks import DiffLine as DiffLine
    from tracker.checkpoints.history.hunks import diff_lines as diff_lines
    from tracker.checkpoints.history.hunks import is_divisible as is_divisible
    from tracker.checkpoints.history.launches import was_started_by_call as was_started_by_call
    from tracker.checkpoints.history.line_counts import LineCount as LineCount
    from tracker.checkpoints.history.line_counts import LineCounter as LineCounter
    from tracker.checkpoints.history.line_counts import total_of as total_of
    from tracker.checkpoints.history.listings import merged_entries as merged_entries
    from tracker.checkpoints.history.listings import newest_time as newest_time
    from tracker.checkpoints.history.masked_patches import PatchMask as PatchMask
    from tracker.checkpoints.history.own_changes import own_changes as own_changes
    from tracker.checkpoints.history.points import Point as Point
    from tracker.checkpoints.history.points import entry_at as entry_at
    from tracker.checkpoints.history.points import is_of_session as is_of_session
    from tracker.checkpoints.history.points import latest as latest
    from tracker.checkpoints.history.points import only_step as only_step
    from tracker.checkpoints.history.points import selected as selected
    from tracker.checkpoints.history.projects import all_projects as all_projects
    from tracker.checkpoints.history.projects import list_open_tasks_in as list_open_tasks_in
    from tracker.checkpoints.history.projects import main_folder_of as main_folder_of
    from tracker.checkpoints.history.projects import project_named as project_named
    from tracker.checkpoints.history.projects import repository_projects as repository_projects
    from tracker.checkpoints.history.renames import joined_renames as joined_renames
    from tracker.checkpoints.history.renames import renames_in as renames_in
    from tracker.checkpoints.history.reversals import Choices as Choices
    from tracker.checkpoints.history.timeline import changes_between as changes_between
    from tracker.checkpoints.history.timeline import timeline as timeline
    from tracker.checkpoints.history.timeline import why_unchanged as why_unchanged
    from tracker.checkpoints.history.wording import stat_lines as stat_lines
    from tracker.checkpoints.history.wording import visible_lines as visible_lines
    from tracker.checkpoints.reactions import follow as follow
    from tracker.checkpoints.reactions import note_question as note_question
    from tracker.checkpoints.reactions import prepare as prepare
    from tracker.checkpoints.recordings import Recording as Recording
    from tracker.checkpoints.repository.wording import repository_documents as repository_documents
    from tracker.checkpoints.repository.wording import repository_lines as repository_lines
    from tracker.checkpoints.restore.dependencies import reinstall_command as reinstall_command
    from tracker.checkpoints.restore.doubts import agreed_part as agreed_part
    from tracker.checkpoints.restore.doubts import changed_since as changed_since
    from tracker.checkpoints.restore.doubts import chosen_part as chosen_part
    from tracker.checkpoints.restore.doubts import question_on_databases as question_on_databases
    from tracker.checkpoints.restore.doubts import question_on_doubts as question_on_doubts
    from tracker.checkpoints.restore.doubts import sure_part as sure_part
    from tracker.checkpoints.restore.execution import carry_out as carry_out
    from tracker.checkpoints.restore.impact import describe as describe
    from tracker.checkpoints.restore.impact import outcome as outcome
    from tracker.checkpoints.restore.impact import overwritten_lines as overwritten_lines
    from tracker.checkpoints.restore.impact import refusal_of as refusal_of
    from tracker.checkpoints.restore.impact import whereabouts as whereabouts
    from tracker.checkpoints.restore.parts.picks import Pick as Pick
    from tracker.checkpoints.restore.parts.picks import plan_picks as plan_picks
    from tracker.checkpoints.restore.parts.portions import ChosenShare as ChosenShare
    from tracker.checkpoints.restore.parts.portions import Portion as Portion
    from tracker.checkpoints.restore.parts.portions import Portions as Portions
    from tracker.checkpoints.restore.plans import Plan as Plan
    from tracker.checkpoints.restore.remainders import lost_dumps as lost_dumps
    from tracker.checkpoints.restore.remainders import not_undone_lines as not_undone_lines
    from tracker.checkpoints.restore.remainders import outward_acts as outward_acts
    from tracker.checkpoints.restore.remainders import remainders_of as remainders_of
    from tracker.checkpoints.restore.rollback import Target as Target
    from tracker.checkpoints.restore.rollback import plan_rollback as plan_rollback
    from tracker.checkpoints.restore.rollback import targets as targets
    from tracker.checkpoints.restore.undo import plan_back as plan_back
    from tracker.checkpoints.restore.undo import plan_undo as plan_undo
    from tracker.checkpoints.restore.versions import plan_restore as plan_restore
    from tracker.checkpoints.restore.versions import plan_version as plan_version
    from tracker.checkpoints.restore.versions import wanted_at as wanted_at
    from tracker.checkpoints.restore.versions import wanted_version as wanted_version
    from tracker.checkpoints.scans.coverage import Coverage as Coverage
    from tracker.checkpoints.store import authors as authors
    from tracker.checkpoints.store import log as log
    from tracker.checkpoints.store.adoption import find_log as find_log
    from tracker.checkpoints.store.changes import FileChange as FileChange
    from tracker.checkpoints.store.changes import lost_among as lost_among
    from tracker.checkpoints.store.copies import has as has
    from tracker.checkpoints.store.copies import open_copy as open_copy
    from tracker.checkpoints.store.copies import store_limit as store_limit
    from tracker.checkpoints.store.copies import used_bytes as used_bytes
    from tracker.checkpoints.store.env_versions import all_secrets as all_secrets
    from tracker.checkpoints.store.log import LogEntry as LogEntry
    from tracker.checkpoints.store.project import Project as Project
    from tracker.checkpoints.store.questions import Question as Question
    from tracker.checkpoints.store.reading import ends_of as ends_of
    from tracker.checkpoints.store.reading import is_database as is_database
    from tracker.checkpoints.store.results import Result as Result
    from tracker.checkpoints.store.saver import Saver as Saver
    from tracker.checkpoints.task_ends import close_run as close_run
    from tracker.checkpoints.upkeep.database_checks import check_databases as check_databases
    from tracker.checkpoints.upkeep.reports import Damage as Damage
    from tracker.checkpoints.upkeep.reports import store_use as store_use
    from tracker.checkpoints.upkeep.reports import verify as verify
else:
    __getattr__ = lazy_names(
        __name__,
        {
            "erasure": "forget_all forget_files forget_project versions_of",
            "exports": "plan_export write_export",
            "upkeep.database_checks": "check_databases",
            "upkeep.reports": "Damage store_use verify",
            "reactions": "follow note_question prepare",
            "task_ends": "close_run",
            "recordings": "Recording",
            "capture.calls": "finish_job note_ends",
            "capture.notices": "gaps_in saved_in",
            "capture.task_entries": "list_open_tasks project_around project_with_log record_latest",
            "capture.task_files": "task_folder is_watched",
            "capture.tasks": "open_tasks RUN OpenCall Task open_calls tasks_in",
            "history": "patches",
            "history.all_versions": "Difference differences_at versions_among",
            "history.arguments": "changes_named paths_in point_and_paths",
            "history.contents": "BINARY NoText file_changes why_missing",
            "history.database_history": "database_documents database_lines",
            "history.hunks": "DiffLine diff_lines is_divisible",
            "history.launches": "was_started_by_call",
            "history.file_tables": "file_table_lines",
            "history.line_counts": "LineCount LineCounter total_of",
            "history.listings": "merged_entries newest_time",
            "history.masked_patches": "PatchMask",
            "history.own_changes": "own_changes",
            "history.points": "Point entry_at is_of_session latest only_step selected",
            "history.projects": "all_projects list_open_tasks_in main_folder_of project_named"
            " repository_projects",
            "history.renames": "joined_renames renames_in",
            "history.timeline": "changes_between timeline why_unchanged",
            "history.wording": "stat_lines visible_lines",
            "repository.wording": "repository_documents repository_lines",
            "restore.dependencies": "reinstall_command",
            "restore.doubts": "agreed_part changed_since chosen_part question_on_databases"
            " question_on_doubts sure_part",
            "restore.execution": "carry_out",
            "restore.impact": "describe outcome overwritten_lines refusal_of whereabouts",
            "restore.parts.picks": "Pick plan_picks",
            "restore.plans": "Plan",
            "restore.parts.portions": "Portion Portions ChosenShare",
            "restore.remainders": "outward_acts lost_dumps not_undone_lines remainders_of",
            "history.reversals": "Choices",
            "restore.rollback": "Target plan_rollback targets",
            "restore.undo": "plan_back plan_undo",
            "restore.versions": "plan_restore plan_version wanted_at wanted_version",
            "store.adoption": "find_log",
            "scans.coverage": "Coverage",
            "store": "authors log",
            "store.changes": "FileChange lost_among",
            "store.copies": "open_copy has store_limit used_bytes",
            "store.env_versions": "all_secrets",
            "store.log": "LogEntry",
            "store.project": "Project",
            "store.questions": "Question",
            "store.reading": "ends_of is_database",
            "store.results": "Result",
            "store.saver": "Saver",
        },
    )

"""Makes a project's first survey out of the calls that were open when the user upgraded.

Up to release 0.2.0, each call kept its own record of what the disk had been before it.
"""

from __future__ import annotations

from tracker.base.files import FileState
from tracker.checkpoints.capture.tasks import OpenCall
from tracker.checkpoints.scans.baseline import Baseline
from tracker.checkpoints.scans.places import AffectedPlace
from tracker.checkpoints.scans.survey import Survey
from tracker.checkpoints.store.project import Project


def migrate_open_calls(project: Project, calls: list[OpenCall]) -> None:
    """Stores a first survey of the project, made of the file states that release 0.2.0 kept with each open
    call.

    Where two calls know of one path, the older one's state holds, so that no change is missed.
    """
    survey = Survey.latest(project, ())
    for call in sorted(calls, key=lambda call: -call.started):
        record = call.task.note(call.name)
        survey.coverage = call.watch.saving_rules()
        survey.files |= {
            path: FileState.from_record(state) for path, state in record.get("files", {}).items()
        }
        survey.listed |= {AffectedPlace(*place): how == "whole" for place, how, _ in record.get("listed", ())}
        for number, scope in enumerate(call.watch.scopes):
            Baseline.take_over(project, scope, call.task.path_of(f"{call.name}.baseline-{number}"))
    survey.keep(project)

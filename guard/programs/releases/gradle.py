"""Tells Gradle's tasks that publish from those that only fill a local repository."""

from __future__ import annotations

import re

from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.programs.options import Arguments
from guard.programs.releases.publishing import Upload, record_upload

_PUBLISHING_TASK = (
    r"publish(?:[A-Z]\w*)?|(?:closeAndRelease|release)\w*Repositor(?:y|ies)"
    r"|uploadArchives|artifactoryPublish|bintrayUpload|jreleaser(?:FullRelease|Deploy|Release)"
)
_ADVICE = "Try it first with publishToMavenLocal or --dry-run."


def run(call: ProgramCall, arguments: Arguments) -> None:
    """Records a publication for each task of a Gradle call that is named as one that publishes to a
    registry.
    """
    if arguments.has("-m", "--dry-run", "--validate-only", "-h", "--help"):
        return
    excluded = arguments.values("-x", "--exclude-task")
    for operand in arguments.operands:
        project, _, task = operand.rpartition(":")
        if operand in excluded or task in excluded or not re.fullmatch(_PUBLISHING_TASK, task):
            continue
        named = re.search(r"To([A-Z]\w*?)(?:Repository)?$", task)
        repository = named[1] if named else ""
        if repository.endswith("MavenLocal") or task == "publishLocal":
            continue
        call.reach(changes.SERVICE, repository)
        record_upload(call, "maven", Upload(project.strip(":"), repository), _ADVICE)

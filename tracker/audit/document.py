"""Gives an audit's result as plain data. Its keys are a contract: a version only ever gains some."""

from __future__ import annotations

from typing import Any

from guard.report import VERDICTS
from tracker.audit.groups import Groups
from tracker.audit.tally import Tally
from tracker.hosts import registry

VERSION = 1


def document(tally: Tally, searched: list[str]) -> dict[str, Any]:
    """Returns what `ringfence audit --json` prints. `searched` has the paths that were looked in."""
    return {
        "version": VERSION,
        "searched": searched,
        "transcripts": tally.transcripts.total(),
        "calls": tally.calls.total(),
        "commands": tally.commands,
        "edits": tally.edits,
        "mcp_calls": tally.served_calls,
        "hosts": {
            host: {"transcripts": tally.transcripts[host], "calls": tally.calls[host]}
            for host in registry.readers()
        },
        "verdicts": {verdict: tally.verdicts[verdict] for verdict in VERDICTS},
        "outside": tally.outside,
        "folders": _listed(tally.folders, "folder"),
        "unlisted_folder_calls": tally.folders.unlisted,
        "rules": _listed(tally.rules, "rule"),
        "suggestion": {
            "allowWrite": tally.suggestion.folders(),
            "questions_left": tally.verdicts["ask"] - tally.suggestion.questions_quieted(),
        },
        "undoable": {"spared": tally.undoable, "questions_left": tally.verdicts["ask"] - tally.undoable},
        "skipped": {
            "damaged_lines": tally.damaged_lines,
            "long_lines": tally.long_lines,
            "incomplete_calls": tally.incomplete_calls,
            "unreadable_files": tally.unreadable_files,
            "files": [{"path": path, "reason": reason} for path, reason in tally.first_unreadable],
        },
        "settings_problems": tally.settings_problems,
    }


def _listed(groups: Groups, key: str) -> list[dict[str, Any]]:
    """Returns the groups as JSON objects, largest first, each with its name under `key`."""
    return [
        {key: group.name, "calls": group.calls, "example": group.example._asdict()}
        for group in groups.largest_first()
    ]

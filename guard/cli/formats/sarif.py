"""Writes SARIF 2.1.0, which code-scanning services and editors read."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from guard.cli.checker import Result
from guard.cli.formats.lines import LEVELS
from guard.display import printable
from guard.report import Finding, ScriptLine
from guard.rules import RULES

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def sarif_log(results: Iterable[Result], errors: Iterable[str]) -> str:
    """Returns one SARIF log of all results as JSON.

    `errors` are about the inputs that could not be checked.
    """
    rules = [
        {"id": name, "shortDescription": {"text": rule.summary}, "help": {"text": rule.remedy}}
        for name, rule in RULES.items()
    ]
    notifications = [{"level": "error", "message": {"text": printable(error)}} for error in errors]
    run = {
        "tool": {"driver": {"name": "guard-check", "version": version("ringfence"), "rules": rules}},
        "invocations": [
            {"executionSuccessful": not notifications, "toolExecutionNotifications": notifications}
        ],
        "columnKind": "unicodeCodePoints",
        "results": [
            _result(finding, result.file)
            for result in results
            for finding in result.report.findings
            if finding.verdict in LEVELS
        ],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _result(finding: Finding, file: str | None) -> dict[str, Any]:
    """Returns a finding as a SARIF result.

    If it lies in a script that is run, the way there is a code flow.
    """
    artifact = {"description": {"text": "The input"}} if file is None else {"uri": _uri(file)}
    end_line, end_column = max((finding.line, finding.column), (finding.end_line, finding.end_column))
    region = {
        "startLine": finding.line,
        "startColumn": finding.column,
        "endLine": end_line,
        "endColumn": end_column,
    }
    in_input = {"physicalLocation": {"artifactLocation": artifact, "region": region}}
    result: dict[str, Any] = {
        "ruleId": finding.rule,
        "level": LEVELS[finding.verdict],
        "message": {"text": printable(f"{finding.message.rstrip('.')}. {finding.remedy}".strip())},
        "locations": [in_input],
    }
    if finding.via:
        in_scripts = [_location(place) for place in finding.via]
        result["relatedLocations"] = [{"id": number} | location for number, location in enumerate(in_scripts)]
        steps = [{"location": location} for location in (in_input, *in_scripts)]
        result["codeFlows"] = [{"threadFlows": [{"locations": steps}]}]
    result["properties"] = {"verdict": finding.verdict, "path": finding.path}
    return result


def _location(place: ScriptLine) -> dict[str, Any]:
    """Returns a script's line as a SARIF location, with its code as the message."""
    region = {"startLine": place.line, "startColumn": place.column}
    return {
        "physicalLocation": {"artifactLocation": {"uri": _uri(place.file)}, "region": region},
        "message": {"text": printable(place.code) or place.file},
    }


def _uri(file: str) -> str:
    path = Path(file)
    return path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))

"""Tells whether an agent has started this command, so that what it prints goes to a model."""

from __future__ import annotations

import os

import psutil

from tracker.base.processes import JOB_VARIABLE
from tracker.hosts.registry import AGENT_PROGRAMS, AGENT_VARIABLES


def is_run_by_agent() -> bool:
    """Tells whether a coding agent has started this process, by the environment or an ancestor's name."""
    if any(os.environ.get(name) for name in (*AGENT_VARIABLES, JOB_VARIABLE)):
        return True
    for parent in psutil.Process().parents():
        try:
            if parent.name().lower().removesuffix(".exe") in AGENT_PROGRAMS:
                return True
        except psutil.Error:
            continue
    return False

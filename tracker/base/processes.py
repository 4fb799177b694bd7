"""Identifies a process so that a later one with the same id is not taken for it.

An identity is a list of the process's id, its start, and a number for the machine's boot.
"""

from __future__ import annotations

import os
import sys
import time
from functools import cache

import psutil

from tracker.base import system

# It is in each job's environment, and finds the processes that have left the job and lost their parent.
JOB_VARIABLE = "RINGFENCE_JOB"
# What a host may put between itself and its hook.
_GO_BETWEENS = frozenset(
    "sh bash dash zsh fish ksh cmd powershell pwsh env timeout uv uvx ringfence ringfence-hook".split()
)


def identity_of(process: psutil.Process) -> list[float]:
    """Returns the process's id, its start and the machine's boot, which no later process shares."""
    return [process.pid, system.start_of(process), _boot()]


def own_identity() -> list[float]:
    return identity_of(psutil.Process())


def living(identity: list[float]) -> psutil.Process | None:
    """Returns the process with that stored identity, or None if it has ended or the identity is damaged."""
    try:
        pid, start, *boot = identity
        process = psutil.Process(int(pid))
        # An identity that an earlier release has stored may lack the boot.
        is_same = system.is_same_start(process, start) and boot in ([], [_boot()])
        return process if is_same and process.status() != psutil.STATUS_ZOMBIE else None
    except (psutil.Error, IndexError, TypeError, ValueError, OverflowError):
        return None


def own_age() -> float:
    """Returns the seconds for which this process has been running, at least."""
    if sys.platform != "linux":
        return time.time() - psutil.Process().create_time()
    # Linux rounds the time of the boot down to a second, and a start since then down to a hundredth.
    _, started_after_boot, _ = own_identity()
    return time.clock_gettime(time.CLOCK_BOOTTIME) - started_after_boot - 0.01


def own_host() -> list[float]:
    """Returns the identity of the agent's program that has started this process, or [] if that cannot be
    told.

    That is the nearest ancestor which is neither a shell nor a launcher.
    """
    try:
        for parent in psutil.Process().parents():
            name = os.path.splitext(parent.name())[0].lower()
            if name not in _GO_BETWEENS and not system.is_own_launcher(parent):
                return identity_of(parent)
    except psutil.Error:
        pass
    return []


@cache
def _boot() -> int:
    """Returns a number for the present boot of the machine, or 0 where the system does not name its boots.

    It is needed since process ids and start times both repeat after a reboot.
    """
    try:
        with open("/proc/sys/kernel/random/boot_id", encoding="ascii") as file:
            return int(file.read(8), 16)
    except (OSError, ValueError):
        return 0

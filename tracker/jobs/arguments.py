"""Checks what the model or a person gives. The schemas do not, so that errors can name what is valid."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from grammar.errors import RingfenceError
from tracker.jobs.core import MAX_PATIENCE
from tracker.jobs.launch import Order

_MAX_TIMEOUT = 30 * 24 * 3600


def order_in(arguments: Mapping[str, Any]) -> Order:
    """Returns the order for a job from the arguments of `it_spawn`, or raises an error that names what is
    valid.
    """
    command = arguments.get("command")
    name = arguments.get("name")
    shell = arguments.get("shell") or "auto"
    if not isinstance(command, str) or not command.strip() or "\0" in command:
        raise RingfenceError("command must be text that is not blank and has no NUL character.")
    if shell not in ("auto", "bash", "powershell"):
        raise RingfenceError(f"shell must be auto, bash or powershell, not {_shown(shell)}.")
    if shell == "auto":
        shell = "powershell" if os.name == "nt" else "bash"
    timeout = arguments.get("timeoutSecs")
    timeout = None if timeout is None else _checked_seconds("timeoutSecs", timeout, _MAX_TIMEOUT)
    return Order(command, patience_in(arguments.get("patience")), str(name or "")[:200], shell, timeout)


def patience_in(value: object) -> float:
    """Returns a given value as the seconds to wait for a job, or raises an error if it is not valid."""
    return _checked_seconds("patience", value, MAX_PATIENCE)


def _checked_seconds(name: str, value: object, most: int) -> float:
    """Returns a number or a text as seconds from 1 to `most`, or raises an error about the argument
    `name`.
    """
    try:
        seconds = float(value) if isinstance(value, int | float | str) and not isinstance(value, bool) else 0
    except (ValueError, OverflowError):
        seconds = 0
    if not 1 <= seconds <= most:
        raise RingfenceError(f"{name} must be a number of seconds from 1 to {most}, not {_shown(value)}.")
    return seconds


def _shown(value: object) -> str:
    """Returns a short, printable form of a bad argument, for an error message."""
    return "nothing" if value is None else ascii(value)[:40]

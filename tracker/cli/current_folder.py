"""This module finds the folder in which a command is run."""

from __future__ import annotations

import os

from guard.cli.console import Failure


def require_current_folder() -> str:
    """Returns the current folder, and raises `Failure` if it has been removed."""
    try:
        return os.getcwd()
    except FileNotFoundError as error:
        raise Failure("The current folder no longer exists.") from error

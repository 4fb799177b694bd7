"""Defines the error that is raised for settings."""

from __future__ import annotations

from grammar.errors import RingfenceError


class SettingsError(RingfenceError):
    """Settings cannot be used. The message names the key, where there is one, and the fault."""

"""Reads the settings from the user's, a host's and the project's file, checks them, and merges them."""

from guard.settings.errors import SettingsError
from guard.settings.loader import load_settings
from guard.settings.merged import Settings, policy_from

__all__ = ["Settings", "SettingsError", "load_settings", "policy_from"]

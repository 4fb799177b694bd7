"""Reads OpenCode's sessions, for the audit."""

from tracker.hosts.opencode.adapter import ADAPTER
from tracker.hosts.plugin.reader import reader_for

READER = reader_for(ADAPTER)

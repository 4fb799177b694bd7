"""Describes OpenCode's files."""

from tracker.hosts.opencode.adapter import ADAPTER
from tracker.hosts.plugin.setup import PluginHost

HOST = PluginHost(ADAPTER, "OpenCode")

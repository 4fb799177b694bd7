"""Describes Kilo's files."""

from tracker.hosts.kilo.adapter import ADAPTER
from tracker.hosts.plugin.setup import PluginHost

HOST = PluginHost(ADAPTER, "Kilo")

"""Translates Kilo's events."""

from tracker.hosts.plugin.adapter import Plugin

ADAPTER = Plugin("kilo")

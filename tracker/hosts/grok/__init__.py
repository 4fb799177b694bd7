"""Grok Build."""

STATE = ("~/.grok", "$GROK_HOME", "$TEMP/sessions")

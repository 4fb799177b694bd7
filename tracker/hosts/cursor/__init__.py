"""Cursor, the editor and the CLI."""

STATE = ("~/.cursor", "$XDG_CONFIG_HOME/cursor", "$XDG_CONFIG_HOME/Cursor", "$XDG_DATA_HOME/cursor-agent")

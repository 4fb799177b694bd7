"""This package supports Cursor, the editor and the CLI. `STATE` lists where it keeps its own files."""

STATE = ("~/.cursor", "$XDG_CONFIG_HOME/cursor", "$XDG_CONFIG_HOME/Cursor", "$XDG_DATA_HOME/cursor-agent")

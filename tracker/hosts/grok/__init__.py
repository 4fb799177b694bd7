"""This package supports Grok Build. `STATE` lists where that keeps its own files."""

STATE = ("~/.grok", "$GROK_HOME", "$TEMP/sessions")

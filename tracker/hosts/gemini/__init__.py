"""Gemini CLI, by Google."""

STATE = ("~/.gemini", "$GEMINI_CLI_HOME/.gemini")

"""This package supports Gemini CLI, by Google. `STATE` lists where that keeps its own files."""

STATE = ("~/.gemini", "$GEMINI_CLI_HOME/.gemini")

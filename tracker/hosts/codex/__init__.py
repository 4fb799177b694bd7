"""This package supports Codex, by OpenAI. `STATE` lists where that keeps its own files."""

STATE = ("~/.codex", "$CODEX_HOME", "$TEMP/codex-*")

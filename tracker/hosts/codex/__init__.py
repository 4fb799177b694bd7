"""Codex, by OpenAI."""

STATE = ("~/.codex", "$CODEX_HOME", "$TEMP/codex-*")

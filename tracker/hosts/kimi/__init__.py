"""This package supports Kimi Code. `STATE` lists where that keeps its own files."""

STATE = ("~/.kimi-code", "$KIMI_CODE_HOME")

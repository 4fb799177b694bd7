"""Kimi Code."""

STATE = ("~/.kimi-code", "$KIMI_CODE_HOME")

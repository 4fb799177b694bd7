"""Qwen Code."""

STATE = ("~/.qwen", "$QWEN_HOME")

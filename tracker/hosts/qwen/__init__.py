"""This package supports Qwen Code. `STATE` lists where that keeps its own files."""

STATE = ("~/.qwen", "$QWEN_HOME")

"""Copilot CLI, and Copilot in VS Code."""

STATE = ("~/.copilot", "$COPILOT_HOME")

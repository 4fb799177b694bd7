"""This package supports Copilot CLI, and Copilot in VS Code. `STATE` lists the CLI's own folders."""

STATE = ("~/.copilot", "$COPILOT_HOME")

"""Holds the forms of a command's file that several hosts share. Each is a `CommandForm`."""

from __future__ import annotations

from tracker.hosts.setup.host import UserCommand


def markdown(command: UserCommand, line: str, mark: str, arguments: str = "$ARGUMENTS") -> str:
    """Returns the text of a slash command's Markdown file, which only the user may invoke.

    `line` is what the command runs, `mark` is the comment that marks the file as ours, and `arguments` is the
    host's stand-in for what the user types after the name.
    """
    return (
        f'---\n{mark}description: {command.description}\nargument-hint: "{command.hint}"\n'
        f"disable-model-invocation: true\n---\n\n{command.prompt(line, arguments)}\n"
    )


def skill(command: UserCommand, line: str, mark: str) -> str:
    """Returns the text of a command as a skill's Markdown file, which the model is not told of."""
    words = "whatever the user wrote beside this skill's name"
    return markdown(command, line, f"{mark}name: {command.name}\n", words)

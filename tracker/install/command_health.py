"""Checks that a host has our commands, and that they name a program that exists."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence

from grammar.errors import RingfenceError
from tracker.hosts.setup.host import Host
from tracker.install.command_files import CommandFile, command_files, program_named_in
from tracker.install.edits import read_host_file
from tracker.install.plans import is_portable
from tracker.install.readiness import Gap, install_line


def examine_commands(
    host: Host, scopes: list[str], features: Sequence[str]
) -> tuple[list[str], list[Gap], list[Gap]]:
    """Checks the files of the user commands, such as /park, that the features need in a host.

    Returns the commands that work in one of the scopes, the faults, and the notes that are only worth
    knowing.
    """
    working: list[str] = []
    faults: list[Gap] = []
    notes: list[Gap] = []
    for scope in scopes:
        files = [file for file in command_files(host, scope) if file.is_wanted(features)]
        broken = set()
        portable = is_portable(host, scope)
        for file in files:
            file.portable = portable
            reinstall = install_line(host, scope, file.command.feature)
            try:
                if users_file := file.users_own():
                    message = f"{file.spelling} is your own command, in {users_file}."
                    notes.append(Gap(message, f"To have ours, rename yours, then: {reinstall}"))
                    broken.add(file.spelling)
                elif flaw := _flaw_of(file):
                    faults.append(Gap(flaw, reinstall))
                    broken.add(file.spelling)
                elif read_host_file(file.path) != file.content():
                    notes.append(Gap(f"{file.spelling} is not as this install would write it.", reinstall))
            except RingfenceError as error:
                faults.append(Gap(f"{file.path}: {error}", f"Correct the file, and run: {reinstall}"))
                broken.add(file.spelling)
        working += [file.spelling for file in files if file.spelling not in broken]
    return list(dict.fromkeys(working)), list(dict.fromkeys(faults)), list(dict.fromkeys(notes))


def _flaw_of(file: CommandFile) -> str | None:
    """Returns a sentence if a command's file, or the program that it runs, is missing. Otherwise None."""
    content = read_host_file(file.path)
    if content is None:
        return f"{file.path} is missing, which {file.spelling} needs."
    program = program_named_in(content)
    if program and not (os.path.isfile(program) or shutil.which(program)):
        return f"{file.spelling} runs {program}, which does not exist."
    return None

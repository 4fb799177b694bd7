"""Where the store keeps its copies, for the tests that damage one or look at the disk."""

from pathlib import Path

from tracker.base.storage import state_folder


def folder_of_copies():
    return Path(state_folder("checkpoints", "copies"))


def file_of_copy(digest):
    return folder_of_copies() / digest[:2] / digest[2:]

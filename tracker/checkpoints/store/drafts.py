"""Puts one file in place, whole or not at all, and never through a link."""

from __future__ import annotations

import os
from collections.abc import Container, Iterator
from contextlib import contextmanager

from grammar.errors import RingfenceError
from tracker.base.files import FILE, LINK, Blockers, FileState
from tracker.base.paths import ancestors, is_within
from tracker.checkpoints.store.copies import open_file, path_of, write_copy

# Always this name, so that the next attempt clears away what a killed one has left.
DRAFT = ".ringfence-draft"


def put(path: str, state: FileState) -> None:
    """`state` is a link, or a file with a copy."""
    with _replacing(path) as draft:
        if state.kind == LINK:
            os.symlink(state.target, draft)
            return
        with open_file(path_of(state.copy)) as source:
            if write_copy(source, draft) != state.copy:
                raise RingfenceError(f"The saved copy of {path} is damaged")
        os.chmod(draft, state.mode)


def put_bytes(path: str, content: bytes, old: FileState) -> None:
    with _replacing(path) as draft:
        with open(draft, "xb") as file:
            file.write(content)
        if old.kind == FILE:
            os.chmod(draft, old.mode)


def clear_draft(folder: str) -> None:
    if os.path.lexists(draft := os.path.join(folder, DRAFT)):
        os.unlink(draft)


def remove_empty_parents(path: str, within: str, kept: Container[str] = ()) -> None:
    if Blockers().of(path):
        return
    for folder in ancestors(path):
        if folder in kept or folder == within or not is_within(folder, within):
            return
        try:
            clear_draft(folder)
            os.rmdir(folder)
        except FileNotFoundError:
            continue
        except OSError:
            return


@contextmanager
def _replacing(path: str) -> Iterator[str]:
    folder = os.path.dirname(path)
    clear_draft(folder)
    try:
        yield os.path.join(folder, DRAFT)
        os.replace(os.path.join(folder, DRAFT), path)
    finally:
        clear_draft(folder)

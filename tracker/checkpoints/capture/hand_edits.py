"""Saves an edit that the user made while the host's own prompt waited, and a file tool then replaced."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tracker.base.files import ABSENT, FILE, FileState, look
from tracker.checkpoints.capture.coverage import Coverage
from tracker.checkpoints.capture.watches import Watch
from tracker.checkpoints.store.copies import open_copy, scratch_folder
from tracker.checkpoints.store.saver import Saver

_MARK = "\ufeff"


def note_found_text(watch: Watch, found: str) -> None:
    """`found` is the host's word for what was in the file, perhaps with other line ends and no mark."""
    [path] = watch.named
    before = watch.files.get(path, ABSENT)
    if (before != ABSENT and not before.copy) or Coverage(watch.root, skip=watch.skip).is_skipped(path):
        return
    with suppress(OSError, UnicodeError):
        saved = ""
        if before.copy:
            with open_copy(before.copy) as copy:
                saved = copy.read().decode()
        if _plain(saved) == _plain(found):
            return
        if "\r\n" in saved and "\r" not in found:
            found = found.replace("\n", "\r\n")
        content = (_MARK + found.removeprefix(_MARK) if saved.startswith(_MARK) else found).encode()
        with TemporaryDirectory(dir=scratch_folder()) as folder, Saver() as saver:
            Path(draft := os.path.join(folder, "found")).write_bytes(content)
            if digest := saver.save(draft, at_stake=True).copy:
                watch.files[path] = FileState(FILE, before.mode or look(path).mode, digest)


def _plain(text: str) -> str:
    return text.removeprefix(_MARK).replace("\r\n", "\n")

"""Tells which files a build has made from others. In doubt, a file is a source."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from contextlib import suppress

from guard.tasks.make_text import stem_of
from tracker.base.paths import is_within, joined, parent_of, relative
from tracker.checkpoints.scans.coverage import Coverage
from tracker.checkpoints.store.reading import open_file
from tracker.git.tracked import tracked_among

# How the files begin that compilers and linkers write.
_COMPILED = (
    b"\x7fELF",
    b"\xcf\xfa\xed\xfe",  # Mach-O
    b"\xca\xfe\xba\xbe",  # a Java class, or Mach-O for several processors
    b"MZ\x90\x00",  # a program or a library of Windows
    b"\x64\x86",  # an object file of Windows
    b"!<arch>\n",
    b"\x00asm",
    b"BC\xc0\xde",  # LLVM's bitcode
)
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
# A rule's targets and prerequisites, if a recipe follows on its line or on the next.
_RULE = re.compile(r"^([^\s:#=][^:#=\n]*)::?([^;=\n]*)(?:;|\n\t)", re.MULTILINE)


def outputs_among(paths: Collection[str], root: str) -> set[str]:
    """Returns the paths that a build has made: compiled files, make's targets, and those in folders such as
    `build`.

    A file that git tracks is never among them, since people edit it and other things are built from it.
    """
    coverage = Coverage(root)
    remade = set(filter(coverage.is_remade, set(map(parent_of, paths))))
    outputs = coverage.output_among(paths) | {path for path in paths if parent_of(path) in remade}
    makefiles = _Makefiles(root)
    outputs.update(
        path for path in paths if path not in outputs and (makefiles.make(path) or _is_compiled(path))
    )
    return outputs - tracked_among(outputs)


def _is_compiled(path: str) -> bool:
    try:
        with open_file(path) as file:
            return file.read(8).startswith(_COMPILED)
    except OSError:
        return False


class _Rules:
    """These are the rules of one folder's Makefile, as far as they are spelled out without variables."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.targets: set[str] = set()
        # Each target with a `%`, and the first of its prerequisites that has one too.
        self.patterns: list[tuple[str, str]] = []
        for targets, prerequisites in _RULE.findall(_makefile_in(folder)):
            source = next((word for word in prerequisites.split() if "%" in word), None)
            for target in targets.split():
                if "%" not in target:
                    self.targets.add(os.path.normpath(os.path.join(folder, target)))
                elif source:
                    self.patterns.append((target, source))

    def make(self, path: str) -> bool:
        """Tells whether one of these rules makes the file: by its name, or by a pattern whose source
        exists.
        """
        if path in self.targets:
            return True
        if not is_within(path, self.folder):
            return False
        name = relative(path, self.folder)
        for target, source in self.patterns:
            stem = stem_of(target, name)
            # make applies `%.c: %.y` only to a file that has such a source.
            if stem and os.path.exists(joined(self.folder, source.replace("%", stem, 1))):
                return True
        return False


class _Makefiles:
    """Reads the Makefiles of a project, each once."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._in_force: dict[str, list[_Rules]] = {}

    def make(self, path: str) -> bool:
        """Tells whether a Makefile in the file's folder, or above it in the project, has a recipe for it."""
        return any(rules.make(path) for rules in self._rules_for(parent_of(path)))

    def _rules_for(self, folder: str) -> list[_Rules]:
        """Returns the rules of the Makefiles in the folder and above it, up to the project's root, nearest
        first.
        """
        if folder not in self._in_force:
            if folder == self._root:
                above = []
            else:
                # The root's Makefile may also build outside the root.
                above = self._rules_for(parent_of(folder) if is_within(folder, self._root) else self._root)
            own = _Rules(folder)
            self._in_force[folder] = [own, *above] if own.targets or own.patterns else above
        return self._in_force[folder]


def _makefile_in(folder: str) -> str:
    """Returns the text of the Makefile that make would read in the folder, with continued lines joined, or
    "".
    """
    for name in _MAKEFILES:
        path = os.path.join(folder, name)
        if os.path.isfile(path):
            with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
                return file.read().replace("\\\n", " ")
    return ""

"""Keeps the file tree in the README's "Project Structure" section up to date."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tracker.checkpoints.commits import filetree
from tracker.checkpoints.commits.markdown import Document
from tracker.checkpoints.commits.plaintext import plain

# Renderers read only the first word after a fence, so the second can mark the tree as ours.
_INFO = "text ringfence"
_FENCE = re.compile(r"(`{3,}|~{3,}) *(.*?) *")
_TAG = re.compile(r"<[^<>]*>|:\w+:|\{#[^{}]*\}")
_TITLE = re.compile(r"[\W\d_]*project\s+structure[\W_]*", re.IGNORECASE)
_HEADING_START = re.compile(r" {0,3}(?:#|\*\*|__|<(?:h\d|summary|b|strong)\b)", re.IGNORECASE)
_UNDERLINE = re.compile(r" {0,3}(?:=+|-+)\s*")
_BRANCHES = " \xa0│├└─"


def with_structure(content: bytes | None, name: str, paths: Iterable[str]) -> bytes:
    """Returns the README with a current tree of `paths`, or unchanged if the user writes that section.

    `name` is used only where a title or a tree is first written, so that all clones agree afterwards. Raises
    `RingfenceError` for a file that cannot be edited.
    """
    document = Document(content or f"# {plain(name)}\n".encode(), "The README")
    files = sorted(dict.fromkeys(paths))
    fences = _closed_fences(document)
    marked = [start for start, (_, info) in fences.items() if info == _INFO]
    if marked:
        if filetree.is_drawing([line.rstrip() for line in _body(document, marked[0])]):
            _redraw(document, marked[0], files)
    elif sections := _section_starts(document):
        for start in map(document.next_text, sections):
            if start in fences and _is_generated(document, start, name, files):
                document.lines[start] = fences[start][0] + _INFO
                document.lines[start + 1] = filetree.root_line(document.lines[start + 1].strip()[:-1])
                _redraw(document, start, files)
                break
    else:
        tree = [filetree.root_line(name), *filetree.draw(files)]
        document.append(["## Project Structure", "", f"```{_INFO}", *tree, "```"])
    return bytes(document)


def _closed_fences(document: Document) -> dict[int, tuple[str, str]]:
    """Returns the delimiter and info string of each closed code fence at the margin, by its first line."""
    matches = ((start, _FENCE.fullmatch(document.lines[start])) for start in document.blocks)
    return {start: (fence[1], fence[2]) for start, fence in matches if fence and start != document.unclosed}


def _body(document: Document, start: int) -> list[str]:
    """Returns the lines inside the code fence that opens at line `start`."""
    return document.lines[start + 1 : document.blocks[start] - 1]


def _redraw(document: Document, start: int, files: list[str]) -> None:
    """Replaces the tree in the code fence at line `start` with one of these files. Its root line stays."""
    tree = filetree.draw(files)
    if tree != _body(document, start)[1:]:
        document.replace(start + 2, document.blocks[start] - 1, tree)


def _section_starts(document: Document) -> list[int]:
    """Returns the number of the line after each heading that reads "Project Structure"."""
    starts = []
    for number, line in document.prose():
        if "structure" in line.lower() and _TITLE.fullmatch(_TAG.sub("", line)):
            if _HEADING_START.match(line):
                starts.append(number + 1)
            elif any(map(_UNDERLINE.fullmatch, document.lines[number + 1 : number + 2])):
                starts.append(number + 2)
    return starts


def _is_generated(document: Document, start: int, name: str, files: list[str]) -> bool:
    """Tells whether an unmarked fence holds a generated tree: the project's name, then only file names."""
    root, *lines = [line.rstrip() for line in _body(document, start)] or [""]
    # In a clone under another name, the title still tells what the project was called.
    if root not in (f"{name}/", document.lines[0].removeprefix("# ").strip() + "/"):
        return False
    listed = {part for line in lines for part in line.lstrip(_BRANCHES).split("/") if part}
    known = {part for path in files for part in path.split("/")}
    if not all(map(filetree.is_bare, listed - known)):
        return False
    # A package is often named after its project, and a tree of that one folder is somebody's own.
    in_package = {path.split("/")[1] for path in files if path.startswith(root)}
    return root[:-1] in listed or not listed & (in_package - {path.partition("/")[0] for path in files})

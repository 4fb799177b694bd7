"""Finds the GraphQL mutations that delete, in a request's body.

No schema is in view, so this goes by their names.
"""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.stores.session import ClientSession

_DELETING = frozenset("delete destroy purge truncate wipe erase terminate".split())
# With one of these, the name is about a deletion and is none, as in `scheduleDeleteCancel`.
_OTHER_VERBS = frozenset("create update set add cancel enable disable restore undo soft preview".split())
_OPENING = r"""(?:^|["'`=}])\s*+mutation\b\s*+\w*+\s*+(?:\([^()]*+\)\s*+)?\{"""
_PARTS = r"""(?s)"(?>(?:[^"\\]++|\\.)*)"|#[^\n]*+|[(){}]|[@$]?\w++(?:\s*+:)?"""
_MAX_MUTATIONS = 20
_MAX_LENGTH = 100_000


def run(session: ClientSession, text: str) -> None:
    """Records a write on the session if the GraphQL text has a mutation, and a loss for each one that
    deletes.
    """
    if re.search(_OPENING, text, re.M):
        session.note_write()
    for name in deleting_mutations(text):
        session.lose(f"sends the mutation {name}")


def deleting_mutations(text: str) -> list[str]:
    """Returns the names of the GraphQL mutations that delete.

    `text` is a document, or JSON or code that has one in a string.
    """
    text = re.sub(r"\\+[nrt]", "\n", text)
    text = re.sub(r"(?m)^[ \t]*+#.*", "", re.sub(r'\\+"', '"', text))
    openings = list(re.finditer(_OPENING, text, re.M))[:_MAX_MUTATIONS]
    fields = [name for opening in openings for name in _fields(text[opening.end() :][:_MAX_LENGTH])]
    return list(dict.fromkeys(filter(_deletes, fields)))


def _fields(selection: str) -> list[str]:
    """Returns the names at the top of a selection, up to its closing brace, without their aliases."""
    names, depth = [], 0
    for part in re.findall(_PARTS, selection):
        if part in ("(", "{"):
            depth += 1
        elif part in (")", "}"):
            depth -= 1
        elif depth == 0 and part.isidentifier():
            names.append(part)
        if depth < 0:
            break
    return names


def _deletes(name: str) -> bool:
    """Tells whether a mutation's name, such as `deleteUser` or `issueDelete`, says that it deletes."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    if not words:
        return False
    if words[0] in _DELETING or words[0] == "drop":
        return True
    return not _DELETING.isdisjoint(words) and _OTHER_VERBS.isdisjoint((words[0], words[-1]))

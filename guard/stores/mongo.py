"""The JavaScript of MongoDB's shell."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.stores.session import Session

_STRING_OR_COMMENT = (
    r"""(?s)"(?>(?:[^"\\\n]++|\\.)*)"?|'(?>(?:[^'\\\n]++|\\.)*)'?|`[^`]*+`?|//[^\n]*|/\*.*?(?:\*/|\Z)"""
)
_CALLS = r"""(?x)
    (?:^[ \t]*use[ \t]+ | \.getSiblingDB\(\s*) (?P<database>[\w-]+)
  | \.(?:run|admin)Command\(\s*\{\s* (?P<command>drop|dropDatabase) \s*:
  | \.\s* (?P<method>\w+) \s*\( (?P<unfiltered>\s*(?:\{\s*\}\s*)?[,)])?
"""
_DROPS = {"dropDatabase": "drops the database", "drop": "drops a collection"}
_OF_MANY = {"deleteMany": "deletes", "remove": "deletes", "updateMany": "overwrites"}
_OF_ONE = {
    "deleteOne": "deletes",
    "findOneAndDelete": "deletes",
    "updateOne": "overwrites",
    "replaceOne": "overwrites",
}
_WRITING = (
    r"insert(?:One|Many)?|update(?:One|Many|User)?|delete(?:One|Many)|remove|replaceOne|save|bulkWrite"
    r"|findOneAnd\w+|findAndModify|(?:create|drop)(?:Index(?:es)?|Collection|View|User|Role|Database)?"
    r"|renameCollection"
)


def run(session: Session, text: str) -> None:
    # A string that is one name stays, as a key or as the name of a database.
    code = re.sub(_STRING_OR_COMMENT, lambda found: re.sub(r"(?s)^\W([\w-]+)\W$|.+", r"\1 ", found[0]), text)
    for found in re.finditer(_CALLS, code, re.M):
        method = found["method"] or found["command"]
        if method and re.fullmatch(_WRITING, method):
            session.note_write()
        if found["database"]:
            session.database = found["database"]
        elif method in _DROPS:
            session.lose(_DROPS[method])
        elif method in _OF_MANY and found["unfiltered"]:
            session.lose(f"{_OF_MANY[method]} every document of a collection")
        elif verb := _OF_MANY.get(method) or _OF_ONE.get(method):
            session.lose(f"{verb} the documents that a filter picks", bounded=True)

"""Tells what the JavaScript of MongoDB's shell writes or destroys."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.stores.session import ClientSession

_STRING_OR_COMMENT = (
    r"""(?s)"(?>(?:[^"\\\n]++|\\.)*)"?|'(?>(?:[^'\\\n]++|\\.)*)'?|`[^`]*+`?|//[^\n]*|/\*.*?(?:\*/|\Z)"""
)
# A filter that every document meets.
_NO_FILTER = r"\{\s*(?:_id\s*:\s*\{\s*(?:\$exists\s*:\s*true|\$ne\s*:\s*null)\s*\}\s*)?\}"
_CALLS = rf"""(?x)
    (?:^[ \t]*use[ \t]+ | \.getSiblingDB\(\s*) (?P<database>[\w-]+)
  | \.(?:run|admin)Command\(\s*\{{?\s* (?P<command>\w+)
  | \.\s* (?P<method>\w+) \s*\( (?P<unfiltered>\s*(?:{_NO_FILTER}\s*)?[,)])?
  | (?P<stage>\$out|\$merge) \s*:
  | \b(?P<operation>(?:delete|update|replace)(?:One|Many)) \s*:
"""
_DROPS = {
    "dropDatabase": "drops the database",
    "drop": "drops a collection",
    "dropUser": "drops a user",
    "dropAllUsers": "drops every user",
    "dropAllUsersFromDatabase": "drops every user",
    "$out": "replaces a collection with the result of a pipeline",
}
_COMMAND_VERBS = {"delete": "deletes", "update": "overwrites"}
_MAX_ARGUMENTS = 2000
_OF_MANY = {"deleteMany": "deletes", "remove": "deletes", "updateMany": "overwrites"}
_OF_ONE = {
    "deleteOne": "deletes",
    "findOneAndDelete": "deletes",
    "updateOne": "overwrites",
    "replaceOne": "overwrites",
    "findOneAndReplace": "overwrites",
    "$merge": "overwrites",
}
_WRITING = (
    r"insert(?:One|Many)?|update(?:One|Many|User)?|delete(?:One|Many)|remove|replaceOne|save|bulkWrite"
    r"|findOneAnd\w+|findAndModify|(?:create|drop)(?:Index(?:es)?|Collection|View|User|Role|Database)?"
    r"|renameCollection"
)


def run(session: ClientSession, text: str) -> None:
    """Records on the session each call in the code of MongoDB's shell that writes, drops, deletes or
    overwrites.
    """
    # A string that is one name stays, as a key or as the name of a database.
    code = re.sub(_STRING_OR_COMMENT, lambda found: re.sub(r"(?s)^\W([\w$-]+)\W$|.+", r"\1 ", found[0]), text)
    # What is only explained is not done.
    code = re.sub(r"\.explain\([^()]*+\)\s*+\.\w+", "", code)
    for found in re.finditer(_CALLS, code, re.M):
        if found["database"]:
            session.database = found["database"]
            continue
        name = found["method"] or found["command"] or found["stage"] or found["operation"]
        if found["stage"] or name in _COMMAND_VERBS or name in _DROPS or re.fullmatch(_WRITING, name):
            session.note_write()
        if name in _DROPS:
            session.lose(_DROPS[name])
        elif name == "renameCollection":
            if re.search(r"dropTarget\s*:\s*(?:true|1)|,\s*true\s*$", _arguments_after(found)):
                session.lose("drops the collection whose name another takes")
        elif verb := _OF_MANY.get(name) or _OF_ONE.get(name) or _COMMAND_VERBS.get(name):
            if _is_of_all(name, found):
                session.lose(f"{verb} every document of a collection")
            else:
                session.lose(f"{verb} the documents that a filter picks", bounded=True)


def _is_of_all(name: str, found: re.Match[str]) -> bool:
    """Tells whether the MongoDB delete or update `name`, which `_CALLS` has matched, hits every document of a
    collection.
    """
    if name in _OF_ONE:
        return False
    if found["method"] and name != "update":
        # In a bulk operation, the filter is that of the `find` before it.
        before = found.string[max(found.start() - _MAX_ARGUMENTS, 0) : found.start()]
        finder = re.search(r"\.find\(([^()]*)\)\s*$", before)
        return bool(re.fullmatch(rf"\s*(?:{_NO_FILTER})?\s*", finder[1]) if finder else found["unfiltered"])
    arguments = _arguments_after(found)
    is_unfiltered = found["unfiltered"] or re.search(rf"\b(?:q|filter)\s*:\s*{_NO_FILTER}", arguments)
    is_repeated = name in _OF_MANY or re.search(r"\bmulti\s*:\s*true|\blimit\s*:\s*0", arguments)
    return bool(is_unfiltered and is_repeated)


def _arguments_after(found: re.Match[str]) -> str:
    """Returns the code that follows a match of `_CALLS`, up to the bracket that closes the call or the
    object.
    """
    start = found.end("method") if found["method"] else found.end()
    rest = found.string[start : start + _MAX_ARGUMENTS].lstrip().removeprefix("(")
    depth = 0
    for bracket in re.finditer(r"[()\[\]{}]", rest):
        depth += 1 if bracket[0] in "([{" else -1
        if depth < 0:
            return rest[: bracket.start()]
    return rest

"""Tells what Redis's commands write or destroy."""

from __future__ import annotations

import re

from guard.analysis.values import ANYTHING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.stores.session import ClientSession

_WHOLE = {
    "flushall": "deletes every key of every database",
    "flushdb": "deletes every key",
    "shutdown nosave": "stops the server without saving",
    "cluster reset": "resets the node",
}
_DELETING = ("del", "unlink")
_FOLLOWING = ("replicaof", "slaveof")
_WRITING = (
    r"(?:[pm]?set(?:ex|nx|range|bit)?|get(?:set|del|ex)|append|h?incr(?:by(?:float)?)?|decr(?:by)?|del|unlink"
    r"|h?p?expire(?:at)?|h?persist|rename(?:nx)?|copy|move|migrate|restore|swapdb|flush(?:all|db)|shutdown"
    r"|hm?set(?:nx)?|hdel|[lr]pushx?|b?[lr]m?pop|b?rpoplpush|b?lmove|l(?:set|rem|trim|insert)|s(?:add|rem|pop|move)"
    r"|[sz](?:union|inter|diff|range)store|z(?:add|incrby|rem\w*)|b?z(?:m?pop|popmin|popmax)|x(?:add|del|trim|ack)"
    r"|pf(?:add|merge)|geoadd|bitop|s?publish|replicaof|slaveof|json\.(?:m?set|del|merge)|ft\.(?:create|dropindex)"
    r"|config\s+(?:set|rewrite)|acl\s+(?:set|del)user|cluster\s+reset|geosearchstore|x(?:auto)?claim|xreadgroup|xsetid"
    r"|xgroup\s+(?:create|destroy|setid|(?:create|del)consumer)|function\s+(?:load|delete|flush|restore))"
)
_SCRIPT_CALL = r"(?i)redis\.p?call\s*\(\s*['\"]{}['\"]"
_LINES = r"(?im)^[ \t]*(?:\d+[ \t]+)?['\"]?(?:flush|del|unlink|shutdown|cluster|eval|replicaof|slaveof).*"


def run(session: ClientSession, text: str) -> None:
    """Records on the session what lines of Redis's commands, or a Lua script, write or destroy."""
    if re.search(rf"(?im)^[ \t]*{_WRITING}(?!\S)", text):
        session.note_write()
    for line in re.findall(_LINES, text):
        run_words(session, [word.strip("'\"") for word in line.split()])
    _run_script(session, text)


def run_words(session: ClientSession, words: list[str]) -> None:
    """Records on the session what one Redis command, split into words, writes or destroys."""
    # A number before a command repeats it.
    if words[0].isdecimal():
        words = words[1:]
    name, *rest = words or [""]
    name = name.lower()
    if name.startswith(ANYTHING) or re.match(rf"(?i){_WRITING}(?!\S)", " ".join([name, *rest[:1]])):
        session.note_write()
    reason = _WHOLE.get(name) or _WHOLE.get(" ".join([name, *rest[:1]]).lower())
    if reason:
        session.lose(reason)
    elif name in _DELETING and any(key.startswith(ANYTHING) for key in rest):
        session.lose("deletes keys that the command does not name")
    elif name in _DELETING and rest:
        session.lose("deletes the keys that it names", bounded=True)
    elif name in _FOLLOWING and rest and rest[0].lower() != "no":
        session.lose("replaces all keys with those of another server")
    elif name == "eval" and rest:
        _run_script(session, rest[0])


def _run_script(session: ClientSession, code: str) -> None:
    """Records on the session what the `redis.call(...)`s of a Lua script write or destroy."""

    def calls(names: str) -> bool:
        return bool(re.search(_SCRIPT_CALL.format(f"(?:{names})"), code))

    if calls(_WRITING):
        session.note_write()
    if calls("flushall|flushdb"):
        session.lose(_WHOLE["flushdb"])
    elif calls("del|unlink"):
        session.lose("deletes keys in a script", bounded=not calls("keys|scan"))

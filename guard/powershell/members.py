"""Follows the properties and methods of values. Types are not tracked, so a member is known by its name."""

from __future__ import annotations

from grammar.powershell import nodes
from guard.analysis.paths import base_name, parent_folders
from guard.analysis.values import ANYTHING, BELOW, LISTED, NAME, OBJECT, UNKNOWN, is_known
from guard.analysis.variables import UNSET, Variable, scalar
from guard.powershell import strings
from guard.powershell.blocks import run_blocks_in, run_blocks_of
from guard.powershell.expressions import assign, evaluate, field, store_in
from guard.powershell.objects import (
    SOME_NAME,
    SOME_OBJECT,
    UNKNOWN_VALUE,
    array,
    as_string,
    either,
    is_array,
    map_texts,
    several,
    texts,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.powershell.interpreter import PowerShellInterpreter

_OWN_PATH = frozenset("fullname path providerpath pspath".split())
_PARENT = frozenset("directoryname directory parent psparentpath".split())
_PROPERTIES_THAT_ARE_NO_PATH = frozenset(
    "count length id exitcode linenumber year month day hour minute second ticks guid hash "
    "lastwritetime creationtime processname totalseconds statuscode".split()
)
# These properties stand for a listed process. Each has what it is to everything but a kill.
_OF_A_PROCESS = dict.fromkeys(("id", "processid", "owningprocess", "processname"), NAME)
_OF_A_PROCESS |= dict.fromkeys(("name", "line"), UNKNOWN)
_METHODS_THAT_GIVE_NO_PATH = frozenset(
    "contains containskey startswith endswith equals indexof lastindexof compareto gethashcode "
    "gettype ismatch adddays addhours addminutes addseconds touniversaltime tounixtimeseconds".split()
)
# They change no file, or only one that is already open, and whose opening has been recorded.
_HARMLESS = frozenset(
    "close dispose flush write writeline read readline readtoend getstring getbytes getresponse "
    "getresponsestream append appendline match matches start stop restart kill waitforexit clear "
    "remove removeat sort reverse next computehash selectnodes selectsinglenode getattribute "
    "setattribute appendchild createelement load loadxml openread opentext getentry tochararray seek "
    "refresh".split()
)


def member(shell: PowerShellInterpreter, node: nodes.Member) -> Variable:
    """Follows `target.name`, `target.name(...)` or `[type]::name`, and returns its value."""
    names = texts(evaluate(shell, node.name))
    name = names[0].lower() if len(names) == 1 else UNKNOWN
    target = UNSET if isinstance(node.target, nodes.TypeName) else evaluate(shell, node.target)
    arguments = None if node.arguments is None else [evaluate(shell, argument) for argument in node.arguments]
    if node.static:
        from guard.powershell.dotnet import call_static

        kind = node.target.name if isinstance(node.target, nodes.TypeName) else node.target.spelling
        return call_static(shell, kind, name, arguments, node.arguments or [])
    if arguments is None:
        return property_of(shell, target, name)
    if name in ("add", "addrange", "enqueue", "push") and arguments:
        if is_array(target) and isinstance(node.target, nodes.Variable):
            assign(shell, node.target, "=", array([target, arguments[-1]]))
        else:
            store_in(shell, node.target, arguments[0], arguments[-1])
        return UNSET
    return call_method(shell, target, name, arguments, [node.target, *(node.arguments or ())])


def property_of(shell: PowerShellInterpreter, value: Variable, name: str) -> Variable:
    """Returns a property of each item of a value: a record's field, or a part of a file's path."""
    if name in ("count", "length"):
        return SOME_NAME
    records = shell.heap.records_in(value)
    if not records:
        return map_texts(value, lambda text: _property_of_text(shell, text, name))
    possible = []
    for fields in records:
        if name == "keys" and name not in fields:
            possible.append(several(fields))
        else:
            possible.append(
                array(fields.values()) if name == "values" and name not in fields else field(fields, name)
            )
    if len(records) < len(texts(value)):
        possible.append(UNKNOWN_VALUE)
    return several(texts(array(possible))) if is_array(value) else either(possible)


def _property_of_text(shell: PowerShellInterpreter, text: str, name: str) -> tuple[str, ...]:
    """Returns the possible values of a property, such as `BaseName`, of one path, process or object."""
    if LISTED in text and name in _OF_A_PROCESS:
        return (_OF_A_PROCESS[name] + text[1:],)
    path = text.replace("\\", "/")
    if name in _PROPERTIES_THAT_ARE_NO_PATH:
        return (NAME,)
    if text.startswith(OBJECT):
        # A part of a document is no file, whatever is done to it. As text, it is unknown.
        return (UNKNOWN if name in _OWN_PATH or name in _PARENT or "name" in name else OBJECT,)
    if name in _OWN_PATH or name.startswith(("currentuser", "allusers")):
        return (text,)
    if name in _PARENT:
        return tuple(map(shell.spelled, parent_folders(path)))
    if name in ("name", "pschildname", "filename"):
        return (base_name(path),)
    if name in ("basename", "extension"):
        stem, dot, extension = base_name(path).rpartition(".")
        if not dot:
            return (NAME,)
        return (stem if name == "basename" else dot + extension,)
    return (text[0] if text.startswith(ANYTHING) else UNKNOWN,)


def call_method(
    shell: PowerShellInterpreter,
    target: Variable,
    name: str,
    arguments: list[Variable],
    written: list[nodes.Expression],
) -> Variable:
    """Follows `target.name(arguments)`, and returns its result. `name` is in small letters.

    The methods of blocks, lists and strings are handled here, and the others by the models of .NET. `written`
    has the nodes of the target and of the arguments.
    """
    if name in ("invoke", "invokereturnasis"):
        return run_blocks_of(shell, target, arguments)
    if name == "foreach" and arguments:
        return run_blocks_in(shell, arguments[0], target) or property_of(
            shell, target, as_string(arguments[0])[0].lower()
        )
    for argument in arguments:
        run_blocks_in(shell, argument, target)
    if name in ("where", "toarray", "clone", "getnewclosure", "dequeue", "pop"):
        return Variable(target.items, target.ordered and name in ("clone", "getnewclosure"))
    if name in ("kill", "terminate") and any(LISTED in text for text in texts(target)):
        from guard.powershell.processes import kill_listed

        kill_listed(shell, f"{name.title()}()", target)
    if name == "getenumerator":
        return _entries(shell, target)
    if name in _METHODS_THAT_GIVE_NO_PATH:
        return SOME_NAME
    edited = _string_method_result(target, name, [as_string(argument) for argument in arguments])
    if edited is not None:
        return edited
    if name in _HARMLESS:
        return SOME_OBJECT if name.endswith(("stream", "entry", "openread")) else UNKNOWN_VALUE
    from guard.powershell.dotnet import call_on_object

    return call_on_object(shell, target, name, arguments, written)


def _entries(shell: PowerShellInterpreter, value: Variable) -> Variable:
    """Returns what `GetEnumerator()` gives: a record with the key and value of each field of a hashtable."""
    records = shell.heap.records_in(value)
    if not records:
        return value
    entries = [
        {"key": scalar(key), "name": scalar(key), "value": item}
        for fields in records
        for key, item in fields.items()
    ]
    return several(map(shell.heap.record, entries))


def _string_method_result(value: Variable, name: str, arguments: list[tuple[str, ...]]) -> Variable | None:
    """Returns the result of a string's method, such as `Trim` or `Replace`, or None if `name` is not one."""
    first = arguments[0][0] if arguments else None
    if name == "tostring":
        return map_texts(value, lambda text: [strings.altered(NAME, first) if first else text])
    if name in ("tolower", "tolowerinvariant", "toupper", "toupperinvariant"):
        return map_texts(value, lambda text: [text.lower() if "lower" in name else text.upper()])
    if name in ("trim", "trimstart", "trimend"):
        characters = "".join(argument[0] for argument in arguments) or None
        strip = {"trim": str.strip, "trimstart": str.lstrip, "trimend": str.rstrip}[name]
        return map_texts(value, lambda text: [strip(text, characters)])
    if name == "replace" and len(arguments) > 1:
        return map_texts(
            value,
            lambda text: [strings.replaced(text, old, new) for old in arguments[0] for new in arguments[1]],
        )
    if name == "split":
        from guard.powershell.operators import split

        return split(value, arguments[0] if arguments else (" ",))
    if name == "substring" and first is not None:
        return map_texts(value, lambda text: [_substring(text, [argument[0] for argument in arguments])])
    if name in ("padleft", "padright", "insert", "replace"):
        return map_texts(value, lambda text: [strings.altered(text)])
    return None


def _substring(text: str, bounds: list[str]) -> str:
    """Returns the result of `Substring`, whose `bounds` are the start and any length, as
    far as it is known.
    """
    if is_known(text) and all(bound.isascii() and bound.isdigit() and len(bound) < 9 for bound in bounds):
        return text[int(bounds[0]) :][: int(bounds[1]) if bounds[1:] else None]
    # Cutting the start off a found path is how scripts make it relative.
    return BELOW if len(bounds) == 1 and not is_known(bounds[0]) and BELOW in text else strings.altered(text)

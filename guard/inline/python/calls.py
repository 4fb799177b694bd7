"""Follows the calls that Python code makes of library functions."""

from __future__ import annotations

import ast
from collections.abc import Callable

from guard.analysis.paths import child
from guard.analysis.values import BELOW, COMPUTED, INHERITED, NAME, NEVER_SET, Values, is_known
from guard.inline.objects import (
    DATABASE,
    FILE,
    LIBRARY,
    LOST,
    OUTPUT,
    PATH,
    TEMP_FOLDER,
    WAY_BACK,
    Items,
    Value,
    combine,
    either,
    is_download,
    paths_in,
    row,
    some,
    texts,
    texts_of_kind,
    things,
)
from guard.inline.process import SERVER_METHODS, InlineProcess
from guard.inline.python import containers, library
from guard.inline.python.harmless import is_harmless
from guard.inline.python.scopes import Routine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.inline.python.expressions import PythonEvaluator

# Each of these functions of `os.path` makes one path of another, as that method of PathFunctions does.
_PATH_FUNCTIONS = {"basename": "name", "expandvars": "expand_variables", "normpath": "tidy"}
_ENCODERS = ("json.dumps", "base64.b64encode", "urllib.parse.urlencode")
_ONLY_LOOKING = (
    "os.path.",
    "os.stat",
    "os.lstat",
    "os.access",
    "sys.path.",
    "importlib.",
    "site.",
    "logging.",
)


class PythonCall:
    """This is one call in Python code, with its evaluated arguments."""

    __slots__ = ("evaluator", "node", "arguments")

    def __init__(self, evaluator: PythonEvaluator, node: ast.Call, arguments: Items) -> None:
        self.evaluator = evaluator
        self.node = node
        self.arguments = arguments

    def acting(self) -> InlineProcess:
        """Returns the process, after telling it to blame this call for what it records next."""
        self.evaluator.point_at(self.node)
        return self.evaluator.process

    def paths(self, index: int | None, keyword: str = "") -> Values:
        """Returns the paths that the argument with this keyword, or at this position, may name."""
        return paths_in(self.arguments.get(index, keyword))

    def require_literal(self, index: int, keyword: str) -> None:
        """Marks the code as opaque unless the argument with this position or keyword is a literal.

        A mode or a command decides whether anything changes, so code is only proved read-only if it spells
        them out.
        """
        given = self.node.args[index : index + 1]
        given += [item.value for item in self.node.keywords if item.arg in (keyword, None)]
        given += [node for node in self.node.args if isinstance(node, ast.Starred)]
        parts = (part for node in given for part in (node.elts if isinstance(node, ast.List) else [node]))
        if not all(isinstance(part, ast.Constant) for part in parts):
            self.evaluator.process.mark_opaque()

    def call_back(self) -> None:
        """Follows each of the code's functions among the arguments, since the library will probably call it.

        It gets the keyword `args` if there is one, as for a thread, and otherwise unknown arguments.
        """
        arguments = self.arguments
        for value in (*arguments.values, *arguments.named.values()):
            for option in value:
                if isinstance(option, Routine):
                    passed = next(
                        (items for items in arguments.get(None, "args") if isinstance(items, Items)), None
                    )
                    self.evaluator.apply((option,), passed or Items([], ordered=False), self.node)


def call_function(invocation: PythonCall, name: str) -> Value:
    """Follows a call of the library function with this dotted name, and returns its value.

    A function that is neither modelled nor known to be harmless makes the code opaque.
    """
    process, arguments = invocation.evaluator.process, invocation.arguments
    if name in _HANDLERS:
        return _HANDLERS[name](invocation, name)
    if name in library.STARTERS:
        return _start(invocation, *library.STARTERS[name].split())
    if name in library.OPENERS:
        invocation.require_literal(1, "mode")
        signature = library.OPENERS[name]
        invocation.acting().act(signature, arguments)
        return things(FILE, invocation.paths(0, signature.split()[0].partition(":")[2]) or LOST)
    if name in library.FUNCTIONS:
        _act(invocation, library.FUNCTIONS[name])
        return LOST
    if name.startswith("os.path.") and (
        result := _call_path_function(invocation, name.removeprefix("os.path."))
    ):
        return result
    if SERVER_METHODS in process.call.analysis.memo and invocation.acting().offer_to_server(name, arguments):
        return LOST
    invocation.call_back()
    process.offer_to_web_client(name, arguments)
    if not is_harmless(name):
        process.mark_opaque()
        if name in library.OTHER_FUNCTIONS:
            invocation.acting().act(library.OTHER_FUNCTIONS[name], arguments)
        elif not name.startswith(_ONLY_LOOKING):
            act_by_method_name(invocation, name.rpartition(".")[2] if "." in name else "")
    if name in library.DOWNLOADERS:
        return things(OUTPUT, library.DOWNLOADERS[name])
    if name in _ENCODERS and process.call.analysis.secrets_read:
        return process.encoded(arguments)
    return containers.call_built_in(process, name, arguments) or (library.RESULTS.get(name, COMPUTED),)


def act_by_method_name(invocation: PythonCall, method: str) -> None:
    """Records what a method of an unknown object does, going by its name alone, such as `to_csv`.

    One with no known name may be an MCP server's or a database driver's, and may use its paths.
    """
    arguments, process = invocation.arguments, invocation.evaluator.process
    if method == "to_sql":
        for database in texts_of_kind(arguments.get(1, "con"), DATABASE):
            invocation.acting().query(database, ("insert into t",))
    elif method in library.METHODS:
        if method.startswith(("to_", "read_")) and arguments.values:
            # pandas expands `~` by itself.
            arguments = Items([process.places.expand_user(invocation.paths(0))], arguments.named)
        elif method == "save" and arguments.values:
            # All sorts of things are saved, under keys and routes too. A file has a suffix.
            arguments = Items([tuple(path for path in invocation.paths(0) if process.places.suffix(path))])
        invocation.acting().act(library.METHODS[method], arguments)
    elif not invocation.acting().offer_to_server(method, arguments):
        process.hand_over(arguments)
        process.offer_to_driver(method, arguments)


def walk(folders: Values, kind: str = "") -> Value:
    """Returns what `os.walk` yields for these folders: rows of a folder below them, and two lists of names.

    With a `kind`, the folder is a thing of that kind, and no text.
    """
    below = combine(child, folders, (BELOW,))
    return some(row(things(kind, below) if kind else below, some((NAME,)), some((NAME,))))


def _act(invocation: PythonCall, signature: str) -> None:
    """Records what a library function does as its signature says, and follows any function that it is
    given.
    """
    invocation.call_back()
    # With a folder's descriptor, a relative path is not from the working folder.
    if any(keyword.endswith("dir_fd") for keyword in invocation.arguments.named):
        invocation.evaluator.process.mark_opaque()
    else:
        invocation.acting().act(signature, invocation.arguments)


def _call_path_function(invocation: PythonCall, name: str) -> Value | None:
    """Returns the value of the function `name` of `os.path`, or None if that is not followed."""
    places, paths = invocation.evaluator.process.places, invocation.paths(0, "path")
    if name in _PATH_FUNCTIONS:
        return combine(getattr(places, _PATH_FUNCTIONS[name]), paths)
    if name == "join":
        return combine(places.join, *map(paths_in, invocation.arguments.values))
    if name == "expanduser":
        return places.expand_user(paths)
    if name in ("abspath", "realpath"):
        return places.absolute(paths)
    if name == "relpath":
        return combine(places.relative, paths, invocation.paths(1, "start") or (".",))
    if name == "splitext":
        return row(combine(places.without_suffix, paths), combine(places.suffix, paths))
    if name in ("dirname", "split"):
        # The folder of `a/b/` is `a/b`.
        folders = combine(lambda path: places.parent(path + "x" if path.endswith("/") else path), paths)
        return folders if name == "dirname" else row(folders, combine(places.name, paths))
    return None


def _make_path(invocation: PythonCall, name: str) -> Value:
    """Returns the path object that `pathlib.Path(...)` makes of its arguments."""
    places = invocation.evaluator.process.places
    parts = map(paths_in, invocation.arguments.values)
    return things(PATH, combine(lambda *names: places.tidy(places.join(*names)), *parts)) or LOST


def _usual_folder(invocation: PythonCall, name: str) -> Value:
    """Returns the working, home or temp folder, whichever the function `name` gives."""
    process = invocation.evaluator.process
    if name.endswith("cwd"):
        folders = process.call.state.cwds
    else:
        folders = process.places.home() if name.endswith("home") else process.places.temp()
    return things(PATH, folders) if name.startswith("pathlib") else folders


def _list_folder(invocation: PythonCall, name: str) -> Value:
    """Records the read of `os.listdir`, `os.scandir` or `os.walk`, and returns the unknown entries."""
    folders = invocation.paths(0, "top" if name == "os.walk" else "path") or (".",)
    invocation.acting().play("read", folders)
    if name == "os.scandir":
        return some(things(PATH, combine(child, folders, (NAME,))))
    return walk(folders) if name == "os.walk" else some((NAME,))


def _glob(invocation: PythonCall, name: str) -> Value:
    """Records the reading of what `glob.glob` matches, and returns a list of those paths."""
    places = invocation.evaluator.process.places
    matched = combine(places.matches, invocation.paths(0, "pathname"))
    invocation.acting().play(
        "read", combine(places.join, invocation.paths(None, "root_dir") or ("",), matched)
    )
    return some(matched or LOST)


def _make_temporary(invocation: PythonCall, name: str) -> Value:
    """Records the file or folder that a function of `tempfile` makes, and returns what that function does."""
    process = invocation.acting()
    # The functions that return an open file have four parameters before these.
    first = 4 if name.endswith("File") else 0
    ends, prefixes, folders = (
        invocation.paths(first + index, keyword) for index, keyword in enumerate(("suffix", "prefix", "dir"))
    )
    is_folder = name.endswith(("mkdtemp", "Directory"))
    paths = process.make_temporary(process.in_temp(folders, prefixes), ends, folder=is_folder)
    if name.endswith("mkstemp"):
        return row(things(FILE, paths), paths)
    if name.endswith("File"):
        return things(FILE, paths)
    return things(TEMP_FOLDER, paths) if name.endswith("Directory") else paths


def _open_descriptor(invocation: PythonCall, name: str) -> Value:
    """Records `os.open` as a read, or as a write if one of its flags writes, and returns the open file."""
    process, paths = invocation.acting(), invocation.paths(0, "path")
    process.mark_opaque()
    only_reads = library.WRITING_FLAGS.isdisjoint(
        texts_of_kind(invocation.arguments.get(1, "flags"), LIBRARY)
    )
    process.play("read" if only_reads else "write", paths)
    return things(FILE, paths) or LOST


def _file_input(invocation: PythonCall, name: str) -> Value:
    """Records the files that `fileinput` reads, or with `inplace` replaces.

    By default they are the script's.
    """
    process, arguments = invocation.acting(), invocation.arguments
    invocation.require_literal(1, "inplace")
    files = arguments.get(0, "files") or tuple(process.argv[1:])
    edits = any(arguments.get(1, "inplace"))
    process.act("replace" if edits else "read", Items([files]), many=True)
    return LOST


def _connect(invocation: PythonCall, name: str) -> Value:
    """Records that a database file is opened or made, and returns the connection to it."""
    databases = invocation.paths(0, "database")
    invocation.acting().connect(databases, creates=True)
    return things(DATABASE, databases) or LOST


def _enter_for_a_while(invocation: PythonCall, name: str) -> Value:
    """Follows `contextlib.chdir` into its folder, and returns the way back, for the end of the `with`."""
    process = invocation.evaluator.process
    way_back = things(WAY_BACK, process.call.state.cwds)
    process.play("chdir", invocation.paths(0, "path"))
    return way_back


def _get_variable(invocation: PythonCall, name: str) -> Value:
    """Returns the value of `os.getenv`: the variable's, and the default too unless it is surely set."""
    places, arguments = invocation.evaluator.process.places, invocation.arguments
    possible = either(places.environment(key) for key in texts(arguments.get(0, "key")))
    is_set = all(isinstance(option, str) and is_known(option) for option in possible)
    if possible == (NEVER_SET,) and any(arguments.get(1, "default")):
        possible = (INHERITED,)
    return either([possible, () if is_set else arguments.get(1, "default")]) or LOST


def _set_variables(invocation: PythonCall, name: str) -> Value:
    """Follows `os.environ.update`, which sets variables for the programs that the code starts."""
    process, given = invocation.evaluator.process, Items([])
    containers.update(process, given, invocation.arguments)
    for key, value in given.named.items():
        process.export((key,), texts(value))
    return (None,)


def _as_text(invocation: PythonCall, name: str) -> Value:
    """Returns the first argument as text, as `str` does.

    For `shlex.quote`, that text is quoted for a shell.
    """
    possible = texts(invocation.arguments.get(0))
    if name == "shlex.quote":
        return combine(lambda text: "'" + text.replace("'", "'\\''") + "'", possible) or LOST
    return possible or LOST


def _split_words(invocation: PythonCall, name: str) -> Value:
    """Returns the list of words that `shlex.split` makes of a command."""
    import shlex

    commands = texts(invocation.arguments.get(0, "s"))
    invocation.evaluator.process.call.analysis.spend(sum(map(len, commands)) // 4)
    try:
        return either(row(*((word,) for word in shlex.split(command))) for command in commands) or LOST
    except ValueError:
        return LOST


def _pass_through(invocation: PythonCall, name: str) -> Value:
    """Returns the first argument, for a function whose result can stand for it, such as `textwrap.dedent`."""
    if not is_harmless(name):
        invocation.evaluator.process.mark_opaque()
    return invocation.arguments.get(0) or LOST


def _map(invocation: PythonCall, name: str) -> Value:
    """Follows `map`: its function is applied once, to any item of each list. Returns a list of the result."""
    evaluator, arguments = invocation.evaluator, invocation.arguments
    items = [
        either(containers.listed(evaluator.process, value).values) or LOST for value in arguments.values[1:]
    ]
    return some(evaluator.apply(arguments.get(0), Items(items), invocation.node))


def _import(invocation: PythonCall, name: str) -> Value:
    """Returns the module that `__import__` or `importlib.import_module` gives."""
    modules = texts(invocation.arguments.get(0, "name"))
    return either(invocation.evaluator.imported(module) for module in modules) or LOST


def _get_attribute(invocation: PythonCall, name: str) -> Value:
    """Returns the attribute that `getattr` gives, or its default. The call makes the code opaque."""
    evaluator, arguments = invocation.evaluator, invocation.arguments
    evaluator.process.mark_opaque()
    names = filter(str.isidentifier, texts(arguments.get(1)))
    return either([*(evaluator.attribute(arguments.get(0), key) for key in names), arguments.get(2)]) or LOST


def _execute(invocation: PythonCall, name: str) -> Value:
    """Follows the text that `exec` or `eval` runs, and returns its value.

    Text from the network is reported.
    """
    process, results = invocation.acting(), []
    process.mark_opaque()
    for code in texts(invocation.arguments.get(0)):
        if is_download(code):
            process.report_download()
        else:
            results.append(invocation.evaluator.run_text(code, invocation.node))
    return either(results) or LOST


def _start(invocation: PythonCall, form: str, result: str) -> Value:
    """Follows the command that a function of `subprocess` or `os` starts, and returns its result.

    `form` says how the command is given. `result` is `finished` for an object that has the output, and
    `output` for the text itself.
    """
    process, arguments = invocation.acting(), invocation.arguments
    invocation.require_literal(0, "args")
    invocation.require_literal(8, "shell")
    invocation.call_back()
    if form not in ("args", "shell") or not {"env", "executable", "stdin"}.isdisjoint(arguments.named):
        process.mark_opaque()
    folders, fed = invocation.paths(None, "cwd"), texts(arguments.get(None, "input"))
    command = arguments.get(0, "args") or arguments.get(None, "cmd") or arguments.get(None, "command") or LOST
    if form == "vector":
        command = arguments.get(1)
    elif form == "file-words":
        command = row(*arguments.values[1:])
    elif form == "words":
        command = row(*arguments.values)
    in_shell = form == "shell" or any(arguments.get(None, "shell"))
    printed: list[str] = []
    for option in command:
        argv = [texts(word) for word in option.values] if isinstance(option, Items) else [texts((option,))]
        # Windows takes a whole command line in place of a list, with or without a shell.
        if process.places.windows and not isinstance(option, Items):
            printed += process.start_shell(argv[0], folders, fed)
        elif in_shell and process.places.windows:
            printed += process.start([("cmd",), ("/c",), *argv], folders, fed)
        elif in_shell and argv:
            printed += process.start_shell(argv[0], folders, fed)
        else:
            printed += process.start(argv or [LOST], folders, fed)
    return (things(OUTPUT, printed) if result == "finished" else either([tuple(printed)])) or LOST


_HANDLERS: dict[str, Callable[[PythonCall, str], Value]] = {
    name: handler
    for names, handler in {
        "pathlib.Path": _make_path,
        "pathlib.Path.home pathlib.Path.cwd os.getcwd tempfile.gettempdir": _usual_folder,
        "os.listdir os.scandir os.walk": _list_folder,
        "glob.glob glob.iglob": _glob,
        """tempfile.mkstemp tempfile.mkdtemp tempfile.mktemp tempfile.TemporaryDirectory
        tempfile.NamedTemporaryFile tempfile.TemporaryFile""": _make_temporary,
        "os.open": _open_descriptor,
        "fileinput.input fileinput.FileInput": _file_input,
        "sqlite3.connect duckdb.connect": _connect,
        "contextlib.chdir": _enter_for_a_while,
        "os.getenv os.environ.get": _get_variable,
        "os.environ.update": _set_variables,
        "str os.fspath os.fsdecode os.fsencode shlex.quote": _as_text,
        "shlex.split": _split_words,
        "compile os.fdopen contextlib.closing textwrap.dedent glob.escape": _pass_through,
        "map": _map,
        "__import__": _import,
        "getattr": _get_attribute,
        "exec eval": _execute,
    }.items()
    for name in names.split()
}


def is_modelled(name: str) -> bool:
    """Tells whether a table or a handler says what the library function of this dotted name does."""
    return (
        name in _HANDLERS or name in library.FUNCTIONS or name in library.OPENERS or name in library.STARTERS
    )

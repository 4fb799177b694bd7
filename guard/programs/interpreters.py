"""The command lines of Python, JavaScript's runtimes, Perl, Ruby and PHP. `guard.inline` reads their code."""

from __future__ import annotations

from guard.analysis.call import ProgramCall
from guard.analysis.paths import base_name
from guard.analysis.state import FILE
from guard.programs.declared import follow_model
from guard.programs.models import model_of
from guard.programs.options import ATTACHED, VALUE, parse_arguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.programs.options import Arguments

_PYTHON_OPTIONS = dict.fromkeys(("-c", "-m", "-W", "-X", "--check-hash-based-pycs"), VALUE)
# These have Python import other code than the standard library's.
_PYTHON_SETTINGS = ("PYTHONPATH", "PYTHONHOME", "PYTHONINSPECT", "PYTHONPYCACHEPREFIX")

_EVALUATING = ("-e", "--eval", "-p", "--print", "-pe")
_PRELOADING = ("-r", "--require", "--import", "--preload")
_NODE_VALUES = frozenset(
    """--input-type --loader --experimental-loader -C --conditions --env-file --title --disable-warning --cwd
    --tsconfig -P --project -O --compiler-options --config --import-map --ext""".split()
)
_NODE_TEST_VALUES = """--test-reporter --test-reporter-destination --test-name-pattern --test-concurrency
    --test-shard --test-timeout""".split()


def python(call: ProgramCall, _: Arguments) -> None:
    args, code = call.args[::-1], list[str]()
    # One option at a time, since all that follows -c or -m belongs to the code.
    while not code and args and args[-1].startswith("-") and args[-1] != "-" and (arg := args.pop()) != "--":
        cluster = parse_arguments([arg], _PYTHON_OPTIONS, "exact")
        name, value = cluster.options[-1]
        value = value or (args.pop() if name in _PYTHON_OPTIONS and args else "")
        if arg in ("-V", "-VV", "-h"):
            return
        if cluster.has("-i") or (name == "-X" and value.startswith(("pycache_prefix", "presite", "perf"))):
            call.mark_opaque()
        if name == "-m":
            _run_module(call, value, args[::-1])
            return
        code = [value] if name == "-c" else []
    if any(call.environment(setting) for setting in _PYTHON_SETTINGS):
        call.mark_opaque()
    _run(call, "python", code, args[::-1], "-c")


def node(call: ProgramCall, _: Arguments) -> None:
    """Also Bun, Deno, tsx and ts-node, which take the same options."""
    if call.args == ["-v"]:
        return
    call.mark_opaque()
    if "--test" in call.args and call.name.startswith(("node", "tsx")):
        from guard.programs.suites import javascript

        kinds = dict.fromkeys((*_PRELOADING, *_NODE_VALUES, *_NODE_TEST_VALUES), VALUE)
        arguments = parse_arguments(call.args, kinds, "exact", 0)
        if arguments.has("--test"):
            javascript(call, arguments)
    args, code = call.args[::-1], []
    command = (
        args.pop() if args and call.name.startswith(("bun", "deno")) and args[-1] in ("run", "eval") else ""
    )
    while args and args[-1].startswith("-") and args[-1] != "-" and (arg := args.pop()) != "--":
        name, equals, value = arg.partition("=")
        if name in ("-c", "--check") and call.name.startswith("node"):
            return
        evaluates = name in _EVALUATING and command != "eval"
        if (evaluates or name in _PRELOADING or name in _NODE_VALUES) and not equals:
            value = args.pop() if args and args[-1] not in _EVALUATING else ""
        if evaluates and value:
            code = [value]
        elif name in _PRELOADING and value:
            _run(call, "javascript", [], [value])
        elif name == "--run" and (value or args):
            call.run(["npm", "run", "--ignore-scripts", *filter(None, [value]), *args[::-1]])
            return
    if command == "eval":
        code = [args.pop()] if args else [""]
    elif len(args) > 1 and args[-1] == "watch" and call.name == "tsx":
        args.pop()
    if args and not code and ("node_modules" in args[-1] or args[-1].startswith("npm:")):
        from guard.programs.launchers import installed_script

        installed_script(call, args[-1], args[-2::-1])
    if args and not code and call.analysis.site.disk is not None:
        scripts = (args[-1] + end for end in ("", ".js", ".ts", "/index.js", "/index.ts"))
        args[-1] = next((each for each in scripts if _is_file(call, each)), args[-1])
    _run(call, "javascript", code, args[::-1])


def perl(call: ProgramCall, _: Arguments) -> None:
    kinds = dict.fromkeys("-i -M -m -F -x -C -d -D -V".split(), ATTACHED) | dict.fromkeys(
        ("-e", "-E", "-I"), VALUE
    )
    arguments = parse_arguments(call.args, kinds, "exact", 0)
    _run_editor(call, "perl", arguments, arguments.values("-e", "-E"))


def ruby(call: ProgramCall, _: Arguments) -> None:
    kinds = dict.fromkeys("-i -F -x -W -K".split(), ATTACHED) | dict.fromkeys("-e -r -I -C -E".split(), VALUE)
    arguments = parse_arguments(call.args, kinds, "exact", 0)
    for folder in arguments.values("-C"):
        call.enter(folder)
    _run_editor(call, "ruby", arguments, arguments.values("-e"))


def php(call: ProgramCall, _: Arguments) -> None:
    call.mark_opaque()
    arguments = parse_arguments(
        call.args, dict.fromkeys("-r -B -R -E -f -d -c -S -t".split(), VALUE), "exact", 0
    )
    if not arguments.has("-l", "-S", "-v", "-m", "-i"):
        _run(
            call, "php", arguments.values("-r", "-B", "-R", "-E"), arguments.values("-f") + arguments.operands
        )


def _run(
    call: ProgramCall, language: str, code: list[str], operands: list[str], placeholder: str = "-e"
) -> None:
    """Runs the lines of `code`, or else the script that is the first operand, or else the standard input."""
    argv = [placeholder, *operands] if code else operands or ["-"]
    if not code:
        _follow_as_program(call, argv)
    on_disk = None if code else call.script_on_disk(argv[0])
    is_written = not code and call.is_script(argv[0])
    if not (code or is_written or on_disk is not None):
        call.mark_opaque()
        return
    from guard.inline.launch import run_code, run_file

    if is_written:
        run_file(call, language, argv)
    if code or on_disk is not None:
        run_code(call, language, "\n".join(code) if on_disk is None else on_disk, argv)


def _follow_as_program(call: ProgramCall, argv: list[str]) -> None:
    """A framework's own script, such as `manage.py`, has a model."""
    name = base_name(call.analysis.site.paths.slashed(argv[0]))
    model = model_of(call.analysis, name)
    if model is not None and model.get("script"):
        script = ProgramCall(call.analysis, call.origin, call.state, name, argv[1:], call.stdin)
        follow_model(script, model)
        call.stdout = script.stdout


def _run_module(call: ProgramCall, module: str, args: list[str]) -> None:
    """A module is taken for the program of its name, unless the project has one of that name."""
    name = module.replace(".", "/")
    if not module or module == "test" or call.is_folder(module) or _is_file(call, f"{name}.py"):
        call.mark_opaque()
    scripts = (f"{start}{name}{end}" for start in ("", "src/") for end in (".py", "/__main__.py"))
    script = next((each for each in scripts if _is_file(call, each)), "")
    if script:
        _run(call, "python", [], [script, *args])
    # The project may be that very program.
    if module and not (script and call.is_script(script)):
        call.stdout = call.run([module, *args])


def _is_file(call: ProgramCall, path: str) -> bool:
    return any(kind == FILE for kind, _ in call.entries(path))


def _run_editor(call: ProgramCall, language: str, arguments: Arguments, code: list[str]) -> None:
    """Perl and Ruby, whose -i rewrites the files that the code is given."""
    call.mark_opaque()
    if arguments.has("-c") or (arguments.has("-v", "-V") and not code and not arguments.operands):
        return
    _run(call, language, code, arguments.operands)
    backup = arguments.value("-i")
    for file in arguments.operands[not code :] if arguments.has("-i") else ():
        if file != "-":
            call.write(file, follow=False)
            if backup:
                call.write(backup.replace("*", file) if "*" in backup else file + backup, follow=False)

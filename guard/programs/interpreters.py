"""Parses the command lines of Python, JavaScript's runtimes, Perl, Ruby and PHP.

`guard.inline` reads their code.
"""

from __future__ import annotations

from guard.analysis.call import ProgramCall
from guard.analysis.paths import base_name
from guard.analysis.state import FILE
from guard.programs.declared import follow_model
from guard.programs.models import model_of
from guard.programs.options import ATTACHED, VALUE, Arguments, parse_arguments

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
    """Follows a call of Python into the code of `-c`, the module of `-m`, a script or its input."""
    pending = call.args[::-1]
    code: list[str] = []
    # Options are read one at a time, since all that follows -c or -m belongs to the code.
    while not code and (arg := _take_option(pending)):
        cluster = parse_arguments([arg], _PYTHON_OPTIONS, "exact")
        name, value = cluster.options[-1]
        value = value or (pending.pop() if name in _PYTHON_OPTIONS and pending else "")
        if arg in ("-V", "-VV", "-h"):
            return
        if cluster.has("-i") or (name == "-X" and value.startswith(("pycache_prefix", "presite", "perf"))):
            call.mark_opaque()
        if name == "-m":
            _run_module(call, value, pending[::-1])
            return
        code = [value] if name == "-c" else []
    if any(call.environment(setting) for setting in _PYTHON_SETTINGS):
        call.mark_opaque()
    _run(call, "python", code, pending[::-1], "-c")


def _take_option(pending: list[str]) -> str:
    """Removes the next option from the reversed arguments and returns it, or "" where the options end."""
    if not pending or not pending[-1].startswith("-") or pending[-1] == "-":
        return ""
    option = pending.pop()
    return "" if option == "--" else option


def node(call: ProgramCall, _: Arguments) -> None:
    """Follows a call of Node into its code or script. Bun, Deno, tsx and ts-node take the same options."""
    if call.args == ["-v"]:
        return
    call.mark_opaque()
    if "--test" in call.args and call.name.startswith(("node", "tsx")):
        _judge_node_tests(call)
    pending = call.args[::-1]
    code: list[str] = []
    command = ""
    if pending and call.name.startswith(("bun", "deno")) and pending[-1] in ("run", "eval"):
        command = pending.pop()
    while arg := _take_option(pending):
        name, equals, value = arg.partition("=")
        if name in ("-c", "--check") and call.name.startswith("node"):
            return
        evaluates = name in _EVALUATING and command != "eval"
        if (evaluates or name in _PRELOADING or name in _NODE_VALUES) and not equals:
            value = pending.pop() if pending and pending[-1] not in _EVALUATING else ""
        if evaluates and value:
            code = [value]
        elif name in _PRELOADING and value:
            _run(call, "javascript", [], [value])
        elif name == "--run" and (value or pending):
            call.run(["npm", "run", "--ignore-scripts", *filter(None, [value]), *pending[::-1]])
            return
    if command == "eval":
        code = [pending.pop()] if pending else [""]
    elif len(pending) > 1 and pending[-1] == "watch" and call.name == "tsx":
        pending.pop()
    operands = pending[::-1]
    if operands and not code:
        script = operands[0]
        if "node_modules" in script or script.startswith("npm:"):
            from guard.programs.launchers import installed_script

            installed_script(call, script, operands[1:])
        if call.analysis.site.disk is not None:
            candidates = (script + ending for ending in ("", ".js", ".ts", "/index.js", "/index.ts"))
            operands[0] = next((path for path in candidates if _is_file(call, path)), script)
    _run(call, "javascript", code, operands)


def _judge_node_tests(call: ProgramCall) -> None:
    """Judges the call as a test run, if `--test` is Node's own option and no argument of a script."""
    from guard.programs.suites import javascript

    kinds = dict.fromkeys((*_PRELOADING, *_NODE_VALUES, *_NODE_TEST_VALUES), VALUE)
    arguments = parse_arguments(call.args, kinds, "exact", 0)
    if arguments.has("--test"):
        javascript(call, arguments)


def perl(call: ProgramCall, _: Arguments) -> None:
    """Follows a call of Perl into its code or script, and records the files that `-i` rewrites."""
    kinds = dict.fromkeys("-i -M -m -F -x -C -d -D -V".split(), ATTACHED) | dict.fromkeys(
        ("-e", "-E", "-I"), VALUE
    )
    arguments = parse_arguments(call.args, kinds, "exact", 0)
    _run_editor(call, "perl", arguments, arguments.values("-e", "-E"))


def ruby(call: ProgramCall, _: Arguments) -> None:
    """Follows a call of Ruby into its code or script, and records the files that `-i` rewrites."""
    kinds = dict.fromkeys("-i -F -x -W -K".split(), ATTACHED) | dict.fromkeys("-e -r -I -C -E".split(), VALUE)
    arguments = parse_arguments(call.args, kinds, "exact", 0)
    for folder in arguments.values("-C"):
        call.enter(folder)
    _run_editor(call, "ruby", arguments, arguments.values("-e"))


def php(call: ProgramCall, _: Arguments) -> None:
    """Follows a call of PHP into its code or script, unless it only lints, serves or prints information."""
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
    """Follows the lines of `code`, or else the script that is the first operand, or else the standard input.

    `placeholder` is what inline code sees as its script's name. Code that cannot be read is opaque.
    """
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
    """Applies the model of a framework's own script, such as `manage.py`, if `argv` starts with one."""
    name = base_name(call.analysis.site.paths.slashed(argv[0]))
    model = model_of(call.analysis, name)
    if model is not None and model.get("script"):
        script = ProgramCall(call.analysis, call.origin, call.state, name, argv[1:], call.stdin)
        follow_model(script, model)
        call.stdout = script.stdout


def _run_module(call: ProgramCall, module: str, args: list[str]) -> None:
    """Follows `python -m MODULE`: the project's file of that name if there is one, and the program of that
    name.

    The program is left out if the command itself has written that file.
    """
    name = module.replace(".", "/")
    if not module or module == "test" or call.is_folder(module) or _is_file(call, f"{name}.py"):
        call.mark_opaque()
    scripts = (f"{start}{name}{end}" for start in ("", "src/") for end in (".py", "/__main__.py"))
    script = next((path for path in scripts if _is_file(call, path)), "")
    if script:
        _run(call, "python", [], [script, *args])
    # The project may be that very program.
    if module and not (script and call.is_script(script)):
        call.stdout = call.run([module, *args])


def _is_file(call: ProgramCall, path: str) -> bool:
    return any(kind == FILE for kind, _ in call.entries(path))


def _run_editor(call: ProgramCall, language: str, arguments: Arguments, code: list[str]) -> None:
    """Follows the code of Perl or Ruby, and records the files that `-i` rewrites, with their backups."""
    call.mark_opaque()
    if arguments.has("-c") or (arguments.has("-v", "-V") and not code and not arguments.operands):
        return
    _run(call, language, code, arguments.operands)
    backup = arguments.value("-i")
    files = arguments.operands if code else arguments.operands[1:]
    for file in files if arguments.has("-i") else ():
        if file != "-":
            call.write(file, follow=False)
            if backup:
                call.write(backup.replace("*", file) if "*" in backup else file + backup, follow=False)

"""Decides what a program's name stands for: a model, a script, or something opaque."""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.streams import Stream
from guard.analysis.values import ANYTHING, FETCHED, SET_UP, is_known
from guard.lookup import function_in
from guard.programs.declared import follow_model
from guard.programs.models import Model, model_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall

_PROGRAM_FOLDERS = frozenset(("bin", "sbin", ".bin", "Scripts", "shims", "gnubin"))
# With one of these set, even a program that only reads may run other code, or keep a log.
_HOOKS = frozenset(
    "LD_PRELOAD LD_AUDIT LD_DEBUG_OUTPUT DYLD_INSERT_LIBRARIES BASH_ENV SSLKEYLOGFILE LESSOPEN GIT_TRACE "
    "GIT_TRACE2 GIT_EXTERNAL_DIFF GIT_SSH GIT_SSH_COMMAND GIT_CONFIG_COUNT RIPGREP_CONFIG_PATH".split()
)
# Programs that run the tasks in a project's file, and the function in `guard.tasks` that follows each.
_TASK_RUNNERS = {
    **dict.fromkeys("npm pnpm yarn yarnpkg bun".split(), "package_managers.run"),
    **dict.fromkeys("npm-run-all npm-run-all2 run-s run-p".split(), "package_managers.run_all"),
    **dict.fromkeys("npm: pnpm: yarn: bun:".split(), "package_managers.run_short_form"),
    **dict.fromkeys(("turbo", "lerna"), "package_managers.run_everywhere"),
    **dict.fromkeys(("make", "gmake"), "make.run"),
    "just": "just.run",
    "mise": "mise.run",
}
_SCRIPT_SUFFIXES = (".py", ".bat", ".cmd")
_WINDOWS_SUFFIXES = (".exe", ".cmd", ".bat", ".com")
_SYSTEM_FOLDERS = (
    "/bin/",
    "/sbin/",
    "/usr/",
    "/opt/homebrew/",
    "/opt/local/",
    "c:/windows/",
    "c:/program files",
)


def run_program(call: ProgramCall) -> None:
    """Records what a call of an external program does: as a script, as a task runner, or by its model.

    A program with no model is opaque, though its arguments may still spell a known command.
    """
    spelled = call.name
    paths = call.analysis.site.paths
    if spelled.startswith(ANYTHING) and "/" not in paths.slashed(spelled):
        _run_unknown(call)
        return
    if ("/" in spelled or paths.windows) and spelled not in call.analysis.programs:
        if _is_followed_as_script(call):
            return
        call.name = _standard_name(call, paths.fold(paths.slashed(spelled)))
    elif spelled.endswith(_SCRIPT_SUFFIXES) and _is_followed_as_script(call):
        return
    elif spelled.endswith(".exe"):
        call.name = spelled.lower().removesuffix(".exe")
    if "--env-file" in "".join(call.args):
        function_in("guard.programs", "places.pass_env_files_on")(call)
    if call.analysis.site.disk is not None and call.name not in call.analysis.programs:
        runner = _TASK_RUNNERS.get(call.name) or _TASK_RUNNERS.get(call.name.partition(":")[0] + ":")
        if runner:
            function_in("guard.tasks", "runs.follow_tasks")(call, runner)
    model = model_of(call.analysis, call.name) if is_known(call.name) else None
    if model is None:
        named_models = _models_named_by(call, call.args)
        run_opaque(call, spelled, named_models)
        _look_for_a_wrapped_command(call, named_models)
        if call.captured and call.may_read_secrets(call.args):
            function_in("guard.programs", "filters.pass_through_unknown")(call, spelled)
        return
    for layer in call.state.variables:
        if not layer.keys().isdisjoint(_HOOKS) and any(map(call.environment, _HOOKS)):
            call.mark_opaque()
    if call.captured or not model["only_reads"]:
        follow_model(call, model)


def _is_followed_as_script(call: ProgramCall) -> bool:
    """Follows the program if it is a script that can be read, and tells whether that settles the call.

    A project's `bin/rails` is followed, but the result is False, so that the model of that name judges it
    too.
    """
    site = call.analysis.site
    folder, slash, name = site.paths.fold(site.paths.slashed(call.name)).rpartition("/")
    is_path = (slash or name.endswith(_SCRIPT_SUFFIXES)) and name not in call.analysis.programs
    if not (is_path and (site.disk is not None or call.state.files)):
        return False
    from guard.programs.scripts import run_script_by_path

    _note_clients_of_daemons(call, _models_named_by(call, [name, *call.args]))
    is_written = call.is_script(call.name)
    model = model_of(call.analysis, name.removesuffix(".bat").removesuffix(".cmd"))
    has_model = model is not None and (folder.rpartition("/")[2] in _PROGRAM_FOLDERS or "script" in model)
    return run_script_by_path(call) and (is_written or not has_model)


def _standard_name(call: ProgramCall, path: str) -> str:
    """Returns the name of the model for a program that is started by its path, or "" if none applies.

    A program outside the system's folders is also marked as opaque.
    """
    folder, slash, name = path.rpartition("/")
    if name.endswith(_WINDOWS_SUFFIXES):
        name = name.rpartition(".")[0]
    if name.startswith(("python", "pip")):
        enter_python_environment(call, path)
    if not slash or path.startswith(_SYSTEM_FOLDERS):
        return name
    # A project's own `./test` is not the standard one, and `.venv/bin/pip` probably is.
    call.mark_opaque()
    is_installed = folder.rpartition("/")[2] in _PROGRAM_FOLDERS or path.endswith(".exe")
    if is_installed or name in call.analysis.programs:
        return name
    return name if (model_of(call.analysis, name) or {}).get("script") else ""


def enter_python_environment(call: ProgramCall, path: str) -> None:
    """Sets `VIRTUAL_ENV` if `path` is a program in a Python installation, since pip then installs there."""
    place, _, folder = path.rpartition("/")[0].rpartition("/")
    if folder.lower() in ("bin", "scripts") and not path.startswith(ANYTHING):
        call.export("VIRTUAL_ENV", call.absolute(place or "."))


def run_opaque(call: ProgramCall, name: str = "", named_models: list[Model | None] | None = None) -> None:
    """Records that a program runs which cannot be seen into.

    If it is asked for a shell's set-up code, as in `direnv hook bash`, its output is marked as that.
    `named_models` has the model that each argument names, if the caller has looked those up already.
    """
    call.mark_opaque(name)
    if named_models is None:
        named_models = _models_named_by(call, call.args)
    _note_clients_of_daemons(call, _models_named_by(call, [name]) + named_models)
    if call.captured and _asks_for_set_up_code(call.args):
        call.stdout = Stream((SET_UP,))


def _models_named_by(call: ProgramCall, words: list[str]) -> list[Model | None]:
    """Returns for each word the model of the program that it names, without its folder, or else None."""
    return [model_of(call.analysis, word.rpartition("/")[2]) for word in words]


def _look_for_a_wrapped_command(call: ProgramCall, named_models: list[Model | None]) -> None:
    """Judges a command in the arguments of an unknown program, if any of them names a known program.

    `named_models` has the model that each argument names without its folder.
    """
    starts = []
    for index, (word, model) in enumerate(zip(call.args, named_models, strict=True)):
        if "/" in word and not word.startswith(_SYSTEM_FOLDERS):
            # Outside the system's folders, a file is not the standard program of its name.
            model = model_of(call.analysis, word)
        if model is not None:
            starts.append(index)
    if starts:
        from guard.programs.wrapped_commands import judge_wrapped_command

        judge_wrapped_command(call, starts)


def _note_clients_of_daemons(call: ProgramCall, models: list[Model | None]) -> None:
    """Notes the trait `DELEGATES` if any of the models is of a program that hands its work to a daemon.

    What cannot be seen into may run a program that one of its words names, as `pnpm nx build` does.
    """
    from guard.traits import DELEGATES

    for model in models:
        if model is not None and DELEGATES in model.get("traits", ()):
            call.analysis.traits.add(DELEGATES)


def _asks_for_set_up_code(args: list[str]) -> bool:
    """Tells whether the arguments ask a program to print code for a shell's start, as `pyenv init` does."""
    words = "init env shellenv hook activate completion completions export".split()
    return any(arg.lstrip("-").rpartition("-")[2] in words or arg in ("--bash", "--zsh") for arg in args[:2])


def _run_unknown(call: ProgramCall) -> None:
    """Records a call whose very program is not known, as in `$TOOL build`, as opaque under its spelling."""
    if call.name.startswith(FETCHED):
        call.report(changes.HIDDEN_CODE, "runs a command that comes from the network", call.name)
    source, start, end = call.origin.span_of(call.name)
    spelling = source.text[start:end]
    call.analysis.opaque.setdefault(spelling[:60] if is_known(spelling) else "*", (source, start, end))
    # In a project's script, `$SUDO` and its like mostly stand before a step that only its CI takes.
    if not call.analysis.in_file:
        _look_for_a_wrapped_command(call, _models_named_by(call, call.args))

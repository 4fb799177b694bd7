"""Follows the wrappers that change the environment or the folder of the command that they run."""

from __future__ import annotations

from guard.analysis import tables
from guard.analysis.call import ProgramCall
from guard.analysis.values import ANYTHING, UNKNOWN
from guard.analysis.variables import UNSET
from guard.programs.declared import run_command
from guard.programs.models import model_of
from guard.programs.options import Arguments


def env(call: ProgramCall, arguments: Arguments) -> None:
    """Follows `env`: it unsets variables and runs its command, or with no command prints the environment."""
    argv = arguments.operands
    clears = arguments.has("-i", "--ignore-environment") or argv[:1] == ["-"]
    for name in tables.flatten(call.state.variables) if clears else arguments.values("-u", "--unset"):
        call.state = call.state.with_variable(name, UNSET)
    if argv and argv[0].startswith(ANYTHING):
        from guard.programs.places import pass_on

        # As in `env $(cat settings) ...`, which may set any variable.
        pass_on(call, f"env {UNKNOWN}")
    split = arguments.value("-S", "--split-string")
    if split is None and not argv and not clears:
        call.stdout = call.environment_text()
    elif split is None:
        run_command(call, argv[1:] if argv[:1] == ["-"] else argv)
    else:
        call.stdout = call.run_shell(f'env {split} "$@"', ["env", *argv])


def login(call: ProgramCall, arguments: Arguments) -> None:
    """Follows the command of `sudo -i`, which starts in the other user's home."""
    _become(call, arguments.value("-u", "--user") or "root", logs_in=True)
    run_command(call, arguments.operands or ["sh"])


def su(call: ProgramCall, arguments: Arguments) -> None:
    """Follows the command or the shell that `su` or `runuser` starts as another user."""
    operands = [operand for operand in arguments.operands if operand != "-"]
    if arguments.has("-u"):
        run_command(call, operands)
        return
    logs_in = arguments.has("-l", "--login") or "-" in arguments.operands
    _become(call, "".join(operands[:1]) or "root", logs_in=logs_in)
    code = arguments.value("-c", "--command", "--session-command")
    call.stdout = call.run(["sh", *operands[1:]]) if code is None else call.run_shell(code, operands[1:])


def flock(call: ProgramCall, arguments: Arguments) -> None:
    """Records the lock file that `flock` may make, and follows its command."""
    lock, *argv = arguments.operands or [""]
    if argv and not call.is_folder(lock):
        call.write(lock)
    if argv[:1] in (["-c"], ["--command"]):
        argv = ["sh", "-c", *argv[1:]]
    run_command(call, argv)


def uv_run(call: ProgramCall, arguments: Arguments) -> None:
    """Follows the command of `uv run`. A module, a script or the input is run by Python."""
    argv = arguments.operands
    if arguments.has("-m", "--module"):
        argv = ["python", "-m", *argv]
    elif argv and (argv[0] == "-" or argv[0].endswith(".py") or arguments.has("-s", "--script")):
        argv = ["python", *argv]
    run_command(call, argv)


def nix(call: ProgramCall, _: Arguments) -> None:
    """Follows the command that comes after `-c` or `--command` in a call of `nix`."""
    for index, arg in enumerate(call.args):
        if arg in ("-c", "--command"):
            run_command(call, call.args[index + 1 :])
            return


def after_dashes(call: ProgramCall, _: Arguments) -> None:
    """Follows the command after `--`, for a wrapper whose own arguments may be any number of words."""
    if "--" in call.args:
        run_command(call, call.args[call.args.index("--") + 1 :])


def line_or_words(call: ProgramCall, arguments: Arguments) -> None:
    """Follows a command that is given either as one quoted line or as its separate words."""
    if len(arguments.operands) == 1:
        call.stdout = call.run_shell(arguments.operands[0])
    else:
        run_command(call, arguments.operands)


def aws_vault(call: ProgramCall, arguments: Arguments) -> None:
    """Follows the command of `aws-vault exec PROFILE`, with `AWS_PROFILE` set to that profile."""
    profile, *argv = arguments.operands or [""]
    # The command gets that profile's keys, so a yes for one account must not hold for another.
    call.export("AWS_PROFILE", profile)
    run_command(call, argv)


def rtk_npm(call: ProgramCall, arguments: Arguments) -> None:
    """Follows `rtk npm`, which takes a word that is no command of npm for the name of a script."""
    words = call.args[call.args.index("npm") + 1 :]
    npm = model_of(call.analysis, "npm") or {}
    is_script = arguments.operands[:1] == words[:1] != [] and words[0] not in npm.get("commands", ())
    call.stdout = call.run(["npm", "run", *words] if is_script else ["npm", *words])


def rtk_prisma(call: ProgramCall, _: Arguments) -> None:
    """Follows `rtk prisma` into Prisma, where rtk's `db-push` is `db push`."""
    words = call.args[call.args.index("prisma") :]
    if words[1:2] == ["db-push"]:
        words[1:2] = ["db", "push"]
    call.stdout = call.run(words)


def _become(call: ProgramCall, user: str, *, logs_in: bool) -> None:
    """Sets `HOME` for another user, and goes there for a login. Only root's home is known."""
    home = "/root" if user == "root" else UNKNOWN
    call.export("HOME", home)
    if logs_in:
        call.enter(home)

"""Applies the keys and roles of a model that are about data which is no file of this machine."""

from __future__ import annotations

from fnmatch import fnmatchcase

from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.analysis.machines import Machine
from guard.analysis.streams import INHERITED_TEXT, Stream
from guard.analysis.values import ANYTHING, UNKNOWN
from guard.programs.declared import ELSEWHERE, QUESTIONS, is_remote, only_shows
from guard.programs.models import Model
from guard.programs.options import Arguments
from guard.programs.places import place_by_model, place_of
from guard.programs.stages import is_trial
from guard.programs.targets import Naming, is_database_file, is_own_loopback, without_login, without_secrets
from guard.stores.session import ClientSession, piped_texts

_SHELLS = ("sh", "bash", "zsh")
_CODE_ROLES = ("statement-words", "remote-shell", "container-command", "container-shell")
_LOSS_OF_KEY = {"destroys": changes.DESTROY, "irreversible": changes.IRREVERSIBLE}


def find_losses(call: ProgramCall, model: Model, arguments: Arguments, parts: list[tuple[str, str]]) -> None:
    """Records what a call destroys or does for good beyond this machine's files, as its model says.

    It also follows the statements that a client sends, and a command that runs on another machine. `parts`
    has the role and the value of operand argument.
    """
    if only_shows(call, model, arguments):
        return
    given: dict[str, list[str]] = {}
    for role, value in parts:
        given.setdefault(role, []).append(value)
    code = {value for role, value in parts if role in _CODE_ROLES}
    naming = Naming(
        call, model, arguments, [operand for operand in arguments.operands if operand not in code]
    )
    servers = naming.values(model.get("server", ""))
    server = "/".join(map(without_secrets, servers))
    targets = naming.values(model.get("target", "operands"))
    call.place = place_by_model(model, naming, arguments, [*servers, *targets])
    is_spared = False
    if "spares" in model and naming.operands:
        targets = _not_spared(model["spares"].split(), naming.operands)
        is_spared = not targets
    if model.get("irreversible") and is_trial(call, model, naming):
        model = model | {"irreversible": ""}
        if "outward" not in model:
            call.reach(changes.SERVICE, server)
    for key, action in _LOSS_OF_KEY.items():
        if model.get(key) and not is_spared:
            _record_losses(call, model, action, model[key], server, targets, naming)
    if "language" in model:
        database = without_secrets(targets[-1]) if targets else ""
        session = ClientSession(call, model["language"], server, database, model.get("advice", ""))
        session.is_outward = model.get("outward") != "" and call.args not in QUESTIONS
        _send(session, given, targets)
    if not given.keys().isdisjoint(ELSEWHERE):
        host = "/".join([*filter(None, [server]), *map(without_secrets, given.get("host") or targets[:1])])
        is_login = "remote-shell" in given or "remote-shell..." in model.get("operands", ())
        run_elsewhere(call, host or UNKNOWN, given, is_login=is_login, arguments=arguments)


def _not_spared(spared: list[str], operands: list[str]) -> list[str]:
    """Returns the resources whose kind matches no pattern in `spared`, each as `KIND/NAME`.

    The operands give them in that form, or as `KIND,KIND NAME NAME`, as kubectl's do.
    """
    if "/" not in operands[0]:
        kinds, *names = operands
        operands = [f"{kind}/{name}".rstrip("/") for kind in kinds.split(",") for name in names or [""]]
    return [
        operand
        for operand in operands
        if not any(fnmatchcase(operand.partition("/")[0].lower(), kind) for kind in spared)
    ]


def _record_losses(
    call: ProgramCall, model: Model, action: str, reason: str, server: str, targets: list[str], naming: Naming
) -> None:
    """Records one loss for each target of a call, or one for its project if it names no target.

    Targets that are files of the project are left out, and so is loopback if the model spares it.
    """
    machine = call.analysis.machine
    names_targets = bool(targets)
    if model.get("spares_loopback"):
        targets = [target for target in targets if not is_own_loopback(call, target)]
    if model.get("remote"):
        # Its other operands are files, and have their own roles.
        targets = [target for target in targets if is_remote(target) or target.startswith(ANYTHING)]
    targets = [target for target in targets if not is_database_file(target)]
    if names_targets and not targets:
        return
    connection = call.connection if action == changes.DESTROY else None
    if connection is not None and connection.changes_only_files(is_loss=True):
        return
    # Options narrow one thing down, as an account and a table do. Each operand is a thing of its own.
    by_options = {value for _, value in naming.options}
    path = [_as_name(target) for target in targets if target in by_options]
    names = [_as_name(target) for target in targets if target not in by_options]
    if not targets:
        # The program finds its target in the project's files.
        folder = "" if machine else f" in {call.analysis.site.paths.show(call.cwd)}"
        names = [call.name.split()[0] + folder]
    for name in names or [""]:
        target = "/".join(filter(None, (server, *path, name)))
        advice, is_bounded = model.get("advice", ""), model.get("bounded", False)
        loss = call.destroy(reason, target, advice, bounded=is_bounded, action=action)
        if connection is not None:
            connection.note_write()
            connection.losses.append(loss)
            connection.drops_database |= model.get("drops_database", False)
        if "outward" not in model:
            call.reach(changes.SERVICE, without_login(target) if targets else server)


def _as_name(target: str) -> str:
    """Returns a target as messages show it: without secrets, or as unknown if it comes through a pipe."""
    is_piped = target in ("-", "/dev/stdin") or target.startswith("/dev/fd/")
    return UNKNOWN if is_piped else without_secrets(target)


def _send(session: ClientSession, given: dict[str, list[str]], targets: list[str]) -> None:
    """Hands a client's statements to the session that judges them: from options, files, words or its input.

    `given` has the arguments of each role.
    """
    words = given.get("statement-words", [])
    for text in given.get("statements", ()):
        if text.startswith("file://"):
            # The AWS CLI reads any option's value from such a file.
            session.run_file(text.removeprefix("file://"))
        else:
            session.run(text)
    # mongosh's first operand is a script, or else the database's address.
    files = [path for path in given.get("statement-file", ()) if path not in targets or path.endswith(".js")]
    for path in given.get("statement-file", ()):
        session.run_file(path, may_be_address=path not in files)
    if words:
        session.run_words(words)
    if not (files or words or "statements" in given):
        session.run_file("-")


def run_elsewhere(
    call: ProgramCall,
    host: str,
    given: dict[str, list[str]],
    *,
    is_login: bool,
    arguments: Arguments | None = None,
) -> None:
    """Follows a command on another machine or in a container, and records that `host` is changed if it is.

    `given` has the arguments of each role, and so the command. `is_login` means a server whose shell runs it,
    as with ssh.
    """
    words = given.get("remote-shell") or given.get("container-command") or given.get("container-shell") or []
    stdin = call.stdin
    reads_a_script = not words or any(word in _SHELLS for word in " ".join(words).split()[:2])
    if reads_a_script and stdin.texts[:1] and stdin.texts[0].startswith(ANYTHING):
        stdin = Stream(tuple(piped_texts(call.analysis)) or INHERITED_TEXT.texts)
    place = place_of(call) if call.place is None else call.place
    machine = Machine(call.analysis, host, is_server=is_login, place=place)
    if arguments is not None and "container-command" in given and "host" in given:
        from guard.databases.containers import enter

        enter(machine, call, arguments, given["host"][0])
    there = ProgramCall(call.analysis, call.origin, machine.first_state(), call.name, stdin=stdin)
    with machine:
        # One quoted operand is a whole command line.
        is_line = "container-shell" in given and " " in words[0]
        if is_login or is_line:
            there.run_shell(" ".join(words) or "sh")
        else:
            there.run(words)
    # With no command, a login reads a terminal or an input of which nothing is known.
    is_fed = bool(words) or stdin.texts != INHERITED_TEXT.texts
    if machine.is_changed and is_fed:
        call.reach(changes.SERVICE, without_login(host))

"""Plays a call out as its declarative model says."""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.values import ANYTHING, NAME, as_glob, has_glob
from guard.lookup import function_in
from guard.programs.options import Arguments, parse_arguments
from guard.programs.roles import ROLES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import Call
    from guard.programs.models import Model

_TRANSFERS = frozenset(("copy", "move", "link", "symlink", "destination"))
_RUNS_THE_REST = ("command...", "shell-words...")
_REPORTED = (("system", changes.SYSTEM), ("history", changes.HISTORY), ("protected", changes.SETTINGS))


def follow_model(call: Call, model: Model) -> None:
    if call.args == ["--version"] or call.args == ["--help"]:
        return
    chosen, arguments = _choose(call, model)
    if chosen is None:
        from guard.programs.dispatch import run_opaque

        run_opaque(call)
        return
    if chosen.get("inert") or (
        not arguments.operands and arguments.has("--help") and "handler" not in chosen
    ):
        if chosen.get("opaque"):
            call.mark_opaque()
        return
    call.elevated = call.elevated or chosen.get("elevates", False)
    roles = chosen["roles"]
    parts = [(roles[name], value) for name, value in arguments.options if name in roles and value is not None]
    for role, value in parts:
        if role == "chdir":
            call.enter(value)
    if not chosen["only_reads"]:
        _act(call, chosen, arguments, parts)
    if "prints" in chosen and call.captured:
        from guard.programs.printing import printed

        call.stdout = printed(call, chosen["prints"], _read_operands(chosen, arguments))
    if "handler" in chosen:
        function_in("guard.programs", chosen["handler"])(call, arguments)


def _choose(call: Call, model: Model) -> tuple[Model | None, Arguments]:
    """The subcommand's model, with the overlays that its options select, and the parsed arguments."""
    args = call.args
    outer: list[tuple[str, str | None]] = []
    while "commands" in model:
        arguments = parse_arguments(args, model["kinds"], model.get("syntax", "gnu"), 0)
        if not arguments.operands:
            break
        commands, word = model["commands"], arguments.operands[0]
        key = next((key for key in (word, word[:1] + "?", "?", "*") if key in commands), None)
        call.name += f" {word}" if key == word or (key is None and word.replace("-", "").isalpha()) else ""
        if key is None:
            return None, arguments
        outer += arguments.options
        args = arguments.operands[key != "*" :]
        model = commands[key]
    arguments = parse_arguments(args, model["kinds"], model.get("syntax", "gnu"), _stop_after(model))
    arguments.options[:0] = outer
    if model["when"]:
        present = {name for name, _ in arguments.options} | ({"sudo"} if call.elevated else set())
        present.update(f"{name}={value}" for name, value in arguments.options if value is not None)
        for names, overlay in model["when"]:
            if not present.isdisjoint(names) or (names[0][0] == "$" and call.environment(names[0][1:])):
                model = model | overlay | {"roles": model["roles"] | overlay["roles"]}
    return model, arguments


def _stop_after(model: Model) -> int | None:
    roles = model.get("operands", ())
    if model.get("options_first"):
        return 0
    return len(roles) - 1 if roles and roles[-1] in _RUNS_THE_REST else None


def _act(call: Call, model: Model, arguments: Arguments, parts: list[tuple[str, str]]) -> None:
    if model.get("opaque") or _may_hide_an_option(model, arguments):
        from guard.programs.dispatch import run_opaque

        run_opaque(call)
    if model.get("detaches"):
        call.analysis.detaches = True
    for key, action in _REPORTED:
        if model.get(key):
            call.report(action, model[key])
    operands = arguments.operands or ([model["default"]] if model.get("default") else [])
    parts = parts + _assign(model.get("operands", []), operands)
    for item in model.get("changes", ()):
        role, _, path = item.partition(":")
        parts.append((role, call.home() + as_glob(path[1:]) if path.startswith("~") else as_glob(path)))
    for name, role in model.get("environment", {}).items():
        settings = [operand.partition("=")[2] for operand in operands if operand.startswith(f"{name}=")]
        parts += [(role, value) for value in settings or call.environment(name)]
    for roles, value in parts:
        for role in roles.split("+"):
            play = ROLES[role]
            if play is not None and not (model.get("remote") and is_remote(value)):
                play(call, value)
    if any(role in _TRANSFERS for role, _ in parts):
        from guard.programs.transfers import transfer_declared

        transfer_declared(call, model, parts)
    run_command(call, [value for role, value in parts if role == "command"])
    words = [value for role, value in parts if role == "shell-words"]
    if words:
        call.stdout = call.run_shell(" ".join(words))


def run_command(call: Call, argv: list[str]) -> None:
    """Runs a wrapper's command, which may start with `NAME=value` pairs."""
    for index, arg in enumerate(argv):
        name, equals, value = arg.partition("=")
        if not equals or not name.replace(NAME, "x").isidentifier():
            call.stdout = call.run(argv[index:])
            return
        call.export(name, value)


def is_remote(path: str) -> bool:
    """Whether a path is `host:path` or a URL. One letter before the colon is a drive."""
    host, colon, _ = path.partition(":")
    return bool(colon and host) and "/" not in host and (len(host) > 1 or host in ANYTHING)


def _assign(roles: list[str], operands: list[str]) -> list[tuple[str, str]]:
    """Pairs operands with roles. The role that repeats gets what those before and after it leave."""
    repeated = next((index for index, role in enumerate(roles) if role.endswith("...")), None)
    if repeated is not None:
        before, after = roles[:repeated], roles[repeated + 1 :]
        roles = before + [roles[repeated][:-3]] * (len(operands) - len(before) - len(after)) + after
    elif 0 < len(operands) < len(roles) and has_glob(operands[-1]):
        # Its further matches take the roles that are left: `uniq *.txt` writes to the second.
        operands = operands + operands[-1:] * len(roles)
    return list(zip(roles, operands, strict=False))


def _read_operands(model: Model, arguments: Arguments) -> list[str]:
    roles = model.get("operands") or ["read..."]
    return [value for role, value in _assign(roles, arguments.operands) if role == "read"]


def _may_hide_an_option(model: Model, arguments: Arguments) -> bool:
    """Whether an operand that is not known could be an option that makes this program write."""
    operands = arguments.operands[: arguments.separator]
    if "handler" in model or not any(operand.startswith(ANYTHING) for operand in operands):
        return False
    only_reads_operands = all(role.startswith(("read", "text")) for role in model.get("operands", ()))
    return only_reads_operands and bool(model["when"] or model["roles"])

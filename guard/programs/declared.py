"""Records what a call does, as its program's declarative model says.

A *part* is a pair of a role and the argument that has it, such as `("write", "out.txt")`.
"""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.paths import parent_folders
from guard.analysis.values import ANYTHING, LISTED, NAME, as_glob, has_glob, has_secret, shown
from guard.lookup import function_in
from guard.programs.options import FLAG, MORE_OPTIONS, Arguments, parse_arguments
from guard.programs.roles import ROLES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall
    from guard.programs.models import Model

_TRANSFERS = frozenset(("copy", "move", "link", "symlink", "destination"))
_RUNS_THE_REST = (
    "command...",
    "shell-words...",
    "remote-shell...",
    "container-command...",
    "container-shell...",
    "statement-words...",
)
ELSEWHERE = ("host", "remote-shell", "container-command", "container-shell")
_REPORTED = (("system", changes.SYSTEM), ("history", changes.HISTORY), ("protected", changes.SETTINGS))
# Most models have none of these keys.
_BEYOND_FILES = frozenset("supplies detaches system history protected sends envelope outward".split())
_KEPT_IF_UNLISTED = ("kinds", "roles", "variables", "syntax", "remote", "traits", "carries")
# A subcommand that acts outward keeps these keys, whatever word follows it.
_OF_A_VERB = ("outward", "server", "target", "subject", "when")
_MAX_GROUPS = 8
_OFF = frozenset(("false", "f", "0", "no", "off", "none"))
# Every model accepts these options. A count, as in `git log -5`, reads as a cluster of digits.
_ALWAYS_KNOWN = frozenset("--help --version -0 -1 -2 -3 -4 -5 -6 -7 -8 -9".split())
# Alone, each asks for the version or for help, or is refused.
QUESTIONS = (["-v"], ["-V"], ["-h"], ["-version"], ["-help"])
# A program that does not have one of these refuses it.
_ONLY_SHOWING = frozenset(
    "--help -help --dry-run -dry-run --dryrun --what-if --pretend --preview-only".split()
)


def follow_model(call: ProgramCall, model: Model) -> None:
    """Records all that a call changes, runs and prints, according to its program's model.

    The subcommand and the options first choose which keys of the model apply.
    """
    if call.args in (["--version"], ["--help"]):
        if model.get("always_opaque"):
            call.mark_opaque()
        return
    chosen, arguments = _choose_model(call, model)
    call.traits = chosen.get("traits", changes.NO_TRAITS)
    if chosen.get("strict") and not chosen.get("opaque") and call.args not in QUESTIONS:
        doubt_unknown_options(call, arguments, chosen["kinds"])
    roles = chosen["roles"]
    parts = [(roles[name], value) for name, value in arguments.options if name in roles and value is not None]
    if chosen.get("inert") or (
        not arguments.operands and arguments.has("--help") and "handler" not in chosen
    ):
        if chosen.get("opaque"):
            call.mark_opaque()
        _apply_roles(call, chosen, [part for part in parts if part[0] == "log"])
        return
    if "unlisted" in chosen and all(role == "chdir" for role, _ in parts):
        parts = []
    call.elevated = call.elevated or chosen.get("elevates", False)
    for role, value in parts:
        if role == "chdir":
            call.enter(value)
    if not chosen["only_reads"]:
        _record_effects(call, chosen, arguments, parts)
    if "unlisted" in chosen and model.get("connects") and model.get("script"):
        function_in("guard.databases", "own_code.note_task")(call, model)
    if "prints" in chosen and call.captured:
        from guard.programs.printing import printed

        call.stdout = printed(call, chosen["prints"], _read_operands(chosen, arguments))
    if chosen.get("carries") and (call.captured or "into" in chosen["carries"]):
        function_in("guard.programs", "sending.note_carrying")(call, chosen, arguments)
    if "handler" in chosen:
        function_in("guard.programs", chosen["handler"])(call, arguments)
    if not call.captured:
        return
    if "carries" not in chosen and "sends" not in chosen:
        _pass_secrets_on(call, chosen, arguments)
    if LISTED in "".join(call.stdin.texts + call.stdout.texts):
        function_in("guard.programs", "listing_filters.follow_listing")(call, arguments)


def _pass_secrets_on(call: ProgramCall, model: Model, arguments: Arguments) -> None:
    """Marks the call's output as secret if it may hold a secret file that the program reads.

    Only a plain filter is taken to print the files among its operands. Any program may print its input.
    """
    does_more = model.get("opaque") or "handler" in model or call.name.startswith("git ")
    is_filter = "cuts" in model or not does_more
    files = _read_operands(model, arguments) if is_filter else []
    if call.may_read_secrets(files):
        from guard.programs.filters import OTHER_WORK, pass_secrets_on

        pass_secrets_on(call, files, model.get("cuts") if is_filter else OTHER_WORK)


def doubt_unknown_options(call: ProgramCall, arguments: Arguments, kinds: dict[str, str]) -> None:
    """Notes the first option of the call that `kinds` does not list, since its effect is not known."""
    for name, _ in arguments.options:
        if name not in kinds and name not in _ALWAYS_KNOWN:
            doubt(call, name)
            return


def doubt(call: ProgramCall, option: str) -> None:
    """Notes an option that the program's model does not know, so the prediction may be incomplete."""
    call.analysis.doubts.setdefault(shown(f"{call.name} {option}"), call.origin.span_of(""))


def only_shows(call: ProgramCall, model: Model, arguments: Arguments) -> bool:
    """Tells whether the call asks for help or for a dry run, and so changes nothing."""
    if arguments.operands == ["help"] or (
        "-h" in call.args and arguments.has("-h") and "-h" not in model["kinds"]
    ):
        return True
    if model.get("ignores_dry_run"):
        return arguments.has("--help")
    return any(name in _ONLY_SHOWING and value not in ("none", "false") for name, value in arguments.options)


def _choose_model(call: ProgramCall, model: Model) -> tuple[Model, Arguments]:
    """Returns the model of the call's subcommand, with the overlays that apply, and the parsed arguments.

    The subcommand's words are added to `call.name` on the way.
    """
    program = model
    args = call.args
    outer_options: list[tuple[str, str | None]] = []
    words: list[str] = []
    is_in_group = False
    while "commands" in model:
        arguments = parse_arguments(args, model["kinds"], model.get("syntax", "gnu"), 0)
        if not arguments.operands:
            break
        word = arguments.operands[0]
        key = _command_for(model, word)
        if (
            key
            and ("any_depth" in model or "verb_last" in model)
            and _is_only_a_group(model, key, arguments, is_in_group=is_in_group)
        ):
            key = None
        call.name += _in_name(model, key, arguments)
        outer_options += arguments.options
        words.append(word)
        # The default subcommand, `*`, takes the word as its first operand.
        args = arguments.operands[:] if key == "*" else arguments.operands[1:]
        goes_on = bool(args) and not (model.get("verb_last") and args[0].startswith("-"))
        is_in_group = key is None
        if key is None and goes_on and model.get("any_depth"):
            call.analysis.spend(len(args) // 64)
        elif key is not None:
            model = model["commands"][key]
        elif model.get("any_depth") and model.get("outward") and model is not program:
            # The word was the operand of a verb, as in `deploy site`.
            model = _unlisted(model) | {name: model[name] for name in _OF_A_VERB if name in model}
        else:
            model = _unlisted(model)
    arguments = parse_arguments(args, model["kinds"], model.get("syntax", "gnu"), _stop_after(model))
    arguments.groups = words[:-1]
    arguments.options[:0] = outer_options
    _settle_options(call, model, arguments)
    if model["when"] and (arguments.options or call.elevated or "computed_conditions" in model):
        model = _overlaid(model, model["when"], _true_conditions(call, model, arguments))
    return model, arguments


def _settle_options(call: ProgramCall, model: Model, arguments: Arguments) -> None:
    """Adds the options that environment variables stand for, and removes flags that are switched off."""
    for layer in call.state.variables if model["variables"] else ():
        if not layer.keys().isdisjoint(model["variables"].keys()):
            arguments.options[:0] = _from_variables(call, model, arguments)
            break
    for name, value in arguments.options:
        kind = model["kinds"].get(name)
        if (kind == FLAG and value is not None) or (kind is None and name.startswith("--no-")):
            arguments.options = _without_switched_off(model, arguments.options)
            break


def _true_conditions(call: ProgramCall, model: Model, arguments: Arguments) -> set[str]:
    """Returns all that a model's `when` can ask for and that is true of the call, such as `--mode=hard`."""
    conditions = {name for name, _ in arguments.options}
    conditions.update(f"{name}={value}" for name, value in arguments.options if value is not None)
    if call.elevated:
        conditions.add("sudo")
    if "computed_conditions" in model:
        from guard.programs.conditions import conditions_that_hold

        conditions |= conditions_that_hold(call, model["computed_conditions"], arguments)
    return conditions


def _is_only_a_group(model: Model, key: str, arguments: Arguments, *, is_in_group: bool) -> bool:
    """Tells whether a word that is spelled like a subcommand only names a group of them here.

    An example is `search` in `az search service delete`.
    """
    command = model["commands"][key]
    if command.get("leading"):
        return is_in_group
    if not model.get("verb_last") or key == "*":
        return False
    for word in arguments.operands[1:_MAX_GROUPS]:
        if word.startswith("-"):
            break
        if _command_for(model, word) is not None:
            return True
    return False


def _command_for(model: Model, word: str) -> str | None:
    """Returns the key of the model's subcommand that a word selects, or None if there is none.

    The word itself comes first, then an abbreviation, then a pattern, and last the wildcard keys.
    """
    commands = model["commands"]
    if word in commands:
        return word
    if word and model.get("abbreviated"):
        fitting = [name for name in commands if name.startswith(word)]
        if fitting and all(commands[name] == commands[fitting[0]] for name in fitting):
            return str(fitting[0])
    for pattern in model.get("patterns", ()):
        from fnmatch import fnmatchcase

        if fnmatchcase(word, pattern):
            return str(pattern)
    return next((key for key in (word[:1] + "?", "?", "*") if key in commands), None)


def _in_name(model: Model, key: str | None, arguments: Arguments) -> str:
    """Returns the text that a subcommand adds to the program's name in messages, which may be empty."""
    word = arguments.operands[0]
    if key in (word, *model.get("patterns", ())):
        return f" {shown(word)}"
    if key is not None and key[-1] not in "?*":
        return f" {key}"
    # After an option that is not listed, it may be that option's value, and so a password.
    is_value = bool(arguments.options) and arguments.options[-1][0] not in model["kinds"]
    is_name = word.replace("-", "").isalnum() and word[0].isalpha()
    return f" {word}" if key is None and is_name and not is_value else ""


def _unlisted(parent: Model) -> Model:
    """Returns a model for a subcommand that has none. It is opaque, and its parent's options still count."""
    kept = {key: parent[key] for key in _KEPT_IF_UNLISTED if key in parent}
    return kept | {"when": (), "opaque": True, "only_reads": False, "unlisted": True}


def _from_variables(call: ProgramCall, model: Model, given: Arguments) -> list[tuple[str, str | None]]:
    """Returns the options that environment variables stand for, without those that are `given` already."""
    variables = model["variables"]
    options: list[tuple[str, str | None]] = []
    for name in sorted({name for layer in call.state.variables for name in layer.keys() & variables.keys()}):
        for value in filter(None, call.environment(name)):
            if variables[name] == MORE_OPTIONS:
                options += parse_arguments(value.split(), model["kinds"], model.get("syntax", "gnu")).options
            else:
                options.append((variables[name], value))
    return [option for option in options if not given.has(option[0])]


def _without_switched_off(
    model: Model, options: list[tuple[str, str | None]]
) -> list[tuple[str, str | None]]:
    """Returns the options without the flags that a later `--flag=false` or `--no-flag` takes back.

    A short option that stands just before the long one in a condition of `when` is taken back with it.
    """
    kinds = model["kinds"]
    last_off: dict[str, int] = {}
    for index, (name, value) in enumerate(options):
        positive = "--" + name.removeprefix("--no-")
        if name.startswith("--no-") and name not in kinds and positive in kinds:
            last_off[name] = last_off[positive] = index
        elif value is not None and kinds.get(name) == FLAG and value.lower() in _OFF:
            last_off[name] = index
    for names, _ in model["when"]:
        for letter, name in zip(names, names[1:], strict=False):  # noqa: RUF007 (one import less)
            if len(letter) == 2 and len(name) > 2 and name in last_off:
                last_off[letter] = last_off[name]
    return [option for index, option in enumerate(options) if index > last_off.get(option[0], -1)]


def _overlaid(model: Model, overlays: list[tuple[list[str], Model]], present: set[str]) -> Model:
    """Returns the model with the keys of each overlay, nested ones too, that has a condition in `present`."""
    for names, overlay in overlays:
        if not present.isdisjoint(names):
            model = model | overlay | {"roles": model["roles"] | overlay["roles"], "when": model["when"]}
            if overlay["when"]:
                model = _overlaid(model, overlay["when"], present)
    return model


def _stop_after(model: Model) -> int | None:
    """Returns how many operands may have options after them, or None if there is no limit.

    Options end early where the remaining words are a command of their own.
    """
    roles = model.get("operands", ())
    if model.get("options_first"):
        return 0
    return len(roles) - 1 if roles and roles[-1] in _RUNS_THE_REST else None


def _record_effects(
    call: ProgramCall, model: Model, arguments: Arguments, parts: list[tuple[str, str]]
) -> None:
    """Records the effects of a call that may do more than read, and follows any command that it wraps.

    `parts` has the role and the value of each option that has a role.
    """
    call.analysis.traits |= call.traits
    if model.get("connects") and (model.get("outward") or model.get("destroys") or "language" in model):
        call.connection = function_in("guard.databases", "connections.connect")(call, model, arguments)
    if model.get("opaque") or _may_hide_an_option(model, arguments):
        from guard.programs.dispatch import run_opaque

        run_opaque(call)
    if not _BEYOND_FILES.isdisjoint(model):
        _act_beyond_files(call, model, arguments)
    parts = _all_parts(call, model, arguments, parts)
    if (
        model.get("destroys")
        or model.get("irreversible")
        or "language" in model
        or (parts and any(role in ELSEWHERE for role, _ in parts))
    ):
        from guard.programs.losses import find_losses

        find_losses(call, model, arguments, parts)
    if not parts:
        return
    _apply_roles(call, model, parts)
    if any(role in _TRANSFERS for role, _ in parts):
        from guard.programs.transfers import transfer_declared

        transfer_declared(call, model, parts)
    run_command(call, [value for role, value in parts if role == "command"])
    words = [value for role, value in parts if role == "shell-words"]
    if words:
        call.stdout = call.run_shell(" ".join(words))


def _all_parts(
    call: ProgramCall, model: Model, arguments: Arguments, parts: list[tuple[str, str]]
) -> list[tuple[str, str]]:
    """Returns the pairs of role and value in `parts`, which are the options', followed by all others.

    Those come from the operands, from the model's fixed paths and from environment variables.
    """
    operands = arguments.operands
    if not operands and model.get("default"):
        operands = [_in_project(model["default"], parts)]
    if operands and model.get("operands"):
        parts = parts + _assign_roles(model["operands"], operands)
    for item in model.get("changes", ()):
        role, _, path = item.partition(":")
        path = as_glob(path)
        parts.append((role, call.home() + path[1:] if path.startswith("~") else _in_project(path, parts)))
    for name, role in model.get("environment", {}).items():
        settings = [operand.partition("=")[2] for operand in operands if operand.startswith(f"{name}=")]
        parts += [(role, value) for value in settings or call.environment(name)]
    return parts


def _act_beyond_files(call: ProgramCall, model: Model, arguments: Arguments) -> None:
    """Records what a model declares besides changes to files, such as sending, publishing and detaching."""
    if "supplies" in model:
        function_in("guard.programs", "places.pass_choice_on")(call, model, arguments)
    if model.get("detaches"):
        call.analysis.detaches = True
    for key, action in _REPORTED:
        if model.get(key):
            call.report(action, model[key])
    if model.get("sends"):
        function_in("guard.programs", "sending.note_sending")(call, model, arguments)
    if model.get("envelope") and has_secret(call.args):
        function_in("guard.programs", "sending.note_envelope")(call, model, arguments)
    if model.get("outward"):
        from guard.programs.outward import note_outward

        note_outward(call, model, arguments)
        if model.get("publishes"):
            from guard.programs.releases.publishing import find_uploads

            find_uploads(call, model, arguments)
    elif model.get("system") and not only_shows(call, model, arguments):
        call.reach(changes.SYSTEM)


def _in_project(path: str, parts: list[tuple[str, str]]) -> str:
    """Returns a model's fixed path, put under the project folder that an option names, if one does."""
    for role, value in reversed(parts):
        if role in ("project", "manifest") and value and not path.startswith("/"):
            return f"{value if role == 'project' else parent_folders(value)[0]}/{path}"
    return path


def _apply_roles(call: ProgramCall, model: Model, parts: list[tuple[str, str]]) -> None:
    """Records the effect of each pair of a role and an argument, where the role needs no other argument.

    A folder for downloads applies to the downloads alone, so those come last.
    """
    folders = [value for role, value in parts if role == "downloads"]
    if folders:
        _apply_roles(call, model, [part for part in parts if part[0] not in ("downloads", "download", "url")])
        call.enter(folders[-1])
        parts = [part for part in parts if part[0] in ("download", "url")]
    for roles, value in parts:
        if model.get("remote") and is_remote(value):
            continue
        for role in roles.split("+"):
            if "=" in role:
                from guard.programs.fields import field_values

                key, _, inner = role.rpartition("=")
                _apply_roles(call, model, [(inner, item) for item in field_values(value, key)])
            elif play := ROLES[role]:
                play(call, value)


def run_command(call: ProgramCall, argv: list[str]) -> None:
    """Runs a wrapper's command, which may start with `NAME=value` pairs."""
    for index, arg in enumerate(argv):
        name, equals, value = arg.partition("=")
        if not equals or not name.replace(NAME, "x").isidentifier():
            call.stdout = call.run(argv[index:])
            return
        call.export(name, value)


def is_remote(path: str) -> bool:
    """Tells whether a path is `host:path` or a URL. One letter before the colon is a drive."""
    # rclone's `:s3:bucket` names a backend.
    host, colon, _ = path.removeprefix(":").partition(":")
    return bool(colon and host) and "/" not in host and (len(host) > 1 or host in ANYTHING)


def _assign_roles(roles: list[str], operands: list[str]) -> list[tuple[str, str]]:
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
    """Returns the operands that the model takes for files to read. By default, that is all of them."""
    roles = model.get("operands") or ["read..."]
    return [value for role, value in _assign_roles(roles, arguments.operands) if role == "read"]


def _may_hide_an_option(model: Model, arguments: Arguments) -> bool:
    """Tells whether an operand that is not known could be an option that makes this program write."""
    operands = arguments.operands[: arguments.separator]
    # The marks for unknown text are not ASCII, so this is a quick way out.
    if "handler" in model or "".join(operands).isascii():
        return False
    if not any(operand.startswith(ANYTHING) for operand in operands):
        return False
    only_reads_operands = all(role.startswith(("read", "text")) for role in model.get("operands", ()))
    return only_reads_operands and bool(model["when"] or model["roles"])

"""Prints the library's and the command lines' part of the surface. The Python under test runs it."""

import inspect
import json
from importlib import import_module

import click

from grammar import Node
from guard.cli.main import guard_check
from guard.settings import SettingsError, policy_from
from tracker.cli.main import ringfence

VERDICTS = ["allow", "warn", "ask", "block", "off"]
RULES = """external-write unresolved-write hidden-code system-write git-history protected-path unsaved-change
unparsed external-repo payload-path opaque data-loss""".split()
SETTINGS = {
    **dict.fromkeys(["todo", "readme", "autoCommit", "guard"], (True, False)),
    "externalWrite": VERDICTS[1:],
    "opaque": VERDICTS,
    "parser": ["lark", "bashlex", "both"],
    "undoable": ["ask", "allow"],
    "keep": [["data/*.sqlite"]],
    "skip": [["*.iso", "!boot.iso"]],
    "allowWrite": [["~/data"]],
    "features": [[name] for name in ("checkpoints", "restate", "parks", "jobs", "roadmap")],
    "rules": [{rule: "ask"} for rule in RULES] + [{"git-history": verdict} for verdict in VERDICTS],
    "programs": [
        {"mine": {"options": {"-o --output": "write"}}},
        {"deploy": {"commands": {"push": {"system": "deploys"}}}},
    ],
}


def library():
    for name in ("grammar", "guard", "guard.settings", "ringfence"):
        module = import_module(name)
        for member in module.__all__:
            yield from described(f"{name}.{member}", getattr(module, member))
    for name in ("grammar.bash.nodes", "grammar.powershell.nodes"):
        for member, thing in vars(import_module(name)).items():
            if inspect.isclass(thing) and issubclass(thing, Node):
                yield from described(f"{name}.{member}", thing)


def described(name, thing):
    if not inspect.isclass(thing):
        yield name, parameters(thing)
        return
    bases = [base for base in thing.__mro__[1:-1] if not base.__name__.startswith("_")]
    facts = [f"is:{base.__name__}" for base in bases] + parameters(thing.__init__, skip=1)
    # What every node, or every error, has is not repeated.
    common = next((base for base in (Node, Exception) if base in bases), object)
    specimen = thing("message") if common is Exception else thing
    members = [member for member in dir(specimen) if not (member.startswith("_") or hasattr(common, member))]
    yield name, facts + [f".{member}" for member in members]
    for member in members:
        if inspect.isfunction(method := getattr(thing, member, None)):
            yield f"{name}.{member}", parameters(method, skip=1)


def parameters(function, skip=0):
    if not inspect.isfunction(function):
        return []
    facts = []
    for place, each in enumerate(list(inspect.signature(function).parameters.values())[skip:], 1):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            continue
        facts += [f"{place}:{each.name}"] * (each.kind != each.KEYWORD_ONLY)
        facts += [f"{each.name}="] * (each.kind != each.POSITIONAL_ONLY)
        facts += [f"needs:{each.name}"] * (each.default is each.empty)
    return facts


def commands(name, command, parent=None):
    context, facts, place = click.Context(command, parent, **command.context_settings), [], 0
    for each in command.get_params(context):
        if isinstance(each, click.Argument):
            place += 1
            spellings = [f"argument{place}"]
        else:
            spellings = [option + "=" * (not each.is_flag) for option in each.opts + each.secondary_opts]
        facts += spellings + [f"{spellings[0]}..."] * (each.multiple or each.nargs == -1)
        facts += [f"{spellings[0].rstrip('=')}={choice}" for choice in getattr(each.type, "choices", ())]
        facts += [f"needs:{spellings[0]}"] * each.required
    if isinstance(command, click.Group):
        facts += ["needs:command"] * (not command.invoke_without_command)
        for member in command.list_commands(context):
            yield from commands(f"{name} {member}", command.get_command(context, member), context)
    yield name, facts


def settings():
    def is_taken(key, value):
        try:
            return bool(policy_from({key: value}))
        except SettingsError:
            return False

    for key, values in SETTINGS.items():
        yield f"setting {key}", [json.dumps(each).replace(" ", "") for each in values if is_taken(key, each)]


if __name__ == "__main__":
    parts = library(), commands("guard-check", guard_check), commands("ringfence", ringfence), settings()
    print(json.dumps({name: facts for part in parts for name, facts in part}))

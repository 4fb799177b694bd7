"""Finds what else in a command chooses where a loss happens, so that a yes for one place holds for no other.

That is a variable, a file of variables, a wrapper that supplies them, or an option.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import pairwise

from guard.analysis import tables
from guard.analysis.call import ProgramCall
from guard.analysis.paths import base_name
from guard.analysis.values import UNKNOWN
from guard.programs.models import Model
from guard.programs.options import FLAG, Arguments
from guard.programs.targets import Naming, without_secrets

# Of addresses, only those of databases and APIs count: a webhook's path is a secret.
_PLACE_NAME = (
    r"(?:\w+_)?(?:ENV|ENVIRONMENT|STAGE|PROFILE|WORKSPACE|STACK|PROJECT|PROJECT_(?:ID|NAME|REF)|APP|SITE_ID"
    r"|REGION|CONTEXT|NAMESPACE|ACCOUNT_ID|ORG_ID|SUBSCRIPTION_ID|HOST|ADDR|ENDPOINT|ENDPOINT_URL|DATABASE"
    r"|SETTINGS_MODULE|ENV_FILE|CONFIG_(?:FILE|NAME|PATH))"
    r"|(?:\w+_)?(?:DATABASE|DB|DIRECT|DATASOURCE|POSTGRES\w*|MYSQL|MONGO\w*|REDIS)_(?:UR[LI]|DSN|NAME|PORT)\w*"
    r"|PG(?:HOST|HOSTADDR|PORT|DATABASE|SERVICE)|KUBECONFIG|COMPOSE_FILE|DOPPLER_CONFIG|TG_WORKING_DIR"
)
_NO_PLACES = ("VIRTUAL_ENV", "BASH_ENV", "CONDA_DEFAULT_ENV")
# Each of these chooses an account or an environment, and cannot be shown.
_KEYS_TO_A_PLACE = ("AWS_ACCESS_KEY_ID", "DOPPLER_TOKEN", "RAILWAY_TOKEN", "CONVEX_DEPLOY_KEY")
_PLACE_OPTIONS = (
    "--env --environment --stage --profile --project --project-ref --project-id --account --scope "
    "--subscription --region --context --kubeconfig --namespace --config --settings --host --port --url"
)
# A wrapper's choice travels with the environment, under a name that no variable can have.
_WRAPPERS = "chosen by wrappers"
# So does a line for each of them, with its folder, its name and its options, parted by tabs.
LOADERS = "loaded by wrappers"


def pass_choice_on(call: ProgramCall, model: Model, arguments: Arguments) -> None:
    """Notes which set of variables a wrapper such as `doppler run` supplies, for the command that it runs."""
    sources = model["supplies"].split()
    words = [call.name.split()[0], *_chosen_by_options(arguments.options, sources, ())]
    if "first" in sources:
        words += map(without_secrets, arguments.operands[:1])
    elif "operands" in sources:
        words += map(without_secrets, arguments.operands[: arguments.separator])
    pass_on(call, " ".join(words))
    note_loader(call, call.name, [f"{name}={value or ''}" for name, value in arguments.options])


def note_loader(call: ProgramCall, program: str, words: list[str]) -> None:
    """Notes a program that may set variables for those that it starts, for the lookup of their databases."""
    line = "\t".join(re.sub(r"[\t\n]", UNKNOWN, word) for word in (call.cwd, program, *words))
    call.export(LOADERS, "\n".join([*call.environment(LOADERS), line]))


def pass_env_files_on(call: ProgramCall) -> None:
    """Notes the files that `--env-file` loads, which means the same to Node, Bun, uv, Docker and the rest."""
    for option, following in pairwise([*call.args, ""]):
        name, equals, value = option.partition("=")
        if name in ("--env-file", "--env-file-if-exists"):
            pass_on(call, f"--env-file {without_secrets(value if equals else following)}")
            note_loader(call, "--env-file", [value if equals else following])


def pass_on(call: ProgramCall, choice: str) -> None:
    """Adds words that choose an environment, such as `--env-file .env.prod`, for this call and all that it
    runs.
    """
    earlier = [part for text in call.environment(_WRAPPERS) for part in text.split(", ")]
    call.export(_WRAPPERS, ", ".join(dict.fromkeys([*earlier, choice])))


def place_of(call: ProgramCall, named: Collection[str] = ()) -> str:
    """Returns the words that follow a loss's target to say where it is, such as " with AWS_PROFILE=prod".

    They come from variables, files of variables and wrappers, and leave out what the target has `named`.
    """
    return _as_words(_chosen_around(call, named))


def place_by_options(call: ProgramCall, arguments: Arguments, *selecting: str) -> str:
    """Returns the words that say where a loss is, such as " with --region eu", from the environment and
    options.

    The usual options for a place count, and so do those that are `selecting` in this program.
    """
    sources = [*_PLACE_OPTIONS.split(), *selecting]
    return _as_words([*_chosen_around(call, ()), *_chosen_by_options(arguments.options, sources, ())])


def place_by_model(model: Model, naming: Naming, arguments: Arguments, named: Collection[str]) -> str:
    """Returns the words that say where a loss is, from the environment and all that the model says of
    options.

    They leave out what the target has `named` itself.
    """
    call = naming.call
    sources = " ".join((_PLACE_OPTIONS, model.get("stage", ""), model.get("selects", ""))).split()
    from_variables = {
        (option, value) for name, option in model["variables"].items() for value in call.environment(name)
    }
    flags = [(name, None) for name, _ in arguments.options if model["kinds"].get(name) == FLAG]
    options = [option for option in (*naming.options, *flags) if option not in from_variables]
    choices = [*_chosen_around(call, named), *_chosen_by_options(options, sources, named)]
    # Rake takes variables among its operands.
    choices += filter(None, map(_chosen_by_setting, (*naming.groups, *naming.operands)))
    selected = call.analysis.memo.get(("stage", call.name.split()[0], call.cwd))
    if "selected" in sources and selected is not None and selected not in named:
        choices.append(f"{without_secrets(selected) or UNKNOWN} selected")
    site = call.analysis.site
    # With nothing named, the target is the folder already.
    if "folder" in sources and named and call.cwd != site.root and call.analysis.machine is None:
        choices.append(f"folder {site.paths.show(call.cwd)}")
    return _as_words(choices)


def _as_words(choices: list[str]) -> str:
    """Returns the choices as " with A, B", each once, or "" if there are none."""
    return " with " + ", ".join(dict.fromkeys(choices)) if choices else ""


def _chosen_around(call: ProgramCall, named: Collection[str]) -> list[str]:
    """Returns the variables, loaded env files and wrappers that choose where a call acts, without secrets.

    A variable whose value is `named` already is left out.
    """
    choices = []
    for name in sorted(tables.flatten(call.state.variables)):
        values = [value for value in call.environment(name) if value]
        if values and name in _KEYS_TO_A_PLACE:
            choices.append(f"{name}={UNKNOWN}")
        elif any(value not in named for value in values) and _names_a_place(name):
            choices.append(f"{name}={'|'.join(map(without_secrets, values))}")
    for path in call.analysis.loaded_files:
        if re.search(r"(?:^|[._-])env|\.env", base_name(path)):
            choices.append(call.analysis.site.name_of(path))
    return [*choices, *call.environment(_WRAPPERS)]


def _chosen_by_options(
    options: Collection[tuple[str, str | None]], sources: list[str], named: Collection[str]
) -> list[str]:
    """Returns each option among `sources` as text, without secrets, unless its value is `named` already."""
    choices = []
    for name, value in options:
        if name not in sources or value in named:
            continue
        if value is None:
            choices.append(name)
        elif not re.match(r"[\w.-]+=", value):
            choices.append(f"{name} {without_secrets(value)}")
        elif setting := _chosen_by_setting(value):
            choices.append(f"{name} {setting}")
    return choices


def _chosen_by_setting(setting: str) -> str:
    """Returns a setting such as `env=dev` if it chooses a place, and "" for any other, which may hold a
    secret.
    """
    name, equals, value = setting.partition("=")
    if not (equals and _names_a_place(name)):
        return ""
    return f"{name}={without_secrets(re.split(r'[, ]', value)[0])}"


def _names_a_place(name: str) -> bool:
    """Tells whether a variable of this name chooses an environment, an account, a host or a database."""
    name = name.upper()
    return len(name) < 80 and name not in _NO_PLACES and bool(re.fullmatch(_PLACE_NAME, name))

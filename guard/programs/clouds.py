"""Follows the commands that a cloud's CLI sends to its machines, where no role of a model fits them."""

from __future__ import annotations

import json
import re
from itertools import takewhile

from guard.analysis.call import ProgramCall
from guard.analysis.values import UNKNOWN
from guard.programs.losses import run_elsewhere
from guard.programs.options import Arguments
from guard.programs.places import place_by_options

_HEROKU_APP = ("-a", "--app")
_QUOTED = r""""((?:[^"\\]|\\.)*)"|'([^']*)'"""


def systems_manager(call: ProgramCall, arguments: Arguments) -> None:
    """Follows the script that `aws ssm` runs on an instance.

    The script is in `--parameters`, as JSON or as `commands=["a","b"]`.
    """
    lines = _lines_in(arguments.value("--parameters") or "")
    _run_on(call, arguments, arguments.value("--instance-ids", "--target"), lines)


def azure_run_command(call: ProgramCall, arguments: Arguments) -> None:
    """Follows the script of `az vm run-command invoke`, where each value after `--scripts` is one line."""
    lines = arguments.values("--scripts")
    if "--scripts" in call.args:
        following = call.args[call.args.index("--scripts") + 1 :]
        lines = list(takewhile(lambda word: not word.startswith("-"), following))
    _run_on(call, arguments, arguments.value("-n", "--name"), lines)


def heroku_run(call: ProgramCall, arguments: Arguments) -> None:
    """Follows the command that `heroku run` starts in an app. The option for the app may also come last."""
    app = arguments.value(*_HEROKU_APP)
    words = list(arguments.operands)
    if arguments.separator is None and words[-2:-1] and words[-2] in _HEROKU_APP:
        *words, _, app = words
    if call.name.endswith("run:inside"):
        words = words[1:]
    elif call.name.endswith("rake"):
        words = ["rake", *words]
    if words[:1] == ["--"]:
        words = words[1:]
    if words:
        apps = [app] if app else call.environment("HEROKU_APP")
        run_elsewhere(call, next(iter(apps), UNKNOWN), {"container-shell": words}, is_login=False)


def _run_on(call: ProgramCall, arguments: Arguments, server: str | None, lines: list[str]) -> None:
    """Follows lines of shell code as a script on a cloud's server. A `server` of None is not known."""
    if lines:
        call.place = place_by_options(call, arguments, "-g", "--resource-group")
        run_elsewhere(call, server or UNKNOWN, {"remote-shell": ["\n".join(lines)]}, is_login=True)


def _lines_in(parameters: str) -> list[str]:
    """Returns the lines of the script in the `--parameters` of `aws ssm`, in JSON or in AWS's shorthand."""
    if parameters.lstrip().startswith("{"):
        try:
            fields = json.loads(parameters)
        except (ValueError, RecursionError):
            return []
        lines = fields.get("commands") or fields.get("command")
        return [line for line in lines if isinstance(line, str)] if isinstance(lines, list) else []
    field = re.search(r"(?s)(?:^|,)commands?=\[?\s*(.*)", parameters)
    if field is None:
        return []
    if field[1].startswith(('"', "'")):
        return [double.replace('\\"', '"') or single for double, single in re.findall(_QUOTED, field[1])]
    return field[1].removesuffix("]").split(",")

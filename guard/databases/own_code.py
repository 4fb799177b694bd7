"""Has the database saved before a project's own script or task writes to it. That is no reason to ask."""

from __future__ import annotations

import re

from guard.analysis.values import is_known
from guard.databases.emptying import settings_with_server
from guard.lookup import function_in
from guard.programs.options import parse_arguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall
    from guard.databases.found import FoundDatabase
    from guard.programs.models import Model

# These are the commands of Django, and of its common extensions, that leave the rows alone or that serve.
_DJANGO_LEAVES_ALONE = (
    r"check|collectstatic|compilemessages|diffsettings|dumpdata|findstatic|help|inspectdb|makemessages|ogrinspect"
    r"|optimizemigration|sendtestemail|squashmigrations|startapp|startproject|testserver|version|sql(?:migrate|seq\w+|diff)"
    r"|run\w*(?:server|worker)\w*|(?:show|list|print|export|dump)\w*|graph_models|spectacular|tailwind|compress"
    r"|sql(?:create|dsn)|(?:clean|compile)_pyc|generate_(?:password|secret_key)|create_(?:command|jobs|template_tags)"
    r"|admin_generator|describe_form|find_template|mail_debug|notes|unreferenced_files|validate_templates"
)
# The folder in which a project defines its tasks, and how one is defined there.
_DEFINITIONS = {
    "frameworks.rails.find": ("lib/tasks", r"""\btask[ (]+[:'"]?{last}\b"""),
    "frameworks.laravel.find": (
        "app/Console",
        r"""(?:signature\s*=|Signature\(|name:)\s*['"]{whole}[\s'"]""",
    ),
}
# What a server writes is its users' work.
_SERVING = r"\.listen\(|\b(?:app|uvicorn)\.run\(|serve_forever"


def note_task(call: ProgramCall, model: Model) -> None:
    """Records a write to the framework's database if the call runs one of the project's own tasks or
    commands.

    The call has a subcommand that the framework's model does not list.
    """

    if model["connects"] not in ("frameworks.django.find", *_DEFINITIONS):
        return
    arguments = parse_arguments(call.args, model["kinds"], model.get("syntax", "gnu"))
    if not arguments.operands or arguments.has("--help", "-h"):
        return
    if (
        _is_own_task(call, model["connects"], arguments.operands[0])
        and settings_with_server(call) is not None
    ):
        function_in("guard.databases", "connections.connect")(call, model, arguments).note_write()


def note_script(call: ProgramCall, language: str, name: str, text: str) -> None:
    """Records a write to the database that a script or inline code is seen to write to, so that it is saved.

    Code that starts a server does not count. `name` is the script's path, or the option that inline code is
    given with.
    """
    if re.search(_SERVING, text) or settings_with_server(call, (name, text)) is None:
        return
    from guard.databases import code
    from guard.databases.connections import Connection

    if not code.boots_framework(text):
        Connection(call, lambda _: through_modules(call, language, name, text)).note_write()
    elif code.may_write(text):
        Connection(call, lambda surroundings: code.find(text, name, surroundings)).note_write()


def through_modules(call: ProgramCall, language: str, name: str, text: str) -> list[FoundDatabase]:
    """Returns the database that code writes to by way of the project's modules."""
    if language not in ("python", "javascript") or settings_with_server(call, (name, text)) is None:
        return []
    written_by = function_in("guard.databases.suites", "scripts.written_by")
    found: list[FoundDatabase] = written_by(call, call.analysis.site.disk, language, name, text)
    return found


def _is_own_task(call: ProgramCall, finder: str, task: str) -> bool:
    """Tells whether a subcommand may be the project's own: it is defined in Rails's or Laravel's folder, or
    is no harmless one of Django's.

    `finder` is the name of the framework's finder, as its model has it.
    """
    disk = call.analysis.site.disk
    if finder not in _DEFINITIONS:
        return not re.fullmatch(_DJANGO_LEAVES_ALONE, task)
    if disk is None or not is_known(call.cwd):
        return False
    folder, definition = _DEFINITIONS[finder]
    last = task.partition("[")[0].rpartition(":")[2]
    pattern = definition.format(whole=re.escape(task), last=re.escape(last))
    paths = disk.files_below(f"{disk.real(call.cwd)}/{folder}")
    return any(re.search(pattern, disk.text_of(path) or "") for path in paths)

"""Finds the database of inline code or a script that is no framework's console."""

from __future__ import annotations

import re
import sys
from contextlib import suppress

from guard.databases.clients import at_url, from_settings, with_libpq
from guard.databases.found import FoundDatabase, UnclearError, engine_named
from guard.databases.frameworks import finder_for
from guard.databases.frameworks.javascript import JavaScriptSettings, from_connection
from guard.databases.surroundings import Surroundings, known
from guard.databases.uses import MYSQL

_URL = r"""["'`]((?:postgres|mysql|mariadb)[\w+]*://[^\s'"`]+)["'`]\s*[,)}]"""
_VARIABLE = (
    r"""(?:environ(?:\.get)?[\[(]|getenv\(|process\.env\.|ENV\[)"""
    r"""["']?(\w*(?:URL|URI|DSN))\b(?:["'][\])])?\s*[,)}]"""
)
_CONNECTING = (
    r"\b(?:connect|create_engine|create_async_engine|Pool|Client|createConnection|createPool|postgres"
    r"|PDO|pg_connect|mysqli|mysqli_connect|Client\.new|Connection\.new)\("
)
# With one of these, code leaves the database that its framework has given it.
_ELSEWHERE = (
    r"\busing\b|\bconnections\[|db_manager|establish_connection|connected_to|::(?:connection|on)\(|datasource"
    r"|\bchdir\b|settings\.configure"
)
_SETTINGS_MODULE = r"""DJANGO_SETTINGS_MODULE["']\s*(,|\]\s*=)\s*["']([\w.]+)["']"""
_ORM_WRITE = (
    r"(?:\.|::|->)(?:save|create|update|delete|destroy|insert|upsert|truncate|bulk_|get_or_create|find_or_create"
    r"|firstOrCreate|forceDelete|add\b|remove\b|clear\b|set\b|increment|decrement|toggle|touch|execute|statement"
    r"|commit\b)"
)
# A script starts a framework by loading one file of its project. The second group is the way to that project.
_BOOTS = {
    "rails": (
        r"\b(require_relative|require)[ (]+(?:File\.expand_path\()?"
        r"""["']([./]*)config/environment(?:\.rb)?["']"""
    ),
    "laravel": r"""\brequire(?:_once)?[ (]*(__DIR__\s*\.\s*)?["']([./]*)bootstrap/app\.php["']""",
}
_CHANGES_SETTINGS = (
    r"\b_?(?:ENV|SERVER)\[[^\]]*\]\s*(?:\|\|)?=[^=]|\bENV\.(?:update|merge!|delete|store)|\bputenv\("
    r"|Config::set|\bconfig\(\s*(?:\[|\)->)|setDefaultConnection|loadEnvironmentFrom"
)
# With one of these, a console's code hands over to a file, a string, a task or a job.
_HANDING_OVER = (
    r"\b(?:exec|\w*eval\w*|runpy|run_path|run_module|import_module|__import__|call_command|load_seed|load_file)\b"
    r"""|(?<![.>\w])(?:load|require|require_relative|require_once|include|include_once)[ (]+["'$\w]"""
    r"|(?:\.|::|->)(?:run|call|invoke|perform|handle|dispatch|apply|seed)(?:_now|Sync)?\b"
)
_PYTHON_IMPORT = r"(?m)(?:^|;)\s*(?:from\s+([\w.]+)\s+import\s+([^;\n]+)|import\s+([^;\n]+))"
_JAVASCRIPT_DRIVER = r"""(?:\brequire\(|\bfrom )\s*['"](pg|mysql2?|mariadb)(?:/promise)?['"]"""
_JAVASCRIPT_CONNECTING = ("createConnection", "createPool", "Pool", "Client")
_LITERAL = r"""(?:"([^"$#\\]*)"|'([^'\\]*)'|(\d+))"""


def stays_in_console(code: str) -> bool:
    """Tells whether code in a framework's console uses no connection but the console's own."""
    return not re.search(rf"{_CONNECTING}|{_ELSEWHERE}|\b(?:create|make)_app\(", code)


def boots_framework(code: str) -> bool:
    """Tells whether a script starts Rails or Laravel."""
    return any(re.search(pattern, code) for pattern in _BOOTS.values())


def uses_modules(code: str) -> bool:
    """Tells whether code leaves its connection to the modules that it imports."""
    has_own = re.search(rf"{_CONNECTING}|{_ELSEWHERE}|django\.setup\(\)|new PrismaClient\(", code)
    return not has_own and not boots_framework(code)


def may_write(code: str) -> bool:
    """Tells whether code calls a method by which an ORM writes."""
    return bool(re.search(_ORM_WRITE, code))


def runs_unseen_code(code: str, language: str) -> bool:
    """Tells whether a console's code runs other code that is not in its text, and that may write."""
    if re.search(_HANDING_OVER, code):
        return True
    if language != "python":
        return False
    modules = []
    for package, names, plain in re.findall(_PYTHON_IMPORT, code):
        modules += [f"{package}.{name.strip()}".lstrip(".") for name in (names or plain).split(",")]
    return not all(map(_is_inert_module, modules))


def _is_inert_module(dotted_name: str) -> bool:
    """Tells whether an import is of Python, Django or models, whose writes show in the caller."""
    parts = dotted_name.partition(" ")[0].split(".")
    return parts[0] in sys.stdlib_module_names or parts[0] == "django" or "models" in parts


def find(code: str, name: str, surroundings: Surroundings) -> list[FoundDatabase]:
    """Returns the database that a script or inline code connects to, or raises `UnclearError`.

    The code must make one connection, and have its address in plain view. `name` is a script's path.
    """
    if by_object := _by_javascript_object(code, name, surroundings):
        return [by_object]
    connections = re.findall(_CONNECTING, code)
    if re.search(_ELSEWHERE, code) or len(connections) > 1:
        raise UnclearError
    if not connections and "django.setup()" in code:
        for sign, module in re.findall(_SETTINGS_MODULE, code):
            if sign != "," or surroundings.get("DJANGO_SETTINGS_MODULE") is None:
                surroundings.forced["DJANGO_SETTINGS_MODULE"] = module
        return finder_for("django")(surroundings)
    if re.search(_CHANGES_SETTINGS, code):
        raise UnclearError
    if boots_framework(code):
        if connections or "Dotenv" in code:
            raise UnclearError
        return _of_framework(code, name, surroundings)
    if spelled := _by_keywords(code, surroundings) or _by_data_source_name(code, surroundings):
        return [spelled]
    if re.search(
        r"\b(?:environ|env)(?:\[[^\]]*\]|\.\w+)\s*=[^=]|(?:dotenv|config)\([^)]|\b(?:dbname|database)\s*[=:]",
        code,
    ):
        raise UnclearError
    if re.search(r"load_dotenv\(\)|dotenv/config|dotenv['\"]\)\.config\(\)", code):
        surroundings.load(".env")
    if not connections and "new PrismaClient()" in code:
        return finder_for("prisma")(surroundings)
    argument = rf"{_CONNECTING}\s*(?:\{{\s*connectionString:\s*)?(?:os\.)?"
    if url := re.search(argument + _URL, code):
        return [at_url(surroundings, known(url[1]))]
    if variable := re.search(argument + _VARIABLE, code):
        return [at_url(surroundings, surroundings.get(variable[1]))]
    raise UnclearError


def _of_framework(code: str, name: str, surroundings: Surroundings) -> list[FoundDatabase]:
    """Returns the databases of the Rails or Laravel project that a script starts.

    `name` is the script's path.
    """
    for framework, pattern in _BOOTS.items():
        if boot := re.search(pattern + "(.*)", code):
            start, way, rest = boot.groups()
            if "__FILE__" in rest:
                # Ruby then takes the script's own name for a folder.
                surroundings.folder = surroundings.path(way or ".", surroundings.path(name))
            elif start not in (None, "require") or "__dir__" in rest:
                surroundings.folder = surroundings.path(f"../{way}", surroundings.path(name))
            else:
                surroundings.folder = surroundings.path(way or ".")
            return finder_for(framework)(surroundings)
    raise UnclearError


def _by_javascript_object(code: str, name: str, surroundings: Surroundings) -> FoundDatabase | None:
    """Reads JavaScript's `createConnection({host, database})` or `new Pool({...})`, or returns None.

    The code must import one driver, and connect once.
    """
    drivers = set(re.findall(_JAVASCRIPT_DRIVER, code))
    # `client.connect()` only opens the connection that the object describes.
    connections = re.findall(_CONNECTING, code.replace(".connect()", ""))
    if len(drivers) != 1 or len(connections) != 1 or re.search(rf"{_ELSEWHERE}|changeUser", code):
        return None
    with suppress(UnclearError):
        loaded = surroundings.fork()
        script = JavaScriptSettings(loaded, surroundings.path(name), code)
        places = [place for word in _JAVASCRIPT_CONNECTING for place in script.places_after(word, "(")]
        if len(places) == 1:
            return from_connection(loaded, engine_named(drivers.pop()), script.value_at(places[0]))
    return None


def _by_keywords(code: str, surroundings: Surroundings) -> FoundDatabase | None:
    """Returns the database of Ruby's `PG.connect(dbname: "shop")` or `Mysql2::Client.new(database: "shop")`.

    It returns None if the code has no such call, and raises `UnclearError` for a value that is no literal.
    """
    call = re.search(
        r"\b(?:PG(?:\.connect|::Connection\.new)|(Mysql2)::Client\.new)\((\s*\w+: [^()]*)\)", code
    )
    if call is None:
        return None
    fields = {}
    for item in filter(str.strip, call[2].split(",")):
        key, _, value = map(str.strip, item.partition(":"))
        if literal := re.fullmatch(_LITERAL, value):
            fields[key] = known(literal[1] or literal[2] or literal[3] or "")
        elif key != "password":
            raise UnclearError
    if not call[1]:
        return with_libpq(surroundings, fields)
    if "default_file" in fields or "default_group" in fields:
        raise UnclearError
    return from_settings(surroundings, MYSQL, **_as_settings(fields, "database", fields.get("username")))


def _by_data_source_name(code: str, surroundings: Surroundings) -> FoundDatabase | None:
    """Returns the database of PHP's `new PDO("pgsql:host=localhost;dbname=shop", "user", "password")`, or
    None if the code has no such call.
    """
    text = r"""["']([^"'$\\]*)["']\s*"""
    call = re.search(rf"\bPDO\(\s*{text}(?:,\s*{text})?(?:,\s*{text})?[,)]", code)
    if call is None:
        return None
    driver, _, rest = known(call[1]).partition(":")
    if driver not in ("pgsql", "mysql") or re.search(r"\s", rest):
        raise UnclearError
    fields = {"user": call[2] or "", "password": call[3] or ""}
    fields |= dict(item.partition("=")[::2] for item in rest.split(";"))
    if driver == "pgsql":
        return with_libpq(surroundings, fields)
    fields["socket"] = fields.get("unix_socket", "")
    return from_settings(surroundings, MYSQL, **_as_settings(fields, "dbname", fields["user"]))


def _as_settings(fields: dict[str, str], key_of_name: str, user: str | None) -> dict[str, str | None]:
    """Returns a driver's fields as the keywords of `from_settings`.

    `key_of_name` is the field with the database's name.
    """
    settings = {key: fields.get(key) for key in ("host", "port", "socket", "password")}
    return settings | {"name": fields.get(key_of_name), "user": user}

"""Works out what the library calls that Python settings are usually made of would return."""

from __future__ import annotations

import posixpath
from string import Formatter
from typing import Any

from guard.databases.found import UNCLEAR, UnclearError
from guard.databases.frameworks.python_values import Outside, Path, Scope, SqlAlchemyEngine, forget, plain
from guard.databases.surroundings import Surroundings

# In a dict of Django's, this key holds a URL that a library has taken apart.
URL = "parsed URL"
_ENVIRONS = ("environ.Env()", "environ.FileAwareEnv()", "environs.Env()", "environs.env")
_OWN_SECTION = Outside("alembic.context.config.config_ini_section")
# The driver gets these over what an engine's URL says.
_CHOOSING_ARGUMENTS = (UNCLEAR, *"host hostaddr port dbname database db service unix_socket".split())
_TRUE = ("true", "on", "ok", "y", "yes", "1", "t")
_ON_TEXT = ("lower", "upper", "strip", "rstrip", "replace", "startswith", "endswith", "split")


class Libraries:
    """This stands in for the libraries that settings call, such as os, dotenv and SQLAlchemy.

    `options` is the `section` of alembic.ini, and `connected` has the URL of each engine that connects.
    """

    def __init__(self, surroundings: Surroundings) -> None:
        self.surroundings = surroundings
        self.options: dict[str, Any] = {}
        self.section = ""
        self.connected: list[object] = []
        # The defaults that `environ.Env(NAME=(type, default))` declares.
        self._declared: Scope = {}
        # Whether variables may have been set in a way that is not followed.
        self.is_lost = False

    def variable(self, name: object) -> str | None:
        """Returns a variable of the environment, or None.

        It raises `UnclearError` once variables may have been set unseen.
        """
        if self.is_lost or not isinstance(name, str):
            raise UnclearError
        return self.surroundings.get(name)

    def set_variable(self, name: object, value: object) -> None:
        """Records that the code sets a variable of the environment.

        If its name is not known, none is from then on.
        """
        if isinstance(name, str):
            self.surroundings.forced[name] = value if isinstance(value, str) else None
        else:
            self.is_lost = True

    def call(self, name: str, args: list[Any], named: Scope, file: str, *, is_sure: bool) -> Any:
        """Returns what the library function with the dotted `name` would return, and records what it does to
        the environment.

        `file` has the call, which may not run at all unless it `is_sure`. A function that is not known raises
        `UnclearError`.
        """
        first = args[0] if args else None
        owner, _, method = name.rpartition(".")
        if name in ("os.getenv", "os.environ.get"):
            value = self.variable(first)
            return _argument(args, named, 1, "default") if value is None else value
        if name == "os.environ.setdefault":
            if not isinstance(first, str) or self.variable(first) is None:
                self.set_variable(first, args[1] if is_sure else UNCLEAR)
            return self.variable(first)
        if method in ("load_dotenv", "read_dotenv", "read_env"):
            return self._load(name, args, named, file, is_sure=is_sure)
        if name.startswith("os.environ.") and method in ("update", "pop", "clear"):
            self.is_lost = True
        elif f"{name}()" in _ENVIRONS:
            self._declared |= named
            return Outside(f"{name}()")
        elif name in _ENVIRONS or owner in _ENVIRONS:
            return self._from_environ("str" if name in _ENVIRONS else method, args, named)
        elif name == "decouple.config":
            return self._from_decouple(args, named, file)
        elif name == "dj_database_url.config":
            url = self.variable(_argument(args, named, 0, "env") or "DATABASE_URL")
            return _parsed(_argument(args, named, 1, "default") if url is None else url)
        elif name == "dj_database_url.parse":
            return _parsed(_argument(args, named, 0, "url"))
        elif name.startswith(("alembic.", "sqlalchemy.", "sqlmodel.")):
            return self._of_sqlalchemy(method, args, named, is_sure=is_sure)
        elif name in ("dict", "pydantic_settings.SettingsConfigDict"):
            return dict(plain(first or {}), **named)
        elif name == "pydantic.Field" and not any("alias" in key or key == "env" for key in named):
            return _argument(args, named, 0, "default")
        return self._of_python(name, args, named, file)

    def method(self, owner: Any, name: str, args: list[Any], named: Scope) -> Any:
        """Returns what a method of a path or a text would return.

        An engine's `connect` is recorded, and like all others raises `UnclearError`.
        """
        if isinstance(owner, SqlAlchemyEngine) and name in ("connect", "begin"):
            self.connected.append(owner.url)
        elif isinstance(owner, Path) and name in ("resolve", "absolute", "as_posix", "joinpath"):
            return Path(self.surroundings.path(posixpath.join(owner, *plain(args))))
        elif isinstance(owner, Path) and name in ("exists", "is_file"):
            return self._exists(owner)
        elif isinstance(owner, str) and name in _ON_TEXT:
            return getattr(str(owner), name)(*plain(args))
        elif isinstance(owner, str) and name == "format" and not any(sign in owner for sign in ("{:", "!")):
            return _formatted(owner, plain(args), named)
        raise UnclearError

    def _of_python(self, name: str, args: list[Any], named: Scope, file: str) -> Any:
        """Returns what a built-in or a path function would return.

        Any other function raises `UnclearError`, and the dicts that it is given are no longer known.
        """
        if name in ("str", "int", "bool", "os.fspath") and len(args) == 1:
            return {"int": int, "bool": bool}.get(name, str)(plain(args[0]))
        if name in ("pathlib.Path", "os.path.join"):
            joined = posixpath.join(*plain(args))
            return Path(joined) if name == "pathlib.Path" else joined
        if name in ("os.path.abspath", "os.path.realpath", "os.path.normpath"):
            return self.surroundings.path(plain(args[0]))
        if name == "os.path.dirname":
            return posixpath.dirname(plain(args[0]))
        if name in ("os.path.exists", "os.path.isfile"):
            return self._exists(plain(args[0]))
        if name == "dotenv.find_dotenv":
            start = self.surroundings.folder if named.get("usecwd") else posixpath.dirname(file)
            return self._nearest(plain(_argument(args, named, 0, "filename")) or ".env", start)
        for value in (*args, *named.values()) if name not in ("print", "len", "isinstance") else ():
            forget(value)
        raise UnclearError

    def _exists(self, path: str) -> bool:
        """Tells whether the settings' code would find a file or a folder at the path."""
        if self.surroundings.is_in_service and self.surroundings.text(path) is None and ".env" not in path:
            # It may be a folder.
            raise UnclearError
        disk = self.surroundings.call.analysis.site.disk
        return self.surroundings.text(path) is not None or bool(
            disk and self.surroundings.call.is_folder(path)
        )

    def _nearest(self, name: str, start: str) -> str:
        """Returns the path of the file with that name in `start` or the nearest folder above it, or empty
        text.
        """
        paths = [self.surroundings.path(name, folder) for folder in self.surroundings.folders_upward(start)]
        return next((path for path in paths if self.surroundings.text(path) is not None), "")

    def _load(self, name: str, args: list[Any], named: Scope, file: str, *, is_sure: bool) -> bool:
        """Loads the env file of a call such as `load_dotenv` in `file`, and tells whether it is there.

        With no path, django-environ looks beside the file that calls it, and the others above it too.
        """
        was_lost, self.is_lost = self.is_lost, True
        folder = posixpath.dirname(file)
        path = plain(_argument(args, named, 0, "dotenv_path", "env_file", "path"))
        if path is None:
            path = f"{folder}/.env" if name.startswith("environ.") else self._nearest(".env", folder)
        overrides = bool(plain(named.get("override") or named.get("overwrite")))
        is_loaded = bool(path) and self.surroundings.load(path, overrides=overrides)
        self.is_lost = was_lost or (is_loaded and not is_sure)
        return is_loaded

    def _from_environ(self, method: str, args: list[Any], named: Scope) -> Any:
        """Returns what django-environ's or environs's `env.METHOD(NAME, ...)` would: the variable, or else
        its default.
        """
        is_url = method in ("db", "db_url", "dj_db_url")
        name = _argument(args, named, 0, "var") or "DATABASE_URL"
        value: Any = self.variable(name)
        declared = self._declared.get(name)
        cast = named.get("cast") or (declared[0] if isinstance(declared, list) else declared)
        if value is None:
            # `env(NAME, CAST, DEFAULT)` has its default third, and `env.str(NAME, DEFAULT)` second.
            defaults = [each for each in args[1:] if not isinstance(each, Outside)]
            defaults += declared[1:] if isinstance(declared, list) else [UNCLEAR]
            value = named.get("default", defaults[0])
        elif method == "bool" or cast == Outside("bool") or isinstance(named.get("default"), bool):
            return value.lower() in _TRUE
        elif not is_url and method not in ("str", "int"):
            raise UnclearError
        return _parsed(value) if is_url else value

    def _from_decouple(self, args: list[Any], named: Scope, file: str) -> Any:
        """Returns what python-decouple's `config(NAME, ...)` would in `file`.

        It reads the nearest env file for itself, and puts nothing in the environment.
        """
        from guard.assignments import variables_in

        folder = posixpath.dirname(file)
        if self._nearest("settings.ini", folder):
            raise UnclearError
        value: Any = self.variable(args[0])
        if value is None and (path := self._nearest(".env", folder)):
            value = variables_in(self.surroundings.text(path) or "").get(args[0])
        if value is None:
            value = named.get("default", args[1] if len(args) > 1 else UNCLEAR)
        cast = _argument(args, named, 2, "cast")
        if cast == Outside("bool"):
            return str(plain(value)).lower() in _TRUE
        if cast == Outside("dj_database_url.parse"):
            return _parsed(value)
        return value if cast in (None, Outside("str"), Outside("int")) else UNCLEAR

    def _of_sqlalchemy(self, method: str, args: list[Any], named: Scope, *, is_sure: bool) -> Any:
        """Returns what a function of SQLAlchemy or of Alembic's config would, such as an engine with its URL,
        or else UNCLEAR.
        """
        extra = named.get("connect_args", {})
        if (
            "creator" in named
            or not isinstance(extra, dict)
            or any(key in extra for key in _CHOOSING_ARGUMENTS)
        ):
            return SqlAlchemyEngine(UNCLEAR)
        if method == "is_offline_mode":
            return False
        if method in ("set_main_option", "set_section_option"):
            value = args[-1].replace("%%", "%") if isinstance(args[-1], str) and is_sure else UNCLEAR
            self.options[plain(args[-2])] = value
        elif method == "get_main_option":
            return self.options.get(plain(args[0]), _argument(args, named, 1, "default"))
        elif method == "get_section" and args[0] in (_OWN_SECTION, self.section):
            return dict(self.options)
        elif method in ("create_engine", "create_async_engine"):
            return SqlAlchemyEngine(_argument(args, named, 0, "url"))
        elif method in ("engine_from_config", "async_engine_from_config"):
            key = plain(named.get("prefix", "sqlalchemy.")) + "url"
            return SqlAlchemyEngine(named["url"] if "url" in named else plain(args[0])[key])
        elif method == "AsyncEngine":
            return args[0]
        return UNCLEAR


def _argument(args: list[Any], named: Scope, index: int, *names: str) -> Any:
    """Returns a call's argument that is given at `index` or by one of the `names`, or None."""
    return args[index] if index < len(args) else next((named[name] for name in names if name in named), None)


def _parsed(url: object) -> Scope:
    """Returns the entry of Django's `DATABASES` that a library makes of a URL, which is empty for no URL.

    It has a stand-in for each part of the connection, so that it replaces those parts if it is merged into a
    dict.
    """
    if plain(url) in (None, ""):
        return {}
    return {URL: url} | dict.fromkeys(("ENGINE", "NAME", "HOST", "PORT", "USER", "PASSWORD"), Outside(URL))


def _formatted(template: str, args: list[Any], named: Scope) -> str:
    """Returns `template.format(...)` for plain fields only, since `str.format` would follow attributes and
    pad to any width.
    """

    text, remaining = "", iter(args)
    for literal, field, _, _ in Formatter().parse(template):
        text += literal
        if field:
            text += str(args[int(field)] if field.isdigit() else plain(named[field]))
        elif field is not None:
            text += str(next(remaining, ""))
    return text

"""Reads what a file of settings in JavaScript or TypeScript exports."""

from __future__ import annotations

import posixpath
import re
from typing import Any

from guard.databases.clients import at_url, from_settings
from guard.databases.found import FoundDatabase, UnclearError, text_of
from guard.databases.frameworks.expressions import Expressions, table
from guard.databases.surroundings import Surroundings

EXTENSIONS = ("ts", "js", "mjs", "cjs", "mts", "cts")
_OTHER_LOADERS = (
    r"dotenv-(?:flow|safe|defaults)|dotenvx|@next/env|(?<!process\.)loadEnv"
    r"|Object\.assign|process\.env\S*\s*=[^=]"
)


class JavaScriptSettings(Expressions):
    """This evaluates a file of settings in JavaScript or TypeScript.

    It first loads the env files that the file asks for.
    """

    def __init__(self, surroundings: Surroundings, path: str, text: str) -> None:
        super().__init__(text)
        self.tokens = [f"'{token[1:-1]}'" if token[0] == '"' else token for token in self.tokens]
        self._surroundings = surroundings
        self._folder = posixpath.dirname(path)
        code = " ".join(self.tokens).replace(" . ", ".").replace(" - ", "-")
        if re.search(_OTHER_LOADERS, code):
            raise UnclearError
        self._load_env_files()

    def exported(self) -> dict[Any, Any]:
        """Returns the one object that the file exports as its default, or raises `UnclearError`."""
        places = self.places_after("export", "default") + self.places_after("module", ".", "exports", "=")
        if len(places) != 1 or self.places_after("exports", "."):
            raise UnclearError
        return table(self.value_at(places[0]))

    def _load_env_files(self) -> None:
        """Loads the env files that the code loads through dotenv or `process.loadEnvFile`, in its order."""
        if "'dotenv/config'" in self.tokens:
            self._surroundings.load(self._surroundings.get("DOTENV_CONFIG_PATH") or ".env")
        # Node's own loader takes a path, and dotenv an object of options.
        by_node = self.places_after("process", ".", "loadEnvFile", "(")
        by_dotenv = self.places_after("config", "(") if "'dotenv'" in self.tokens else []
        for place in sorted([*by_node, *by_dotenv]):
            if (
                self.tokens[:place].count("{") != self.tokens[:place].count("}")
                or "if" in self.tokens[:place]
            ):
                # It may not be called at all.
                raise UnclearError
            if self.tokens[place : place + 1] == [")"]:
                options: dict[Any, Any] = {}
            else:
                options = {"path": self.value_at(place)} if place in by_node else table(self.value_at(place))
            paths = options.get("path", ".env")
            for path in paths.values() if isinstance(paths, dict) else [paths]:
                self._surroundings.load(text_of(path), overrides=options.get("override") is True)

    def named(self, name: str) -> Any:
        """Returns the value of a dotted name: a variable of the environment, the file's folder, or one of its
        constants.
        """
        if name.startswith("process.env."):
            return self._variable(name.removeprefix("process.env."))
        if name in ("__dirname", "import.meta.dirname"):
            return self._folder
        first, *keys = name.split(".")
        if self._is_taken_from_environment(first):
            return self._variable(first)
        if first == "env" and keys and self._is_mirrored(keys[0]):
            return self._variable(keys[0])
        value = self.value_at(self._definition_of(first))
        for key in keys:
            value = table(value).get(key)
        return value

    def called(self, name: str, args: list[Any]) -> Any:
        """Returns the result of one of the few functions that settings are made of.

        Any other raises `UnclearError`.
        """
        if name in ("defineConfig", "Number", "parseInt", "String") and args:
            return args[0]
        if name == "env" and args and "'prisma/config'" in self.tokens:
            return self._variable(text_of(args[0]))
        if name in ("path.join", "path.resolve", "join", "resolve") and args:
            return self._surroundings.path(posixpath.join(*map(text_of, args)))
        if name == "process.cwd":
            return self._surroundings.folder
        raise UnclearError

    def _variable(self, name: str) -> str | None:
        """Returns a variable of the environment, or None.

        It raises `UnclearError` if only a `.env` that is not seen to be loaded has it.
        """
        value = self._surroundings.get(name)
        if value is None:
            # A module that is not followed, or `node --require`, may load the env file.
            loaded = self._surroundings.fork()
            if loaded.load(".env") and loaded.get(name) is not None:
                raise UnclearError
        return value

    def _is_taken_from_environment(self, name: str) -> bool:
        """Tells whether the file has `const { NAME } = process.env`."""
        return bool(
            re.search(
                rf"\{{(?: \w+ ,)* {re.escape(name)}(?: , \w+)*(?: ,)? \}} = process \. env\b",
                " ".join(self.tokens),
            )
        )

    def _is_mirrored(self, name: str) -> bool:
        """Tells whether the project's `env` module hands a variable on as it is, as that of T3 does."""
        if not self.places_after("import", "{", "env", "}"):
            return False
        texts = [self._surroundings.text(f"src/env.{extension}") or "" for extension in EXTENSIONS]
        return any(f"{name}: process.env.{name}," in text for text in texts)

    def _definition_of(self, name: str) -> int:
        """Returns the position of the token at which a constant's value starts.

        It raises `UnclearError` if the file changes that value later.
        """
        places = [place for word in ("const", "let", "var") for place in self.places_after(word, name)]
        changes = re.findall(
            rf"(?<!\. )(?<!\S){re.escape(name)} (?:\. \w+ |\[ [^\]]* \] |: [^=;,]* )*= ",
            " ".join(self.tokens),
        )
        if len(places) != 1 or len(changes) != 1 or "=" not in self.tokens[places[0] :]:
            raise UnclearError
        return self.tokens.index("=", places[0]) + 1


def from_connection(surroundings: Surroundings, engine: str, connection: object) -> FoundDatabase:
    """Returns the database for what the drivers `pg` and `mysql2` take: a URL, or an object."""
    if isinstance(connection, str):
        return at_url(surroundings, connection)
    settings = table(connection)
    for key in ("url", "connectionString", "uri"):
        if settings.get(key):
            return at_url(surroundings, settings[key])
    # These drivers use TCP unless they are given a socket.
    host = settings.get("socketPath") or settings.get("host")
    host = host or (surroundings.get("PGHOST") if engine == "postgresql" else None) or "localhost"
    if engine == "mysql" and host == "localhost":
        host = "127.0.0.1"
    return from_settings(
        surroundings,
        engine,
        host=host,
        name=settings.get("database"),
        **{key: settings.get(key) for key in ("port", "user", "password")},
    )

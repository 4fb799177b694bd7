"""Finds Rails's databases. config/database.yml is a template that has those of each environment."""

from __future__ import annotations

import re
from typing import Any

import yaml

from guard.databases.clients import from_settings, in_file
from guard.databases.found import SQLITE, UNCLEAR, FoundDatabase, UnclearError, engine_named, text_of
from guard.databases.surroundings import Surroundings, known
from guard.databases.urls import fields_of_url
from guard.programs.options import Arguments

# In development, these tasks do the same to the databases for tests.
_ALSO_ON_TEST = r"db:(?:drop|create|reset|purge|setup|prepare|migrate:reset|schema:load|structure:load)"
_LITERAL = r"""(?:"[^"#\\]*"|'[^'\\]*'|\d+|nil)"""
_LOOKUP = (
    rf"""ENV(?:\[\s*["'](\w+)["']\s*\]|\.fetch\(\s*["'](\w+)["']\s*(?:,\s*({_LITERAL})\s*)?\)"""
    rf"""(?:\s*\{{\s*({_LITERAL})\s*\}})?)(\.presence)?(?:\.to_[is])?"""
)
# This stands in the YAML for a tag whose value is not known.
_GAP = "$unclear"
# With one of these, the project chooses the gem's files or their order.
_OWN_LOADING = (
    r"Dotenv(?!::Rail(?:s|tie)\.load\b)|config\.dotenv|dotenv/(?:over)?load|dotenv.*require:\s*false"
)
# If Rake is given one of these, the gem loads the files for tests, whatever the environment.
_TEST_TASKS = r"default$|(?:test|spec)(?::|$)|parallel:spec"
_KEYS_OF_URL = {"dbname": "database", "user": "username"}


def find(surroundings: Surroundings, arguments: Arguments) -> list[FoundDatabase]:
    """Returns the databases that a Rails or Rake command acts on, or raises `UnclearError`."""
    words = [known(word) for word in arguments.operands if not re.search(r"[\s(]", word)]
    for name, equals, value in (word.partition("=") for word in words):
        if equals:
            surroundings.forced[name] = value
    tasks = [word for word in words if word.startswith("db:")]
    if len(words) > 1 and words[0] in ("console", "c", "dbconsole", "db"):
        # Older versions take the environment as an operand.
        raise UnclearError
    chosen = known(arguments.value("-e", "--environment") or "")
    environment = chosen or surroundings.get("RAILS_ENV") or surroundings.get("RACK_ENV") or "development"
    homes = [
        each
        for each in surroundings.folders_upward()
        if surroundings.text("config/database.yml", each) is not None
    ]
    if not homes or any(task.endswith(":all") for task in tasks) or arguments.has("--db", "--database"):
        raise UnclearError
    surroundings.folder = homes[0]
    has_test_task = any(re.match(_TEST_TASKS, word) for word in words)
    _load_env_files(surroundings, environment, has_test_task=has_test_task)
    sections = _sections(surroundings, environment)
    databases = _databases_in(surroundings, sections.get(environment), is_current=True)
    is_alone = (
        surroundings.get("DATABASE_URL") is not None or surroundings.get("SKIP_TEST_DATABASE") is not None
    )
    if environment == "development" and not is_alone and any(re.match(_ALSO_ON_TEST, task) for task in tasks):
        databases += _databases_in(surroundings, sections.get("test", {}), is_current=False)
    names = {name for name, _ in databases}
    named = {task.rpartition(":")[2] for task in tasks}
    if named and named <= names:
        databases = [(name, settings) for name, settings in databases if name in named]
    return [_database(surroundings, settings) for _, settings in databases if not settings.get("replica")]


def _load_env_files(surroundings: Surroundings, environment: str, *, has_test_task: bool) -> None:
    """Loads the env files that the dotenv gem would for the environment.

    It raises `UnclearError` if it is not sure which those are.
    """
    gems = re.sub(r"(?m)^\s*#.*", "", surroundings.text("Gemfile") or "")
    if "figaro" in gems:
        raise UnclearError
    if "dotenv" not in gems:
        return
    if has_test_task and environment != "test":
        raise UnclearError
    files = [f".env.{environment}.local", ".env.local", f".env.{environment}", ".env"]
    if environment == "test":
        files.remove(".env.local")
    is_loaded = [surroundings.load(path) for path in files]
    # Before version 3, only dotenv-rails loads the files by itself.
    is_automatic = "dotenv-rails" in gems or re.search(
        r"dotenv \([3-9]", surroundings.text("Gemfile.lock") or ""
    )
    start = "".join(surroundings.text(f"config/{name}.rb") or "" for name in ("boot", "application"))
    if re.search(_OWN_LOADING, gems + start) or (any(is_loaded) and not is_automatic):
        raise UnclearError
    if any(is_loaded) and environment not in ("development", "test"):
        # The gem is often in the groups of those two alone.
        raise UnclearError


def _sections(surroundings: Surroundings, environment: str) -> dict[Any, Any]:
    """Returns config/database.yml with its ERB tags filled in, as a dict with a section for each
    environment.
    """
    template = re.sub(r"(?s)<%#.*?%>", "", surroundings.text("config/database.yml") or "")
    text = re.sub(r"<%=(.*?)-?%>", lambda tag: _tag_value(surroundings, tag[1], environment), template)
    if "<%" in text:
        raise UnclearError
    try:
        sections = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError):
        raise UnclearError from None
    if not isinstance(sections, dict) or "shared" in sections:
        raise UnclearError
    return sections


def _tag_value(surroundings: Surroundings, code: str, environment: str) -> str:
    """Returns what an ERB tag such as `ENV["HOST"] || "localhost"` prints, or `_GAP` if its code is not
    understood.
    """
    for choice in map(str.strip, code.split("||")):
        lookup = re.fullmatch(_LOOKUP, choice)
        if choice == "Rails.env":
            return environment
        if lookup is None and not re.fullmatch(_LITERAL, choice):
            return _GAP
        literal = choice
        if lookup is not None:
            try:
                value = surroundings.get(lookup[1] or lookup[2])
            except UnclearError:
                return _GAP
            if value or (value is not None and not lookup[5]):
                return value
            literal = lookup[3] or lookup[4] or "nil"
        if literal != "nil":
            return literal.strip("\"'")
    return ""


def _databases_in(surroundings: Surroundings, section: object, *, is_current: bool) -> list[tuple[str, Any]]:
    """Returns the name and the settings of each database in one environment's section of database.yml.

    If that environment `is_current`, a variable's URL counts where the file has none.
    """
    if not isinstance(section, dict):
        raise UnclearError
    has_several = all(isinstance(each, dict) for each in section.values())
    databases = []
    for name, settings in section.items() if has_several else [("primary", section)]:
        url = settings.get("url")
        if not url and is_current:
            url = surroundings.get(f"{name}_DATABASE_URL".upper())
            url = url or (surroundings.get("DATABASE_URL") if name == "primary" else None)
        databases.append((name, settings | _settings_of_url(text_of(url)) if url else settings))
    return databases


def _settings_of_url(url: str) -> dict[str, str]:
    """Returns what a database's URL says, under the keys of Rails's database.yml."""
    if url.startswith("sqlite3:"):
        return {"adapter": "sqlite3", "database": url.removeprefix("sqlite3:")}
    engine, fields = fields_of_url(url)
    return {"adapter": engine} | {_KEYS_OF_URL.get(key, key): value for key, value in fields.items()}


def _database(surroundings: Surroundings, given: dict[str, Any]) -> FoundDatabase:
    """Returns the database for one entry of Rails's database.yml, or raises `UnclearError`."""
    settings = {
        key: UNCLEAR if isinstance(value, str) and _GAP in value else value for key, value in given.items()
    }
    engine = engine_named(settings.get("adapter"))
    if engine == SQLITE:
        return in_file(surroundings, settings.get("database"))
    if "service" in settings or "hostaddr" in settings:
        raise UnclearError
    return from_settings(
        surroundings,
        engine,
        name=settings.get("database"),
        user=settings.get("username"),
        **{key: settings.get(key) for key in ("host", "port", "socket", "password")},
    )

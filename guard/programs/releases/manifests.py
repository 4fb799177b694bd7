"""Reads what the files of a Python, Rust or Dart project say about publishing it."""

from __future__ import annotations

import configparser
import re

from guard.analysis.call import ProgramCall
from guard.lookup import value_at
from guard.programs.options import Arguments
from guard.programs.releases.files import text_field, text_in, toml_in
from guard.programs.releases.publishing import Upload
from guard.tasks.runs import folders_upward, nearest_file


def python_uploads(call: ProgramCall, arguments: Arguments, given: Upload) -> list[Upload]:
    """Returns the upload of a Python package: what the command line has `given`, completed from the
    settings.
    """
    program = call.name.split()[0]
    project = toml_in(call, nearest_file(call, ["pyproject.toml"]))
    package = text_field(project, "project", "name") or text_field(project, "tool", "poetry", "name")
    if program == "uv":
        address = _address_for_uv(value_at(project, "tool", "uv"), given.registry)
    elif program == "poetry":
        address = _only_value(call, f"POETRY_REPOSITORIES_{_in_variable(given.registry)}_URL")
        address = address or text_field(toml_in(call, "poetry.toml"), "repositories", given.registry, "url")
    elif program in ("twine", "flit", "maturin"):
        path = arguments.value("--config-file", "--pypirc") or f"{call.home()}/.pypirc"
        address = _address_in_pypirc(text_in(call, path), given.registry or "pypi")
    else:
        address = ""
    return [Upload(given.package or package, address or given.registry)]


def cargo_uploads(call: ProgramCall, arguments: Arguments, given: Upload) -> list[Upload]:
    """Returns an upload for each crate that Cargo publishes, with the registry that its settings choose.

    The list is empty if the manifest forbids publishing.
    """
    chosen = arguments.values("-p", "--package")
    registry = given.registry
    if not (chosen or arguments.has("--workspace", "--all")):
        path = arguments.value("-m", "--manifest-path") or nearest_file(call, ["Cargo.toml"])
        package = value_at(toml_in(call, path), "package")
        allowed = value_at(package, "publish")
        if allowed is False and call.name.endswith("publish"):
            return []
        if isinstance(allowed, list) and len(allowed) == 1:
            registry = registry or str(allowed[0])
        chosen = [text_field(package, "name")]
    settings = [toml_in(call, f"{folder}/.cargo/config.toml") for folder in folders_upward(call.cwd)]
    for table in settings:
        registry = registry or text_field(table, "registry", "default")
    address = _only_value(call, f"CARGO_REGISTRIES_{_in_variable(registry)}_INDEX")
    for table in settings:
        address = address or text_field(table, "registries", registry, "index")
    return [Upload(name, (address or registry).removeprefix("sparse+")) for name in chosen or [""]]


def dart_uploads(call: ProgramCall, arguments: Arguments, given: Upload) -> list[Upload]:
    """Returns the upload that `pubspec.yaml` describes, or none if that says `publish_to: none`."""
    text = text_in(call, "pubspec.yaml")
    fields = dict(re.findall(r"""(?m)^(name|publish_to):[ \t]*["']?([^\s"']+)""", text))
    if fields.get("publish_to") == "none":
        return []
    registry = arguments.value("--server") or fields.get("publish_to") or given.registry
    return [Upload(fields.get("name", ""), registry)]


def _address_for_uv(settings: object, name: str) -> str:
    """Returns the URL that uv's settings give for publishing to the named index, or by default.

    It may be "".
    """
    if not name:
        return text_field(settings, "publish-url")
    indexes = value_at(settings, "index")
    for index in indexes if isinstance(indexes, list) else ():
        if value_at(index, "name") == name:
            return text_field(index, "publish-url")
    return ""


def _address_in_pypirc(text: str, name: str) -> str:
    """Returns the URL of the named repository in the text of a `.pypirc`, or "" if it has none."""
    if not text:
        return ""
    settings = configparser.RawConfigParser()
    try:
        settings.read_string(text)
    except configparser.Error:
        return ""
    return settings.get(name, "repository", fallback="")


def _in_variable(name: str) -> str:
    """Returns a registry's name as it is spelled in the name of an environment variable."""
    return name.upper().replace("-", "_")


def _only_value(call: ProgramCall, variable: str) -> str:
    """Returns the value of an environment variable, or "" unless it has exactly one possible value."""
    values = call.environment(variable)
    return values[0] if len(values) == 1 else ""

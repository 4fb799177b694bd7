"""Reads a field as pydantic-settings does: from the environment, then from its env files, and last from the
class.
"""

from __future__ import annotations

import ast
import re
from typing import Any

from guard.databases.found import UnclearError
from guard.databases.frameworks.python_values import Namespace, Outside, ProjectFunction, Scope, plain
from guard.databases.surroundings import Surroundings

# This stands for a field whose variable has another name.
_ALIASED = Outside("aliased field")
_UNDERSTOOD = {
    *("env_file", "env_prefix", "case_sensitive", "env_ignore_empty", "env_file_encoding"),
    *("extra", "frozen", "validate_default", "env_nested_delimiter", "arbitrary_types_allowed"),
}
_HOOKS = ("settings_customise_sources", "model_post_init")


def settings_class(node: ast.ClassDef, inherited: Scope, own: Scope, keywords: Scope) -> Namespace:
    """Returns the stand-in for a subclass of `BaseSettings`, with its configuration merged into that of its
    bases.

    `inherited` and `own` have the names that the bases and its body set, and `keywords` those of its `class`
    line.
    """
    config: Scope = {}
    for part in (inherited.get("model_config"), own.get("Config"), own.get("model_config"), keywords):
        if isinstance(part, Namespace):
            config |= part.names
        elif isinstance(part, dict):
            config |= part
        elif part is not None:
            config["not understood"] = part
    names = inherited | own | {"model_config": config}
    for field in node.body:
        if isinstance(field, ast.AnnAssign) and re.search(r"\b(?:\w*alias|env)=", ast.unparse(field)):
            names[ast.unparse(field.target)] = _ALIASED
    return Namespace(names, reads_environment=True)


def field_of(surroundings: Surroundings, settings: Namespace, name: str) -> Any:
    """Returns the value that pydantic gives the field `name` of a settings class, or raises
    `UnclearError`.
    """
    config, default = settings.names["model_config"], settings.names[name]
    if default is _ALIASED or not config.keys() <= _UNDERSTOOD or _may_be_rewritten(settings, name):
        raise UnclearError
    variable = plain(config.get("env_prefix", "")) + name
    spellings = {variable}
    if not plain(config.get("case_sensitive")):
        spellings |= {variable.upper(), variable.lower()}
    files = plain(config.get("env_file")) or []
    surroundings = surroundings.fork()
    # Of several files the last counts, so each is read only if those after it lack the variable.
    for path in [None, *reversed(files if isinstance(files, list) else [files])]:
        if path is not None:
            surroundings.load(path)
        values = {surroundings.get(spelling) for spelling in spellings} - {None}
        if len(values) > 1 or ("" in values and config.get("env_ignore_empty")):
            raise UnclearError
        if values:
            return values.pop()
    return default


def _may_be_rewritten(settings: Namespace, name: str) -> bool:
    """Tells whether a validator or a hook of the pydantic settings class may change the field `name`."""
    if any(hook in settings.names for hook in _HOOKS):
        return True
    for function in [each.node for each in settings.names.values() if isinstance(each, ProjectFunction)]:
        decorators = " ".join(map(ast.unparse, function.decorator_list))
        if "validator" in decorators and re.search(rf"'(?:{name}|\*)'", decorators):
            return True
        is_of_model = "model_validator" in decorators or "root_validator" in decorators
        if is_of_model and re.search(
            rf"\b{name}\b(?:'\])? [+|]?= |setattr|\.update\(", ast.unparse(function)
        ):
            return True
    return False

"""Reads Django's migrations, and holds them against the models to tell what `makemigrations` removes."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from guard.databases.source_files import SourceFiles

# Django adds these fields by itself.
_IMPLIED = r"id|_order|\w+_ptr"


class Operation(NamedTuple):
    """An operation is a call in a Django migration, such as `RemoveField(...)`.

    Its `kind` is the name of the class.
    """

    kind: str
    node: ast.Call

    def argument(self, name: str, place: int) -> ast.expr | None:
        """Returns the argument that is given by that name or at that position, or None."""
        named = [keyword.value for keyword in self.node.keywords if keyword.arg == name]
        return next(iter(named or self.node.args[place:]), None)

    def text(self, name: str, place: int) -> str:
        """Returns a string argument. A list of them, as RunSQL takes, is joined."""
        nodes = ast.walk(self.argument(name, place) or ast.Pass())
        return ";".join(
            node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)
        )


def operations_in(node: ast.AST, *, in_database: bool) -> Iterator[Operation]:
    """Yields the operations that act on the database, or else those that act on Django's record of it."""
    if isinstance(node, ast.Call):
        operation = Operation(_last_name(node.func), node)
        if operation.kind != "SeparateDatabaseAndState":
            yield operation
            return
        part = ("database_operations", 0) if in_database else ("state_operations", 1)
        node = operation.argument(*part) or ast.Pass()
    for child in ast.iter_child_nodes(node):
        yield from operations_in(child, in_database=in_database)


def removal_from_models(files: SourceFiles, folder: str, labels: list[str]) -> str:
    """Returns a phrase for the first field or table that `makemigrations` would drop in the apps below
    `folder`, or empty text.

    With `labels`, only those apps count.
    """
    paths = sorted(path for path in files.below(folder) if path.endswith(".py"))
    migrations: dict[str, list[str]] = {}
    for path in paths:
        if match := re.fullmatch(r"(.*)/migrations/\d[^/]*", path):
            migrations.setdefault(match[1], []).append(path)
    for app, history in migrations.items():
        sources = [path for path in paths if path == f"{app}/models.py" or path.startswith(f"{app}/models/")]
        if sources and (not labels or app.rpartition("/")[2] in labels):
            reason = _removal(files, sources, history)
            if reason:
                return reason
    return ""


def _removal(files: SourceFiles, sources: list[str], history: list[str]) -> str:
    """Returns a phrase for the first field or model that one app's migrations have and its models lack, or
    empty text.

    `sources` are the paths of the app's models, and `history` those of its migrations, oldest first.
    """
    trees = {path: files.tree(path) for path in (*sources, *history)}
    if any(
        files.text(path).strip() and not tree.body and "class " in files.text(path)
        for path, tree in trees.items()
    ):
        # One of them is not valid, or is past the limit.
        return ""
    code = "\n".join(map(files.text, sources))
    nodes = [node for path in sources for node in ast.walk(trees[path])]
    classes = {node.name.lower(): node for node in nodes if isinstance(node, ast.ClassDef)}
    imported = {node.name.lower() for node in nodes if isinstance(node, ast.alias)}
    may_have_more = "*" in imported and len(sources) == 1
    for model, fields in _recorded_fields([trees[path] for path in history]).items():
        if model in classes:
            present = _names_in(classes[model], classes, depth=0)
            gone = sorted(field for field in fields - (present or set()) if not re.fullmatch(_IMPLIED, field))
            if present is not None and gone and "add_to_class" not in code:
                return f"drops the field {model}.{gone[0]}"
        elif fields and model not in imported and not may_have_more and not model.startswith("historical"):
            return f"drops the table of {model}"
    return ""


def _recorded_fields(history: list[ast.Module]) -> dict[str, set[str]]:
    """Replays an app's migrations, oldest first, and returns the fields of each model by its name in small
    letters.
    """
    models: dict[str, set[str]] = {}
    for operation in (each for tree in history for each in operations_in(tree, in_database=False)):
        fields = models.get(operation.text("model_name", 0).lower(), set())
        if operation.kind == "CreateModel":
            pairs = getattr(operation.argument("fields", 1), "elts", [])
            names = [pair.elts[0] for pair in pairs if isinstance(pair, ast.Tuple) and pair.elts]
            models[operation.text("name", 0).lower()] = {
                str(name.value) for name in names if isinstance(name, ast.Constant)
            }
        elif operation.kind == "DeleteModel":
            models.pop(operation.text("name", 0).lower(), None)
        elif operation.kind == "RenameModel":
            kept = models.pop(operation.text("old_name", 0).lower(), set())
            models[operation.text("new_name", 1).lower()] = kept
        elif operation.kind == "AddField":
            fields.add(operation.text("name", 1))
        elif operation.kind == "RemoveField":
            fields.discard(operation.text("name", 1))
        elif operation.kind == "RenameField":
            fields.discard(operation.text("old_name", 1))
            fields.add(operation.text("new_name", 2))
    return models


def _names_in(model: ast.ClassDef, classes: dict[str, ast.ClassDef], depth: int) -> set[str] | None:
    """Returns what a class and its bases assign, or None if one of the bases is not in view."""
    targets = [
        node for line in model.body if isinstance(line, ast.Assign | ast.AnnAssign) for node in ast.walk(line)
    ]
    names = {node.id for node in targets if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    for base in map(_last_name, model.bases):
        if base == "Model":
            continue
        parent = classes.get(base.lower())
        inherited = _names_in(parent, classes, depth + 1) if parent and depth < 10 else None
        if inherited is None:
            return None
        names |= inherited
    return names


def _last_name(node: ast.expr) -> str:
    """Returns the last part of a dotted name, such as `Model` for `models.Model`, or empty text for another
    expression.
    """
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))

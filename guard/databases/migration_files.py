"""Finds a new migration that drops data on its way up."""

from __future__ import annotations

import ast
import re

from guard.databases.code_losses import CodeLoss, loss_in_sql, losses_in_code
from guard.databases.connections import Connection, note_loss_if_unsaved
from guard.databases.django_models import operations_in, removal_from_models
from guard.databases.found import OnServer
from guard.databases.source_files import SourceFiles, block_end, line_at
from guard.programs.suites import COLUMN_REMOVED, MIGRATIONS_MADE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from guard.analysis.call import ProgramCall
    from guard.programs.options import Arguments

# The paths that each tool takes its migrations from.
_PATHS = {
    "django": r"/migrations/[^_/][^/]*\.py$",
    "alembic": r"/versions/.+\.py$",
    "knex": r"(?i)/[^/]*migrat[^/]*/[^/]+\.[cm]?[jt]s$",
    "rails": r"/db/\w*migrate/[^/]+\.rb$",
    "laravel": r"(?i)/migrations/.+\.php$",
    "prisma": r"/migrations/[^/]+/migration\.sql$",
    "drizzle": r"/(?:drizzle|migrations)/(?:\d[^/]*|[^/]+/migration)\.sql$",
}
_LANGUAGES = {"knex": "javascript", "laravel": "php"}
_UP = (
    r"\bfunction\s+up\b|\b(?:exports\.|const\s+)up\b[^=\n]*=|\bup\s*:"
    r"|^[ \t]*(?:public\s+)?(?:async\s+)?up(?=\s*\()"
)
_DOWN = _UP.replace("up", "down")
_RUBY_DOWN = (
    r"(?ms)^([ \t]*)(?:def (?:self\.)?down\b|\w+\.down\s+do\b|revert\s+do\b).*?^\1end\b|\.down\s*\{[^\n]*"
)
_RUBY_SQL = r"(?ms)\bexecute[ (]*<<[-~]?['\"]?(\w+)[^\n]*\n(.*?)^\s*\1$|\bexecute\s+(['\"])(.*?)\3"


def judge_migrations(connection: Connection, tool: str, arguments: Arguments) -> None:
    """Records a loss if the migration `tool` would run, on a server's database, a new migration that drops
    data.
    """
    is_on_server = any(isinstance(each, OnServer) for each in connection.found)
    if is_on_server and (reason := _dropping_migration(connection.call, tool, arguments)):
        note_loss_if_unsaved(connection, reason, "Dump the database first.")


def _dropping_migration(call: ProgramCall, tool: str, arguments: Arguments) -> str:
    """Returns what the first new migration that drops data does, in words that follow the program's name, or
    empty text.

    A migration is new if git says so, or if the same command writes or generates it.
    """
    site = call.analysis.site
    if site.disk is None or site.inspector is None or site.inspector.new_files is None:
        return ""
    if arguments.has("--fake"):
        return ""
    files = SourceFiles(call, site.disk)
    folder = site.real(call.cwd)
    added = site.inspector.new_files(folder)
    if added is None:
        return ""
    created = [path for path in files.written if site.disk.text_of(path) is None]
    apps = arguments.operands[:1] if tool == "django" else []
    for path in sorted({*added, *created}):
        if not re.search(_PATHS[tool], path.removeprefix(folder)):
            continue
        if apps and path.split("/")[-3] != apps[0]:
            continue
        for loss in _losses(files, tool, path):
            return f"runs a new migration that {loss.reason}, at {files.place(path, loss.line)}"
    memo, reason = call.analysis.memo, ""
    if tool == "django" and MIGRATIONS_MADE in memo:
        reason = removal_from_models(files, folder, apps or memo[MIGRATIONS_MADE])
    elif tool == "rails" and COLUMN_REMOVED in memo:
        reason = f"drops the column {memo[COLUMN_REMOVED]}"
    return f"runs a migration that this command makes, which {reason}" if reason else ""


def _losses(files: SourceFiles, tool: str, path: str) -> Iterator[CodeLoss]:
    """Yields where one migration file of the `tool` destroys data on its way up."""
    if tool == "django":
        yield from _django_losses(files.tree(path))
    elif path.endswith(".sql"):
        yield from _sql_losses(files.text(path))
    elif tool == "alembic":
        losses = losses_in_code(files.call.analysis, "python", files.text(path))
        lines = _lines_of_upgrade(files.tree(path)) if losses else set()
        yield from (loss for loss in losses if loss.line in lines)
    elif tool == "rails":
        code = re.sub(_RUBY_DOWN, lambda match: _blank(match[0]), files.code(path, "ruby"))
        yield from losses_in_code(files.call.analysis, "ruby", code)
        for match in re.finditer(r"\bt\.remove\b", code):
            yield CodeLoss(line_at(code, match.start()), "drops a column")
        for match in re.finditer(_RUBY_SQL, code):
            if reason := loss_in_sql(match[2] or match[4] or ""):
                yield CodeLoss(line_at(code, match.start()), reason)
    else:
        code = _without_down(files.code(path, _LANGUAGES[tool]))
        yield from losses_in_code(files.call.analysis, _LANGUAGES[tool], code)


def _without_down(code: str) -> str:
    """Returns the code of a migration in a language with braces, with blanks for its way down."""
    down, up = re.search(_DOWN, code, re.MULTILINE), re.search(_UP, code, re.MULTILINE)
    if up is None:
        return ""
    if down is None:
        return code
    # An arrow function may have no braces, so only a way up that follows ends the way down for sure.
    if up.start() > down.start():
        end = up.start()
    else:
        end = len(code) if "=>" in code[down.end() :].partition("{")[0] else block_end(code, down.end())
    return code[: down.start()] + _blank(code[down.start() : end]) + code[end:]


def _lines_of_upgrade(tree: ast.Module) -> set[int]:
    """Returns the lines of `upgrade`, of `upgrade_ENGINE`, and of the file's functions that those call."""
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    reached = [node for name, node in functions.items() if name.startswith("upgrade")]
    lines: set[int] = set()
    for function in reached:
        lines.update(range(function.lineno, (function.end_lineno or 0) + 1))
        for node in ast.walk(function):
            if isinstance(node, ast.Name) and node.id in functions and functions[node.id] not in reached:
                reached.append(functions[node.id])
    return lines


def _django_losses(tree: ast.Module) -> Iterator[CodeLoss]:
    """Yields the operations of a Django migration that drop a field, a model or, by SQL, other data."""

    for operation in operations_in(tree, in_database=True):
        if operation.kind == "RemoveField":
            field = f"{operation.text('model_name', 0)}.{operation.text('name', 1)}"
            yield CodeLoss(operation.node.lineno, f"drops the field {field}")
        elif operation.kind == "DeleteModel":
            yield CodeLoss(operation.node.lineno, f"drops the table of {operation.text('name', 0)}")
        elif operation.kind == "RunSQL" and (reason := loss_in_sql(operation.text("sql", 0))):
            yield CodeLoss(operation.node.lineno, reason)


def _sql_losses(text: str) -> Iterator[CodeLoss]:
    """Yields the first loss of a whole table or column in an SQL migration, with its line."""
    if reason := loss_in_sql(text):
        code = re.sub(r"(?s)--[^\n]*|/\*.*?\*/", lambda match: _blank(match[0]), text)
        statements = re.finditer(r"[^;\s][^;]*", code)
        start = next((match.start() for match in statements if loss_in_sql(match[0]) == reason), 0)
        yield CodeLoss(line_at(code, start), reason)


def _blank(text: str) -> str:
    """Returns the text with spaces for all but its line ends, so that the lines keep their numbers."""
    return re.sub(r"[^\n]", " ", text)

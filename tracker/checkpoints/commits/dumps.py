"""Tells a database's file or a dump of its rows from a migration or a schema, which are a project's code."""

from __future__ import annotations

import os
import re

# SQLite's file and its write-ahead log, PostgreSQL's archive, Redis's snapshot and mongodump's archive.
_HEADER = re.compile(rb"SQLite format 3\0|\x37\x7f\x06[\x82\x83]|PGDMP|REDIS\d{4}|\x6d\xe2\x99\x81")
_NAME = re.compile(
    r"\.(?:dump|pgdump|dmp|rdb|aof|bson|bacpac|duckdb|sqlite3?|(?:db|sqlite3?)-(?:wal|shm|journal))$"
    r"|\.(?:sql|dump|db|sqlite3?|bson|rdb)\.(?:gz|bz2|xz|zst|zip)$"
)
_DUMPER = re.compile(
    rb"(?m)^-- (?:PostgreSQL database (?:cluster )?dump|MySQL dump|MariaDB dump|phpMyAdmin SQL Dump)"
    rb"|\APRAGMA foreign_keys=OFF;\s+BEGIN TRANSACTION;"
)
# A dump of the schema alone still lists the migrations that have run.
_ROWS = re.compile(
    rb"(?m)^(?:INSERT INTO|COPY) (?!\S*(?:migration|schema_history|_version|internal_metadata))"
    rb".{0,4000}?(?:VALUES|FROM stdin)"
)
_BACKUP_WORDS = frozenset(("dump", "backup", "bak"))
_MIGRATION_FOLDERS = frozenset(("migrations", "migration", "migrate"))


def is_dump(name: str, start: bytes) -> bool:
    """Tells whether a file is a database or a dump of one's rows, going by its name and its start.

    `name` is its path in its repository, with forward slashes, and `start` is its first megabytes. A
    migration or a dump of the schema alone does not count.
    """
    *folders, base = name.lower().split("/")
    if _HEADER.match(start) or _NAME.search(base):
        return True
    # `pg_dump --format=tar` starts with its table of contents.
    if start.startswith(b"toc.dat\0"):
        return True
    if not _MIGRATION_FOLDERS.isdisjoint(folders):
        return False
    is_named_so = not _BACKUP_WORDS.isdisjoint(re.findall("[a-z]+", base))
    is_sql = base.endswith(".sql")
    # A script or a page may quote a dump's heading, but does not start with it.
    has_heading = start.startswith((b"--", b"/*", b"PRAGMA", b"\\")) and bool(_DUMPER.search(start[:1000]))
    if has_heading and is_named_so:
        return True
    return (has_heading or (is_sql and is_named_so)) and bool(_ROWS.search(start))


def is_part_of_dump(path: str) -> bool:
    """Tells whether the file is a table that `pg_dump --format=directory` has put beside its `toc.dat`."""
    folder, name = os.path.split(path)
    return bool(re.fullmatch(r"\d+\.dat(?:\.\w+)?", name)) and os.path.isfile(os.path.join(folder, "toc.dat"))

"""Statements and commands that come from files on the disk."""

import subprocess
import sys

import pytest

DROP = "-- tidy up\nBEGIN;\nTRUNCATE orders CASCADE;\nCOMMIT;\n"
ADD = "-- DROP TABLE comes later\nALTER TABLE orders ADD note text DEFAULT 'delete from me';\n"
WAYS = [
    "psql -f db/a.sql",
    "cd db && mysql shop < a.sql",
    "cat db/*.sql | psql",
    "cat db/a.sql | grep -v '^--' | psql",
    'psql -c "$(cat db/a.sql)"',
    'for f in db/*.sql; do psql -f "$f"; done',
    "psql -c '\\i db/a.sql'",
    "mysql -e 'source db/a.sql'",
    "sqlcmd -i db/a.sql",
    "echo 'SELECT 1;' >> db/a.sql; psql -f db/a.sql",
    "docker compose exec -T db psql < db/a.sql",
    "ssh web 'psql shop' < db/a.sql",
    """python -c "import psycopg; psycopg.connect().execute(open('db/a.sql').read())" """,
    "pwsh -c 'Get-Content db/a.sql | psql'",
    "pwsh -c 'Invoke-Sqlcmd -InputFile db/a.sql'",
]


@pytest.mark.parametrize("command", WAYS)
def test_sql_in_a_file_is_read(command, project):
    assert [project.rules(command, {"db/a.sql": text}) for text in (DROP, ADD)] == ["data-loss", ""]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(encoding, project):
    content = "DELETE FROM t\r\nGO\r\nSELECT 1 WHERE a = 1\r\n".encode(encoding)
    assert project.check("sqlcmd -i a.sql", {"a.sql": content}).verdict == "ask"


@pytest.mark.slow
def test_a_large_dump_is_read_by_the_starts_of_its_lines(project):
    rows = "INSERT INTO t VALUES ('drop table t; delete from t');\n" * 20_000
    rows += "UPDATE t SET a = 'x;y' WHERE id = 2;\n" * 8_000
    dumps = [rows, rows + "DROP TABLE IF EXISTS `t`;\n" + rows]
    assert [project.check("mysql shop < dump", {"dump": text}).verdict for text in dumps] == ["warn", "ask"]


def test_a_file_counts_only_for_the_database_that_gets_it(project):
    found = project.check("psql a < drop.sql; psql b < add.sql", {"drop.sql": DROP, "add.sql": ADD})
    assert [finding.target for finding in found.findings] == ["a"]
    assert project.rules("cat drop.sql | wc -l; psql -c 'select 1'; psql -f add.sql") == ""


def test_files_that_are_missing_or_include_each_other(project):
    assert project.rules("psql -f missing.sql -f . -f a.sql", {"a.sql": "\\i a.sql\n"}) == ""


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("pnpm db:fresh", {"package.json": '{"scripts": {"db:fresh": "prisma migrate reset --force"}}'}),
        ("make reset", {"Makefile": "reset:\n\tdocker compose down -v\n"}),
        ("./manage.py flush", {"manage.py": "#!/usr/bin/env python\nimport django\n"}),
        ("bin/rails db:reset", {"bin/rails": "#!/usr/bin/env ruby\nrequire 'rails/commands'\n"}),
        ("node reset.js", {"reset.js": "const db = require('./db');\nawait db.query(`DROP TABLE users`);\n"}),
        ("mongosh shop reset.js", {"reset.js": "db.users.drop()\n"}),
        ("redis-cli < reset.txt", {"reset.txt": "SELECT 2\nFLUSHDB\n"}),
        ("ssh web bash -s < deploy.sh", {"deploy.sh": "cd /srv\nrm -rf app\n"}),
    ],
)
def test_other_files(command, files, project):
    assert project.rules(command, files) == "data-loss"


def test_a_script_on_sqlite_asks_nothing(project):
    code = "import sqlite3\ndef reset(db):\n    db.execute('DROP TABLE t')\nreset(open_it())\n"
    assert project.rules("python reset.py", {"reset.py": code}) == ""


@pytest.mark.parametrize(("sql", "is_imported"), [("select 1", False), ("drop table t", True)])
def test_the_sql_library_is_imported_only_for_sql_that_may_destroy(sql, is_imported):
    code = "import guard, sys; guard.check(sys.argv[1]); print('sqlparse' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code, f"psql -c '{sql}'"], text=True)
    assert printed == f"{is_imported}\n"

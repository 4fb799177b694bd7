"""The database that a client or an MCP server writes to."""

import pytest

from guard import check_tool
from guard.databases.urls import address_of
from guard.databases.uses import Address
from tests.guard.databases.finding import scratch_project  # noqa: F401

FILES = {
    ".env": "DATABASE_URL=postgres://app:hunter2@localhost:5433/shop\n",
    ".env.test": "DATABASE_URL=postgres://app:hunter2@localhost:5433/trial\n",
    "package.json": '{"scripts": {"wipe": "dropdb shop"}}',
    "Makefile": "include .env\nwipe:\n\tpsql $(DATABASE_URL) -c 'truncate t'\n",
}
CASES = """
psql shop -c 'truncate t' => shop at localhost
psql shop -c 'select 1' =>
psql -h db -p 6000 -U app -c 'insert into t values (1)' => app at db:6000
psql -h other 'host=db dbname=shop password=hunter2' -f missing.sql => shop at db
psql 'postgresql://app:hunter2@/shop?host=/run/pg' -c 'drop table t' => shop at /run/pg
PGHOST=db PGDATABASE=shop psql -c 'drop table t' => shop at db
PGSERVICE=live psql shop -c 'drop table t' =>
psql -h a,b shop -c 'drop table t' =>
psql "$DATABASE_URL" -c 'drop table t' =>
psql -h "$(cat host)" shop -c 'drop table t' =>
source .env && psql "$DATABASE_URL" -c 'drop table t' => shop at localhost:5433
export $(grep -v '^#' .env | xargs) && psql "$DATABASE_URL" -c 'drop table t' => shop at localhost:5433
export $(vault-env) && psql shop -c 'drop table t' =>
dotenv -e .env.test -- sh -c 'psql "$DATABASE_URL" -c "drop table t"' => trial at localhost:5433
dotenv -e .env.test -- psql "$DATABASE_URL" -c 'drop table t' =>
doppler run -- psql shop -c 'drop table t' =>
psql postgres -c 'DROP DATABASE IF EXISTS Shop' -c 'CREATE DATABASE shop' => shop at localhost
psql postgres -c 'DROP DATABASE "Shop"' => Shop at localhost
psql postgres -c "DROP DATABASE shop_$N" =>
psql postgres -c '\\c shop' -c 'truncate t' => shop at localhost
psql postgres -c '\\c shop app far' -c 'truncate t' =>
dropdb -h db --if-exists shop => shop at db
createdb -T old shop => shop at localhost
psql postgres -c 'select 1 \\c shop' -c 'truncate t' =>
mysql shop -e 'connect other far; truncate t' =>
psql "$(grep ^DATABASE_URL= .env | cut -d= -f2-)" -c 'truncate t' => shop at localhost:5433
dropuser app =>
pg_restore -c -d shop x.dump => shop at localhost
pg_restore -C -c -d postgres x.dump =>
mysql -uroot -phunter2 -h 127.0.0.1 -P 3307 shop -e 'delete from t' => shop at 127.0.0.1:3307
mysql -e 'use shop; truncate t' => shop at localhost
mysql shop -e 'drop table other.t, u' => other at localhost, shop at localhost
mysql shop -e 'update t set t.a = 1, t.b = 2' => shop at localhost
mariadb -S /run/my.sock -e 'drop schema `shop`' => shop at /run/my.sock
mysql --login-path=live shop -e 'truncate t' =>
mysqladmin -f drop shop => shop at localhost
docker exec -it db psql -U app shop -c 'truncate t' => shop at db
docker exec db psql -U app -c 'truncate t' =>
docker exec db psql -U app -c 'drop database shop' => shop at db
docker -H ssh://far exec db psql -U app shop -c 'truncate t' =>
ssh far psql shop -c '"truncate t"' =>
ddev mysql shop -e 'truncate t' =>
npm run wipe => shop at localhost
make wipe => shop at localhost:5433
"""


@pytest.mark.parametrize("case", CASES.strip().splitlines())
def test_a_client_names_its_database(shop, case):
    command, _, expected = case.partition(" =>")
    shop.write(FILES)
    assert shop.labels(command) == expected.strip()


def test_the_hooks_own_environment_counts(shop, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://app:hunter2@db/shop")
    monkeypatch.setenv("PGPORT", "6000")
    monkeypatch.setenv("NAME", "other")
    (use,) = shop.check("psql $DATABASE_URL -c 'truncate t'").databases
    assert (use.address, use.password) == (Address("postgresql", "db", 6000, "shop", "app"), "hunter2")
    assert shop.labels("PGDATABASE=$NAME psql -c 'truncate t'") == "other at localhost:6000"
    assert shop.labels("env -u PGPORT dropdb shop") == "shop at localhost"
    assert shop.labels("env -i dropdb shop") == ""
    assert shop.labels('unset PGPORT; dropdb "${NAME}_test"') == "other_test at localhost"
    assert shop.labels("psql $env:DATABASE_URL -c 'truncate t'", shell="powershell") == "shop at db:6000"


def test_an_option_file_chooses_the_server(shop):
    (shop.home / ".my.cnf").write_text("[client]\nhost = far\n[mysqld]\nport = 1\n")
    assert shop.labels("mysql shop -e 'truncate t'") == "shop at far"


def test_a_container_is_entered_as_the_command_does(shop):
    command = "docker compose -f dev.yml exec -e PGPASSWORD=hunter2 db psql -U app shop -c 'truncate t'"
    (use,) = shop.check(command).databases
    assert use.address.container == ("docker", "compose", "-f", "dev.yml", "exec", "-T", "db")
    assert use.address.folder.endswith("/shop")
    assert use.password == "hunter2"


@pytest.mark.parametrize(
    ("command", "is_tied"),
    [
        ("psql shop -c 'drop table t'", True),
        ("dropdb shop", True),
        ("docker exec db mysql -e 'drop database shop'", True),
        ("psql shop -c 'drop table t; drop role app'", False),
        ("psql shop -c 'drop table t'; psql shop -c 'drop role app'", False),
        ("psql shop -c 'drop table t' -c 'drop database :name'", False),
    ],
)
def test_a_loss_is_tied_only_if_the_database_holds_all_of_it(shop, command, is_tied):
    report = shop.check(command)
    assert report.databases[0].targets == ((report.findings[0].target,) if is_tied else ())


@pytest.mark.parametrize(
    ("settings", "arguments", "expected"),
    [
        ([("", "postgresql://app:hunter2@localhost/shop")], {}, ["shop at localhost"]),
        ([("MYSQL_HOST", "db"), ("MYSQL_DB", "shop")], {"database": "other"}, ["other at db"]),
        ([("A", "postgres://a/shop"), ("B", "postgres://b/shop")], {}, []),
        ([("", "postgres://a/shop")], {"connection_id": "live"}, []),
    ],
)
def test_a_server_has_the_database_that_it_is_started_with(shop, settings, arguments, expected):
    arguments = {"sql": "drop table t", **arguments}
    report = check_tool("pg", "execute_sql", arguments, root=shop.root, server_settings=lambda _: settings)
    assert [use.address.label for use in report.databases] == expected
    assert all(use.targets == (report.findings[0].target,) for use in report.databases)


def test_a_url_is_decoded():
    assert address_of("mysql+pymysql://a:p%40ss@[::1]:1/b") == (Address("mysql", "::1", 1, "b", "a"), "p@ss")
    assert address_of("postgres://app:12/34@db/shop") is None
    assert address_of("redis://localhost/0") is None


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("pg_restore -C -c --jobs 2 -d postgres x.dump", "Shop 2 at localhost"),
        ("pg_restore --create -h db -d postgres folder", "Shop 2 at db"),
        ("pg_restore -C -L list -d postgres x.dump", ""),
        ("cp other.dump x.dump; pg_restore -C -d postgres x.dump", ""),
        ("pg_dump -Fd -f folder other; pg_restore -C -d postgres folder", ""),
    ],
)
def test_an_archive_names_the_database_that_it_creates(shop, command, expected):
    archive = 'PGDMP\1\16\0CREATE DATABASE "Shop 2" WITH TEMPLATE = template0;'
    shop.write({"x.dump": archive, "folder/toc.dat": archive})
    assert shop.labels(command) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("dropdb shop", True),
        ("psql -c 'DROP DATABASE shop'", True),
        ("mysqladmin drop shop", True),
        ("diesel database reset --database-url postgres://db/shop", True),
        ("rails db:reset", True),
        ("rails db:rollback db:drop", True),
        ("rails db:schema:load db:drop", True),
        ("pg_restore -C -c -d postgres x.dump", True),
        ("pg_restore -c -d shop x.dump", False),
        ("psql shop -c 'DROP TABLE a'", False),
        ("rails db:schema:load", False),
    ],
)
def test_a_use_says_whether_the_database_itself_is_dropped(shop, command, expected):
    shop.write({"config/database.yml": "development:\n  adapter: postgresql\n  database: shop\n"})
    shop.write({"x.dump": "PGDMP\0CREATE DATABASE shop WITH TEMPLATE = template0;"})
    [use] = shop.check(f"SKIP_TEST_DATABASE=1 {command}").databases
    assert use.drops_database == expected

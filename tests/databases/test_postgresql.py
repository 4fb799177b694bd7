"""Saving and restoring on a real PostgreSQL server. pg_dump's own output is the judge of a restore."""

import itertools
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest

from tests.databases.servers import postgres_server, program, running_postgres  # noqa: F401
from tracker.checkpoints.store import copies
from tracker.checkpoints.store.databases import dump_limits
from tracker.checkpoints.store.databases.postgresql import PostgreSql, scripts, sessions
from tracker.checkpoints.store.databases.postgresql import database as database_module
from tracker.checkpoints.store.databases.postgresql.sessions import identifier, literal
from tracker.checkpoints.store.databases.protocol import Table, TooLarge, Unreachable
from tracker.checkpoints.store.databases.servers import clients_for

_numbers = itertools.count()

SMALL = "CREATE TABLE items (id serial PRIMARY KEY, name text); INSERT INTO items (name) VALUES ('a'), ('b');"
RICH = r"""
CREATE EXTENSION IF NOT EXISTS citext;
CREATE SCHEMA billing;
GRANT USAGE ON SCHEMA billing TO reader;
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE pair AS (a int, b int);
CREATE TYPE span AS RANGE (subtype = float8);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TABLE people (
    id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name citext, mood mood, born timestamptz DEFAULT now(),
    twice int GENERATED ALWAYS AS (id * 2) STORED
);
INSERT INTO people (name) VALUES ('Zoë'), (E'two\nlines'), ('\.'), (NULL);
CREATE TABLE billing.bills (id serial, person int REFERENCES people, sum money) PARTITION BY RANGE (id);
CREATE TABLE billing.early PARTITION OF billing.bills FOR VALUES FROM (1) TO (3);
CREATE TABLE billing.late PARTITION OF billing.bills DEFAULT;
INSERT INTO billing.bills (person, sum) VALUES (1, 1.5), (2, 2), (2, 3);
CREATE UNLOGGED TABLE "odd ""name"".;
COMMIT;" ("a'b" text);
CREATE VIEW names AS SELECT name FROM people;
CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM people;
CREATE STATISTICS both_columns ON id, mood FROM people;
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $body$ BEGIN
/* $$
COMMIT;
COPY public.people (id) FROM stdin;
\restrict abc
-- not a note
*/ RETURN NEW; END $body$;
CREATE TRIGGER touched BEFORE UPDATE ON people FOR EACH ROW EXECUTE FUNCTION touch();
CREATE AGGREGATE added (int) (sfunc = int4pl, stype = int);
CREATE OPERATOR === (leftarg = int, rightarg = int, function = int4eq);
CREATE TEXT SEARCH CONFIGURATION words (COPY = english);
COMMENT ON TABLE people IS 'it''s;
GRANT nothing;';
ALTER TABLE people ENABLE ROW LEVEL SECURITY;
CREATE POLICY everyone ON people USING (true);
GRANT SELECT ON people TO reader;
ALTER DEFAULT PRIVILEGES IN SCHEMA billing GRANT SELECT ON TABLES TO reader;
SELECT lo_from_bytea(4242, 'large');
ALTER DATABASE :"DBNAME" SET work_mem = '7MB';
COMMENT ON DATABASE :"DBNAME" IS 'the shop';
GRANT CREATE ON DATABASE :"DBNAME" TO reader;
"""
HAVOC = """
DROP SCHEMA billing CASCADE;
ALTER TABLE people DROP COLUMN mood;
INSERT INTO people (name) VALUES ('new');
GRANT ALL ON people TO PUBLIC;
CREATE SCHEMA later;
CREATE TABLE later.things (id serial);
CREATE FUNCTION later() RETURNS int LANGUAGE sql AS 'SELECT 1';
SELECT lo_unlink(4242), lo_from_bytea(0, 'other');
ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO reader;
ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
GRANT CREATE ON SCHEMA public TO reader;
ALTER DATABASE :"DBNAME" SET statement_timeout = '1h';
REVOKE TEMPORARY ON DATABASE :"DBNAME" FROM PUBLIC;
ALTER DATABASE :"DBNAME" SET default_transaction_read_only = on;
"""


class Shop:
    """One database, as one role reaches it."""

    def __init__(self, server, role, name=None, options=""):
        self.server, self.role = server, role
        self.name = name or f"shop{next(_numbers)}"
        self.create(options)
        self.clients = clients_for(server.address(self.name, role), [])
        self.database = PostgreSql(self.clients)

    def create(self, options=""):
        self.server.sql(f"CREATE DATABASE {identifier(self.name)} OWNER {self.role} {options}")

    def drop(self):
        self.server.sql(f"DROP DATABASE {identifier(self.name)}")

    def sql(self, text, role=None):
        return self.server.sql(text, self.name, role or self.role)

    def save(self, last=None, seconds=60):
        return self.database.save(time.monotonic() + seconds, last)

    def exists(self):
        return self.server.sql(f"SELECT 1 FROM pg_database WHERE datname = {literal(self.name)}") == "1"

    def dump(self):
        argv = [program("pg_dump"), "-C", "-h", "127.0.0.1", "-p", str(self.server.port), "-U", "postgres"]
        variables = {**os.environ, "PGDATABASE": self.name}
        text = subprocess.run(argv, env=variables, capture_output=True, check=True).stdout
        return re.sub(rb"\\(un)?restrict \w{20,}", b"", text).decode("latin-1")

    @contextmanager
    def session(self, first, role=None):
        """Keep a session open after its first statements. It gives the last line that further ones print."""
        argv = [*self.server.psql(role or self.role), self.name]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(argv, text=True, **pipes) as process:

            def ask(text):
                print(text + ";\n\\echo done", file=process.stdin, flush=True)
                lines = itertools.takewhile("done\n".__ne__, process.stdout)
                return "".join(lines).strip()

            ask(first)
            yield ask


@pytest.fixture(scope="module")
def server(postgres_server):  # noqa: F811
    postgres_server.sql("CREATE ROLE dev LOGIN; CREATE ROLE maker LOGIN CREATEDB; CREATE ROLE reader LOGIN")
    return postgres_server


@pytest.fixture
def shop(server):
    shop = Shop(server, "dev")
    shop.sql(SMALL)
    return shop


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def drafts_on(server):
    return server.sql("SELECT datname FROM pg_database WHERE datname LIKE 'ringfence%'")


@pytest.mark.parametrize("role", ["dev", "postgres"])
def test_all_kinds_of_objects_come_back_and_later_ones_go(server, role):
    shop = Shop(server, role)
    shop.sql(RICH)
    before, version = shop.dump(), shop.save()
    assert version.tables == (
        Table("billing.bills", ("id", "person", "sum"), 3),
        Table('odd "name".;\nCOMMIT;', ("a'b",), 0),
        Table("people", ("id", "name", "mood", "born", "twice"), 4),
    )
    shop.sql(HAVOC)
    after, redo = shop.dump(), shop.save()
    assert not shop.database.is_still(version)

    shop.database.restore(version)
    assert shop.dump() == before
    assert shop.database.is_still(version)
    assert shop.save().copy == version.copy
    shop.database.restore(redo)
    assert shop.dump() == after


def test_a_superuser_restores_other_owners_and_what_is_in_no_schema(server):
    shop = Shop(server, "postgres")
    shop.sql("GRANT ALL ON SCHEMA public TO dev")
    shop.sql(SMALL, "dev")
    shop.sql("""
        CREATE FOREIGN DATA WRAPPER nothing; CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing;
        CREATE USER MAPPING FOR dev SERVER nowhere; CREATE FOREIGN TABLE far (a int) SERVER nowhere;
        CREATE PUBLICATION news FOR TABLE items; CREATE CAST (point AS uuid) WITH INOUT;
        CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no''; END';
        CREATE EVENT TRIGGER no_drops ON sql_drop WHEN TAG IN ('DROP TABLE') EXECUTE FUNCTION refuse();
    """)
    before, version = shop.dump(), shop.save()
    shop.sql("CREATE EXTENSION citext; CREATE TABLE later (); ALTER TABLE items OWNER TO reader")
    shop.database.restore(version)
    assert shop.dump() == before


def test_what_an_administrator_has_set_up_stays(server):
    shop = Shop(server, "postgres")
    shop.sql("""
        CREATE EXTENSION pg_buffercache; CREATE SCHEMA tools; CREATE EXTENSION hstore SCHEMA tools;
        GRANT ALL ON SCHEMA public, tools TO dev; GRANT ALL ON DATABASE :"DBNAME" TO dev;
        ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO dev;
        ALTER DATABASE :"DBNAME" SET log_statement = 'ddl';
    """)
    shop.sql(SMALL + "CREATE TABLE tags (pairs tools.hstore); INSERT INTO tags VALUES ('a=>1')", "dev")
    shop.database = PostgreSql(clients_for(server.address(shop.name, "dev"), []))
    before, version = shop.dump(), shop.save()
    shop.sql("DROP TABLE tags; CREATE TABLE tools.later ()", "dev")
    shop.database.restore(version)
    assert shop.dump() == before


def test_the_owner_keeps_an_extension_that_it_could_not_make_again(shop):
    shop.sql("CREATE SCHEMA own")
    shop.sql("CREATE EXTENSION pg_buffercache; CREATE EXTENSION pageinspect SCHEMA own", "postgres")
    before, version = shop.dump(), shop.save()
    shop.sql("TRUNCATE items")
    shop.database.restore(version)
    assert shop.dump() == before


@pytest.mark.parametrize("change", ["", "CREATE SCHEMA public"])
def test_the_public_schema_comes_back_as_it_was(shop, change):
    before, version = shop.dump(), shop.save()
    shop.sql(f"DROP SCHEMA public CASCADE; {change}")
    redo = shop.save()
    shop.database.restore(version)
    assert shop.save().copy == version.copy
    assert before.count("CREATE TABLE") == shop.dump().count("CREATE TABLE") == 1
    shop.database.restore(redo)
    assert shop.save().copy == redo.copy


@pytest.mark.parametrize("role", ["maker", "postgres"])
@pytest.mark.parametrize("is_made_again", [False, True])
def test_a_dropped_database_comes_back_with_its_encoding_and_owner(server, role, is_made_again):
    shop = Shop(server, "maker", options="TEMPLATE template0 ENCODING 'LATIN1'")
    shop.sql(RICH + 'CREATE TABLE "café" AS SELECT 1 AS "é"')
    shop.database = PostgreSql(clients_for(server.address(shop.name, role), []))
    before, version = shop.dump(), shop.save()
    assert Table("café", ("é",), 1) in version.tables
    shop.drop()
    if is_made_again:
        shop.create()
    shop.database.restore(version)
    assert shop.dump() == before
    assert not drafts_on(server)


def test_a_role_that_may_not_create_a_database_is_told_what_to_do(shop):
    before, version = shop.dump(), shop.save()
    shop.drop()
    with pytest.raises(Unreachable, match="make an empty one"):
        shop.database.restore(version)
    shop.create()
    shop.database.restore(version)
    assert shop.dump() == before


def test_a_version_from_before_the_database_drops_it(shop):
    shop.drop()
    version = shop.save()
    assert not version.copy
    assert shop.database.is_still(version)
    shop.create()
    assert not shop.database.is_still(version)
    with shop.session("SELECT 1"):
        shop.database.restore(version)
    assert not shop.exists()


def test_a_database_that_refuses_us_is_not_taken_for_a_missing_one(shop):
    shop.sql('REVOKE CONNECT ON DATABASE :"DBNAME" FROM PUBLIC, dev')
    with pytest.raises(Unreachable, match="permission denied"):
        shop.save()


@pytest.mark.parametrize("name", ['it\'s "a" shop; --', "-x=1 \\q :USER $$ é%I", "n" * 70])
def test_odd_names_stay_names(server, name):
    shop = Shop(server, "maker", name)
    shop.sql(SMALL + "COMMENT ON DATABASE :\"DBNAME\" IS 'x'")
    before, version = shop.dump(), shop.save()
    shop.sql("TRUNCATE items")
    shop.database.restore(version)
    assert shop.dump() == before
    shop.database.restore(version._replace(copy=""))
    assert not shop.exists()
    shop.database.restore(version)
    assert shop.dump() == before


def test_an_idle_session_stays_and_an_open_transaction_is_ended(shop):
    version = shop.save()
    shop.sql("DELETE FROM items")
    with (
        shop.session("PREPARE counting AS SELECT count(*) FROM items; EXECUTE counting") as idle,
        shop.session("BEGIN; SELECT * FROM items"),
        shop.session("BEGIN; INSERT INTO items DEFAULT VALUES"),
    ):
        shop.database.restore(version)
        assert idle("EXECUTE counting") == "2"
    with shop.session("BEGIN; DROP TABLE items"):
        shop.database.restore(version)
    assert shop.database.is_still(version)


def test_a_lock_that_the_role_cannot_break_leaves_all_as_it_was(shop):
    version = shop.save()
    shop.sql("DELETE FROM items")
    with shop.session("BEGIN; SELECT * FROM items", "postgres"), pytest.raises(Unreachable, match="a lock"):
        shop.database.restore(version)
    assert shop.sql("SELECT count(*) FROM items") == "0"


def test_a_save_waits_for_no_writer_and_gives_up_on_a_lock(shop):
    with shop.session("BEGIN; DELETE FROM items") as other:
        assert shop.save().tables[0].rows == 2
        other("LOCK items")
        with pytest.raises(Unreachable, match="holds a lock"):
            shop.save()


@pytest.mark.parametrize(
    ("role", "change", "reason"),
    [
        ("dev", "ALTER TABLE items ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY", "row-level"),
        ("dev", "REVOKE SELECT ON items FROM dev", "may not read public.items"),
        ("postgres", "CREATE TABLE theirs (); GRANT ALL ON theirs TO dev", "not own table public.theirs"),
        ("postgres", "SELECT lo_create(7)", "not own large object 7"),
    ],
)
def test_what_could_not_come_back_in_full_is_not_saved(shop, role, change, reason):
    shop.database.check(time.monotonic() + 60)
    shop.sql(change, role)
    for attempt in (shop.database.save, shop.database.check):
        with pytest.raises(Unreachable, match=reason):
            attempt(time.monotonic() + 60)


def test_a_dump_that_fails_gives_no_version(shop):
    shop.sql("REVOKE ALL ON items_id_seq FROM dev")
    with pytest.raises(Unreachable, match=r"sequence.*items_id_seq"):
        shop.save()


def test_a_database_that_is_too_large_is_not_begun(shop, monkeypatch):
    monkeypatch.setattr(dump_limits, "_BYTES_A_SECOND", 1)
    monkeypatch.setattr(database_module, "dumping", None)
    with pytest.raises(TooLarge, match="too much for the time"):
        shop.save()


def test_only_an_unchanged_database_is_not_dumped_again(shop):
    shop.sql("CREATE UNLOGGED TABLE cache (a int); SELECT nextval('items_id_seq')")

    def settled():
        """Autovacuum may end a transaction of its own at any time."""
        version = shop.save()
        if shop.save(version) is not version:
            version = shop.save()
            assert shop.save(version) is version
        return version

    for change in ["SELECT nextval('items_id_seq')", "INSERT INTO cache VALUES (1)", "SELECT lo_create(0)"]:
        version = settled()
        shop.sql(change)
        assert shop.save(version).copy != version.copy

    with shop.session("BEGIN; DELETE FROM items") as older:
        shop.sql("INSERT INTO cache VALUES (2)")
        version = settled()
        older("COMMIT")
    assert shop.save(version).copy != version.copy

    version = settled()
    assert shop.save(version._replace(copy="0" * 64)).copy == version.copy


def test_rows_in_another_order_and_a_restored_check_are_no_change(shop):
    shop.sql("ALTER TABLE items ADD kind varchar(9) CHECK (kind IN ('a', 'it''s'))")
    version = shop.save()
    shop.database.restore(version)
    shop.sql("UPDATE items SET name = name WHERE id = 1")
    assert shop.database.is_still(version)
    shop.sql("UPDATE items SET name = CASE name WHEN 'a' THEN 'b' ELSE 'a' END")
    assert not shop.database.is_still(version)


@pytest.mark.servers
def test_a_crash_and_a_server_that_was_made_anew():
    with running_postgres() as server:
        shop = Shop(server, "postgres")
        shop.sql(SMALL + "CREATE UNLOGGED TABLE cache AS SELECT 1 AS a; CHECKPOINT")
        before, version = shop.dump(), shop.save()
        with shop.session("SELECT") as ask:
            bystander = psutil.Process(int(ask("SELECT pg_backend_pid()")))
            with shop.session("SELECT") as victim:
                os.kill(int(victim("SELECT pg_backend_pid()")), signal.SIGKILL)
            wait_until(lambda: not bystander.is_running())
        probe = [*server.psql(), "-c", "SELECT"]
        wait_until(lambda: subprocess.run(probe, capture_output=True, check=False).returncode == 0)
        assert Table("cache", ("a",), 0) in shop.save(version).tables

        server.stop()
        server.make()
        server.start()
        shop.create()
        with pytest.raises(Unreachable, match="another server"):
            shop.database.restore(version._replace(server="9" * 19))
        with pytest.raises(Unreachable, match="another server"):
            shop.database.restore(version._replace(copy=""))
        shop.database.restore(version)
        assert shop.dump() == before
        with pytest.raises(Unreachable, match="another server"):
            shop.database.restore(version)


def test_a_damaged_copy_is_never_committed(shop, monkeypatch, tmp_path):
    version = shop.save()
    with copies.open_copy(version.copy) as copy:
        (tmp_path / "copy").write_bytes(copy.read().replace(b"1\ta\n", b"1\tz\n"))
    monkeypatch.setattr(copies, "open_copy", lambda _: (tmp_path / "copy").open("rb"))
    shop.sql("DELETE FROM items")
    with pytest.raises(Unreachable, match="damaged"):
        shop.database.restore(version)
    assert shop.sql("SELECT count(*) FROM items") == "0"


STATE = "SELECT (SELECT count(*) FROM items), last_value, lo_get(7) FROM items_id_seq"


def test_input_that_ends_anywhere_commits_nothing(shop):
    """This is what psql sees when we are killed."""
    shop.sql("SELECT lo_from_bytea(7, 'old')")
    version, saved = shop.save(), shop.sql(STATE)
    shop.sql("INSERT INTO items DEFAULT VALUES; SELECT lo_put(7, 0, 'new')")
    present = shop.sql(STATE)
    pieces = list(scripts.in_place(version.copy))
    script = b"".join(pieces)
    ends = list(itertools.accumulate(map(len, pieces)))[:-1]
    argv = [*shop.server.psql("dev"), "-v", "ON_ERROR_STOP=1", shop.name]
    for end in [*ends, *(end - 3 for end in ends[-16:]), len(script) - 3]:
        subprocess.run(argv, input=script[:end], capture_output=True, check=False)
        assert shop.sql(STATE) == present, script[:end][-80:]
    subprocess.run(argv, input=script, capture_output=True, check=True)
    assert shop.sql(STATE) == saved


def test_input_that_was_cut_short_is_reported(shop, monkeypatch):
    version = shop.save()
    monkeypatch.setattr(sessions, "in_blocks", lambda pieces: list(pieces)[:-2])
    with pytest.raises(Unreachable, match="before the end"):
        shop.database.restore(version)


# Restores, and kills itself or its client once that many pieces of input have been sent.
KILLED_RESTORE = """
import os, signal, sys, psutil
from guard.databases.uses import Address
from tracker.checkpoints.store.databases.postgresql import PostgreSql, sessions
from tracker.checkpoints.store.databases.protocol import Version
from tracker.checkpoints.store.databases.servers import clients_for

port, name, copy, server, victim, left = sys.argv[1:]
left = int(left)

def until_killed(pieces):
    global left
    for piece in pieces:
        yield piece
        left -= 1
        if left == 0:
            for process in psutil.Process().children() if victim == "client" else [psutil.Process()]:
                process.kill()

sessions.in_blocks = until_killed
clients = clients_for(Address("postgresql", "127.0.0.1", int(port), name, "maker"), [])
PostgreSql(clients).restore(Version(copy, server=server))
sys.exit(0 if left > 0 else 1)
"""


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_kill_leaves_the_old_data_or_the_new(server, is_replaced):
    shop = Shop(server, "maker", options="TEMPLATE template0 ENCODING 'LATIN1'" if is_replaced else "")
    shop.sql(SMALL + "SELECT lo_from_bytea(7, 'old')")
    version, saved = shop.save(), shop.sql(STATE)
    shop.drop()
    shop.create()
    shop.sql(SMALL + "INSERT INTO items DEFAULT VALUES; SELECT lo_from_bytea(7, 'new')")
    present, seen = shop.sql(STATE), set()
    busy = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'ringfence'"
    for point, victim in zip(itertools.count(2, 5), itertools.cycle(["us", "client"])):
        arguments = [str(server.port), shop.name, version.copy, version.server, victim, str(point)]
        argv = [sys.executable, "-c", KILLED_RESTORE, *arguments]
        done = subprocess.run(argv, capture_output=True, check=False)
        wait_until(lambda: server.sql(busy) == "0")
        seen.add(shop.sql(STATE))
        assert seen <= {present, saved}
        if done.returncode == 0:
            break
        assert point < 200, done.stderr
    assert seen == {present, saved}
    assert not drafts_on(server)

"""Saving and restoring on a real MariaDB, as root and as a user who has one database."""

import math
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext

import pytest

from tests.databases.servers import mariadb_server as mariadb_server
from tracker.checkpoints.store import copies
from tracker.checkpoints.store.databases import clients, dump_limits
from tracker.checkpoints.store.databases.clients import Clients
from tracker.checkpoints.store.databases.mysql import MySql
from tracker.checkpoints.store.databases.mysql.rows import RowDump
from tracker.checkpoints.store.databases.mysql.session import MySqlSession, quoted
from tracker.checkpoints.store.databases.protocol import Table, Unreachable
from tracker.checkpoints.store.databases.servers import clients_for, open_database

pytestmark = [pytest.mark.servers, pytest.mark.skipif(sys.platform == "win32", reason="needs a server")]

SHOP = """
CREATE TABLE customer (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(40) COLLATE utf8mb4_bin, boss INT,
  CONSTRAINT has_boss FOREIGN KEY (boss) REFERENCES customer (id), CONSTRAINT named CHECK (name <> ''));
CREATE TABLE bill (id INT AUTO_INCREMENT PRIMARY KEY, customer INT, total INT,
  FOREIGN KEY (customer) REFERENCES customer (id) ON DELETE CASCADE);
INSERT INTO customer (name) VALUES ('Ann'), ('Bo'), ('gone');
DELETE FROM customer WHERE id = 3;
INSERT INTO bill (customer, total) VALUES (1, 10), (2, 20);
CREATE FUNCTION twice (n INT) RETURNS INT DETERMINISTIC RETURN n * 2;
CREATE VIEW z_totals AS SELECT customer, twice(total) AS total FROM bill;
CREATE VIEW a_large AS SELECT * FROM z_totals WHERE total > 30;
CREATE TRIGGER z_first BEFORE INSERT ON bill FOR EACH ROW SET NEW.total = NEW.total + 1;
CREATE TRIGGER a_second BEFORE INSERT ON bill FOR EACH ROW SET NEW.total = NEW.total * 10;
CREATE EVENT tidy ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' DO DELETE FROM bill;
SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES';
DELIMITER //
CREATE PROCEDURE talk () BEGIN
  -- It's a comment; and it stays.
  SELECT 'é\\' AS "a;b";
  SELECT '
USE other;
DELIMITER ;
';
END//
"""
MIGRATION = """
DROP VIEW a_large; DROP TRIGGER z_first; DROP PROCEDURE talk; DROP EVENT tidy;
ALTER TABLE customer DROP FOREIGN KEY has_boss, DROP COLUMN boss;
DELETE FROM customer WHERE id = 1;
INSERT INTO customer (name) VALUES ('Cy');
CREATE TABLE a_large (id INT PRIMARY KEY, CONSTRAINT has_boss FOREIGN KEY (id) REFERENCES customer (id));
CREATE VIEW newer AS SELECT 1 AS one;
CREATE PROCEDURE newer () SELECT 1;
CREATE TRIGGER z_first BEFORE INSERT ON a_large FOR EACH ROW SET @x = 1;
ALTER DATABASE CHARACTER SET latin1;
"""
VALUES = r"""
SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', time_zone = '+05:00';
CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, a TEXT CHARSET utf8mb4, b BLOB,
  c VARCHAR(9) CHARSET latin1,
  d BIT(9), e DOUBLE, f DECIMAL(30, 10), g TIMESTAMP(6) NULL, h DATE, i ENUM('x', 'y\'s'), j JSON, k POINT,
  l TIME, m YEAR, n SET('a', 'b'), o BIGINT UNSIGNED, p BINARY(3) DEFAULT 'ab' {more}) ENGINE {engine};
INSERT INTO t (id, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o) VALUES
  (0, '😀\n\t\r\n\0\\''"); DROP TABLE t; -- \Z', x'00ff275c0a0d', 'é', b'100000001', 0.1e0 + 0.2e0,
   12345678901234567890.0123456789, '2024-03-31 02:30:00.123456', '2024-02-30', 'y\'s', '{{"a": "\\n😀"}}',
   POINT(1.5, 2), '-100:00:00', 0, 'a,b', 18446744073709551615),
  (7, 'NULL', '', '!', 0, -1e-300, 0, 0, '0000-00-00', 'wrong', NULL, NULL, NULL, 2001, '', 0);
INSERT INTO t (id) VALUES (8);
"""


class Site:
    """A site is one database of the test's own, with a user who has all rights on it and no others."""

    def __init__(self, server, name="shop", user="dev"):
        self.server, self.name, self.user = server, name, user
        server.sql(
            f"DROP DATABASE IF EXISTS other; DROP DATABASE IF EXISTS {quoted(name)};"
            f"CREATE DATABASE {quoted(name)} CHARSET utf8mb4 COLLATE utf8mb4_unicode_ci;"
            f"DROP USER IF EXISTS dev; CREATE USER dev; GRANT ALL ON {quoted(name)}.* TO dev"
        )
        self.database = MySql(clients_for(server.address(name, user)))

    def sql(self, text, user=None):
        return self.server.sql(text, self.name, user or self.user)

    def save(self, last=None):
        return self.database.save(math.inf, last)

    def content(self):
        """Return all that the database has, as told by another program than ours."""
        client, *_ = self.server.client()
        argv = [
            f"{client}-dump" if client.endswith("mariadb") else f"{client}dump",
            "--no-defaults",
            "-uroot",
        ]
        argv += [
            "-h127.0.0.1",
            f"-P{self.server.port}",
            "--skip-comments",
            "--hex-blob",
            "-RE",
            "-B",
            self.name,
        ]
        done = subprocess.run(argv, capture_output=True, check=False)
        assert done.returncode == 0 or b"Unknown database" in done.stderr, done.stderr
        return done.stdout.replace(b" CHARACTER SET utf8mb4 COLLATE", b" COLLATE")

    @contextmanager
    def connected(self, statements, database=None):
        """Keep a connection open and idle after those statements, as a dev server does."""
        argv = [*self.server.client(self.user), "--unbuffered", database or self.name]
        with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as app:
            app.stdin.write(f"{statements}; SELECT 'ready';\n")
            app.stdin.flush()
            assert "ready\n" in iter(app.stdout.readline, "")
            yield app


@pytest.fixture
def site(mariadb_server):
    return Site(mariadb_server)


@pytest.mark.parametrize("user", ["root", "dev"])
def test_a_migration_is_undone_and_redone(mariadb_server, user):
    site = Site(mariadb_server, user=user)
    site.sql(SHOP)
    before, content_before = site.save(), site.content()
    assert before.tables == (
        Table("bill", ("id", "customer", "total"), 2),
        Table("customer", ("id", "name", "boss"), 2),
    )
    site.sql(MIGRATION)
    assert not site.database.is_still(before)
    after, content_after = site.save(before), site.content()

    site.database.restore(before)
    assert site.content() == content_before
    assert site.database.is_still(before)
    site.database.restore(after)
    assert site.content() == content_after
    assert site.save().copy == after.copy


@pytest.mark.parametrize(
    ("more", "engine"),
    [("", "InnoDB"), ("", "MyISAM"), (", q INT AS (LENGTH(a)) STORED, r INT INVISIBLE DEFAULT 4", "InnoDB")],
)
def test_every_kind_of_value_comes_back(site, more, engine):
    site.sql(VALUES.format(more=more, engine=engine))
    version, content = site.save(), site.content()
    site.sql("TRUNCATE t")
    site.database.restore(version)
    assert site.content() == content
    assert site.database.is_still(version)


def test_a_float_keeps_the_digits_that_the_dump_program_drops(site):
    site.sql(
        "CREATE TABLE t (a FLOAT, b FLOAT(8, 2)); INSERT INTO t VALUES (37.774929, 1.1), (16777216, NULL)"
    )
    version, exact = site.save(), site.sql("SELECT a + 0e0, b + 0e0 FROM t")
    site.sql("UPDATE t SET a = 37.7749")
    site.database.restore(version)
    assert site.sql("SELECT a + 0e0, b + 0e0 FROM t") == exact


def test_sequences_come_back(site):
    site.sql(
        "CREATE SEQUENCE numbers NOCACHE; CREATE TABLE t (id INT DEFAULT NEXTVAL(numbers), a INT);"
        "INSERT INTO t (a) VALUES (1), (2)"
    )
    version, content = site.save(), site.content()
    for change in ("DO NEXTVAL(numbers)", "DROP TABLE t; DROP SEQUENCE numbers"):
        site.sql(change)
        assert not site.database.is_still(version)
        site.database.restore(version)
        assert site.content() == content
    assert site.sql("INSERT INTO t (a) VALUES (3); SELECT MAX(id) FROM t") == "3"


@pytest.mark.parametrize("name", ["my-shop.v2", "a`b'c\"; é", "--help"])
def test_names_stay_names(mariadb_server, name):
    site = Site(mariadb_server, name)
    parent, child = quoted("x`; DROP\n TABLE é"), quoted("') REFERENCES `t` (\\")
    site.sql(
        f"CREATE TABLE {parent} ({child} INT PRIMARY KEY COMMENT ') REFERENCES `t` (');"
        f"CREATE TABLE t (a INT, CONSTRAINT {parent} FOREIGN KEY (a) REFERENCES {parent} ({child}));"
        f"CREATE VIEW {child} AS SELECT * FROM t; INSERT INTO {parent} VALUES (1); INSERT INTO t VALUES (1)"
    )
    version = site.save()
    site.sql(f"DROP VIEW {child}; DROP TABLE t, {parent}")
    site.database.restore(version)
    assert site.sql(f"SELECT * FROM {child}, {parent}") == "1\t1"
    assert site.save().copy == version.copy


def test_a_database_that_differs_only_in_case_is_left_out(site):
    site.server.sql("CREATE DATABASE SHOP; CREATE PROCEDURE SHOP.p () SELECT 1; CREATE TABLE SHOP.t (a INT)")
    try:
        assert MySql(clients_for(site.server.address("shop"))).save(math.inf).tables == ()
    finally:
        site.server.sql("DROP DATABASE SHOP")


def test_a_dropped_database_comes_back_and_a_new_one_goes(site):
    site.sql(SHOP)
    version, content = site.save(), site.content()
    site.sql("DROP DATABASE shop")
    missing = site.save(version)
    assert (missing.copy, missing.tables) == ("", ())
    site.database.restore(version)
    assert site.content() == content
    assert not site.database.is_still(missing)
    site.database.restore(missing)
    assert site.server.sql("SHOW DATABASES LIKE 'shop'") == ""


def test_a_view_that_has_lost_its_column_stops_neither_save_nor_restore(site):
    site.sql("CREATE TABLE t (a INT, b INT); INSERT INTO t VALUES (1, 2); CREATE VIEW v AS SELECT b FROM t")
    before = site.save()
    site.sql("ALTER TABLE t DROP b")
    after = site.save()
    site.database.restore(before)
    assert site.sql("SELECT * FROM v") == "2"
    site.database.restore(after)
    assert site.sql("SELECT * FROM t") == "1"


def test_the_dump_is_skipped_only_while_nothing_has_changed(site):
    site.sql("CREATE TABLE t (a INT); INSERT INTO t VALUES (1)")
    # InnoDB's own tidying moves its log too, for a moment.
    version = site.save()
    for _ in range(50):
        last, version = version, site.save(version)
        if version is last:
            break
    assert version is last
    with site.connected("BEGIN; UPDATE t SET a = 2") as app:
        during = site.save(version)
        assert during.copy == version.copy
        app.communicate("COMMIT;")
    assert site.save(during).copy != version.copy

    site.sql("ALTER TABLE t ENGINE MyISAM")
    version = site.save()
    site.sql("UPDATE t SET a = 3")
    assert site.save(version).copy != version.copy


def test_one_changed_row_adds_little_to_the_store(site, monkeypatch):
    # Each dump is packed at once, as upkeep would do later.
    monkeypatch.setattr(copies.Batch, "put_in_haste", copies.Batch.put_chunks)
    site.sql(
        "CREATE TABLE t (id INT PRIMARY KEY, a TEXT);"
        "INSERT INTO t SELECT seq, SHA2(seq, 512) FROM seq_1_to_40000"
    )
    version, used = site.save(), copies.used_bytes()
    assert version.tables[0].rows == 40_000
    site.sql("UPDATE t SET a = 'short' WHERE id = 20000")
    assert site.save(version).copy != version.copy
    assert copies.used_bytes() - used < used / 10
    site.database.restore(version)
    assert site.database.is_still(version)


@pytest.mark.parametrize("doing", ["DO 1", "BEGIN; UPDATE bill SET total = 0"])
def test_a_restore_gets_past_a_dev_server(site, doing):
    site.sql(SHOP)
    version, content = site.save(), site.content()
    site.sql(MIGRATION)
    with site.connected(doing) as app:
        site.database.restore(version)
        if doing == "DO 1":
            assert app.communicate("SELECT COUNT(*) FROM bill;")[0] == "2\n"
    assert site.content() == content


def test_a_save_gives_up_on_a_locked_table_and_ends_no_connection(site):
    site.sql("CREATE TABLE t (a INT)")
    with site.connected("LOCK TABLES t WRITE") as app:
        with pytest.raises(Unreachable, match=r"too long|holds a lock"):
            site.database.save(time.monotonic() + 1)
        assert app.communicate("SELECT 5;")[0] == "5\n"


@pytest.mark.parametrize(
    ("as_root", "reason"),
    [
        ("REVOKE TRIGGER ON shop.* FROM dev", "lacks rights on it: TRIGGER"),
        ("REVOKE ALL ON shop.* FROM dev; GRANT ALL ON shop.t TO dev", "lacks rights on it: SELECT"),
        ("REVOKE ALL ON shop.* FROM dev", "Access denied"),
        ("CREATE VIEW v AS SELECT 1", "the view v belongs to root"),
        ("CREATE TABLE m (a INT) ENGINE MERGE", "the table m has the engine"),
        ("ALTER TABLE t ADD SYSTEM VERSIONING", "keeps a history"),
        ("INSERT INTO t VALUES (1, REPEAT('x', @@max_allowed_packet * 0.6))", "max_allowed_packet"),
        (
            "ALTER TABLE t ADD f FLOAT; INSERT INTO t VALUES (1, REPEAT('x', @@max_allowed_packet * 0.6), 1)",
            "max_allowed_packet",
        ),
        (
            "CREATE DATABASE other; GRANT ALL ON other.* TO dev;"
            "CREATE TABLE other.o (a INT, FOREIGN KEY (a) REFERENCES shop.t (a))",
            "other.o of another database",
        ),
    ],
)
def test_what_could_not_be_restored_is_not_saved(site, as_root, reason):
    site.sql(f"CREATE TABLE t (a INT PRIMARY KEY, b LONGBLOB); {as_root}", "root")
    with pytest.raises(Unreachable, match=reason):
        site.save()


def test_rights_count_from_a_role_and_a_pattern(site):
    site.server.sql(
        r"REVOKE ALL ON shop.* FROM dev; CREATE ROLE IF NOT EXISTS maker; GRANT ALL ON `sh%`.* TO maker;"
        "GRANT maker TO dev; SET DEFAULT ROLE maker FOR dev"
    )
    site.database.check(math.inf)


def test_a_schema_that_changes_during_the_dump_is_not_saved(site, monkeypatch):
    site.sql("CREATE TABLE t (a INT)")
    dump = RowDump.__iter__
    monkeypatch.setattr(
        RowDump, "__iter__", lambda rows: (site.sql("ALTER TABLE t ADD b INT"), dump(rows))[1]
    )
    with pytest.raises(Unreachable, match="schema changed"):
        site.save()


def test_another_server_is_refused_unless_it_stands_in_for_the_first(site):
    site.sql("CREATE TABLE t (a INT); INSERT INTO t VALUES (1)")
    version = site.save()._replace(server="an earlier container")
    # The new container has the old volume.
    site.sql("DELETE FROM t")
    site.database.restore(version)
    # It belongs to another project.
    site.sql("DROP TABLE t; CREATE TABLE theirs (a INT)")
    for each in (version, version._replace(copy="", stamp="")):
        with pytest.raises(Unreachable, match="another server"):
            site.database.restore(each)
    # It has a new volume.
    site.sql("DROP TABLE theirs")
    site.database.restore(version)
    assert site.sql("SELECT * FROM t") == "1"


def test_a_copy_that_cannot_be_loaded_changes_nothing(site):
    site.sql("CREATE TABLE t (a INT); INSERT INTO t VALUES (1)")
    version, content = site.save(), site.content()
    with copies.open_copy(version.copy) as copy, copies.Batch() as batch:
        wrong = batch.put_chunks([copy.read(), b"(2); CREATE TABLE more (a INT);\n"])
    for name, reason in ((wrong, "more than values"), ("0" * 64, "damaged or gone")):
        with pytest.raises(Unreachable, match=reason):
            site.database.restore(version._replace(copy=name))
        assert site.content() == content
    with pytest.raises(Unreachable, match="one of the database shop"):
        MySql(clients_for(site.server.address("other"))).restore(version)


class Killed(BaseException):
    pass


@contextmanager
def killed_after(statements, monkeypatch):
    """Stop as a kill of the clients too would, after that many changing statements and half the next."""
    run, left = Clients.run, statements

    def run_until_killed(self, program, arguments, *, stdin, **options):
        nonlocal left
        script = list(stdin)
        # The first four set the session up.
        if b"GET_LOCK" in b"".join(script[:4]):
            if left < len(script[4:]):
                *whole, cut = script[: 4 + left + 1]
                # This one is always short, and a pipe takes a short write whole or not at all.
                size = len(cut) if cut.startswith(b"CREATE DATABASE") else len(cut) // 2
                try:
                    run(self, program, arguments, stdin=[*whole, cut[:size]], **options)
                finally:
                    raise Killed
            left -= len(script[4:])
        return run(self, program, arguments, stdin=script, **options)

    def run_apart_until_killed(self, program, arguments, script, **options):
        run_until_killed(self, program, arguments, stdin=script, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Clients, "run", run_until_killed)
        patch.setattr(Clients, "run_apart", run_apart_until_killed)
        yield


@pytest.mark.parametrize(
    ("change", "step"), [(MIGRATION, 5), ("DROP DATABASE shop", 13)], ids=["changed", "dropped"]
)
def test_a_kill_between_statements_leaves_the_old_data_or_the_new(site, monkeypatch, change, step):
    site.sql(SHOP)
    new, new_content = site.save(), site.content()
    site.sql(change)
    old, old_content = site.save(), site.content()
    outcomes = []
    for statements in range(0, 1000, step):
        try:
            with killed_after(statements, monkeypatch):
                site.database.restore(new)
            break
        except Killed:
            pass
        rows = "SELECT GROUP_CONCAT(name ORDER BY id), (SELECT COUNT(*) FROM bill) FROM customer"
        seen = site.sql(rows) if old.copy else None
        is_new = {old.copy: False, new.copy: True}[site.save().copy]
        assert seen in (None, "Ann,Bo\t2" if is_new else "Bo,Cy\t1")
        assert site.content() == (new_content if is_new else old_content)
        outcomes.append(is_new)
        if is_new:
            site.database.restore(old)
    assert outcomes == sorted(outcomes)
    assert set(outcomes) == {False, True}


def test_what_the_user_makes_after_a_killed_restore_stays(site, monkeypatch):
    site.sql("CREATE TABLE t (a INT)")
    version = site.save()
    site.sql("CREATE VIEW stale AS SELECT 1 AS one")
    with pytest.raises(Killed), killed_after(7, monkeypatch):
        site.database.restore(version)
    site.sql("CREATE VIEW mine AS SELECT 1 AS one; INSERT INTO t VALUES (1)")
    assert site.save().tables == (Table("t", ("a",), 1),)
    assert site.sql("SHOW TABLES").split() == ["mine", "t"]


@pytest.mark.parametrize(("word", "is_restored"), [("INSERT INTO", False), ("EXECUTE swap", True)])
def test_a_restore_whose_connection_is_lost_clears_up_or_finishes(site, monkeypatch, word, is_restored):
    site.sql(SHOP)
    version, new_content = site.save(), site.content()
    site.sql(MIGRATION)
    old_content, in_turn = site.content(), MySqlSession._in_turn

    def with_kill(session, statements):
        script = []
        for statement in statements:
            script.append(statement)
            if word in str(statement):
                script.append("KILL CONNECTION_ID()")
        return in_turn(session, script)

    monkeypatch.setattr(MySqlSession, "_in_turn", with_kill)
    with nullcontext() if is_restored else pytest.raises(Unreachable):
        site.database.restore(version)
    assert site.content() == (new_content if is_restored else old_content)


def test_a_database_too_large_for_the_time_or_the_store_is_given_up(site, monkeypatch):
    site.sql("CREATE TABLE t (a INT)")
    with monkeypatch.context() as patch, pytest.raises(Unreachable, match="too much for the time"):
        patch.setattr(dump_limits, "_BYTES_A_SECOND", 1)
        site.database.save(time.monotonic() + 600)
    monkeypatch.setattr(copies.Room, "in_store", lambda *_, **__: 0)
    with pytest.raises(Unreachable, match="no room"):
        site.save()


def test_a_view_that_can_no_longer_be_made_does_not_stop_later_saves(site, monkeypatch):
    site.sql("CREATE TABLE t (a INT, b INT); CREATE VIEW v AS SELECT b FROM t")
    version = site.save()
    site.sql("DROP VIEW v")
    with pytest.raises(Killed), killed_after(6, monkeypatch):
        site.database.restore(version)
    site.sql("ALTER TABLE t DROP b")
    assert site.save().tables == (Table("t", ("a",), 0),)
    assert site.sql("SHOW TABLES") == "t"


def test_a_view_of_a_table_that_has_gone_elsewhere_stops_the_restore_before_the_swap(mariadb_server):
    site = Site(mariadb_server, user="root")
    site.sql("CREATE DATABASE other; CREATE TABLE other.o (a INT); CREATE VIEW v AS SELECT a FROM other.o")
    version = site.save()
    site.sql("DROP VIEW v; DROP DATABASE other; CREATE TABLE t (a INT)")
    with pytest.raises(Unreachable, match="other"):
        site.database.restore(version)
    assert site.sql("SHOW TABLES") == "t"


def test_an_emoji_in_a_definition_comes_back(site):
    site.sql(
        "CREATE TABLE t (a ENUM('x', '😀', 'it''s?') DEFAULT '😀', b VARCHAR(9) NOT NULL DEFAULT '📁?',"
        "c SET('y', '😎')); INSERT INTO t VALUES ('😀', '', 'y,😎')"
    )
    version = site.save()
    site.sql("DROP TABLE t")
    site.database.restore(version)
    assert site.database.is_still(version)
    assert site.sql("INSERT INTO t (c) VALUES (2); SELECT * FROM t") == "😀\t\ty,😎\n😀\t📁?\t😎"


def test_a_user_with_a_password_needs_no_dump_program(site, monkeypatch):
    site.sql("CREATE TABLE t (a TEXT); INSERT INTO t VALUES ('one')")
    site.server.sql("ALTER USER dev IDENTIFIED BY 'pass word'")
    find = clients.find_program
    monkeypatch.setattr(clients, "find_program", lambda name, *rest: name == "mysql" and find(name, *rest))
    database = open_database(site.server.address("shop", "dev"), ["outdated", "pass word"])
    version = database.save(math.inf)
    site.sql("TRUNCATE t", "root")
    database.restore(version)
    assert site.sql("SELECT * FROM t", "root") == "one"

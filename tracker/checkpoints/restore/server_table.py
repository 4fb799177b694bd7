"""Lists what is known of each database server: how to recognise its data folder, and to see that it runs."""

from __future__ import annotations

from typing import NamedTuple

from guard.databases.uses import MYSQL, POSTGRESQL


class Server(NamedTuple):
    """This is what is known of one kind of database server.

    All names of files are relative to the data folder.
    """

    name: str
    # A folder is its data folder if it has all the names of one of these groups.
    signs: tuple[tuple[str, ...], ...]
    # The names of its processes.
    programs: tuple[str, ...]
    # Patterns for its files, if it may share the folder with others. `*` matches slashes too.
    members: tuple[str, ...] = ()
    # A file that has content while it runs. A clean stop removes or empties it, and a crash does not.
    running_mark: str = ""
    # A pattern for the file whose first line is the id of its process.
    pid_file: str = ""
    # Whether the second line of that file is the data folder, as the server knows it.
    pid_file_names_folder: bool = False
    # The files on which it holds a POSIX lock while it runs.
    locked: tuple[str, ...] = ()
    # The option that names the folder. Without one, the server makes the folder its working folder.
    folder_option: str = ""
    # An ending and first bytes, which give away one of its files under a name that the user has chosen.
    dump_ending: str = ""
    dump_starts: tuple[bytes, ...] = ()
    # Its name in an address, if its databases are also saved one by one.
    engine: str = ""


SERVERS = (
    Server(
        "PostgreSQL",
        # Each database's own folder has a PG_VERSION too, and pg_wal may be kept elsewhere.
        signs=(
            ("PG_VERSION", "global"),
            ("pg_wal", "global"),
            ("pg_wal", "base"),
            ("pg_xact", "base"),
            ("postmaster.pid", "postmaster.opts"),
        ),
        programs=("postgres", "postmaster"),
        running_mark="postmaster.pid",
        pid_file="postmaster.pid",
        pid_file_names_folder=True,
        engine=POSTGRESQL,
    ),
    Server(
        "MySQL/MariaDB",
        # One stray file must not make a whole project into a data folder.
        signs=(
            ("ibdata1", "mysql"),
            ("ibdata1", "ib_logfile0"),
            ("ibdata1", "#innodb_redo"),
            ("mysql.ibd", "undo_001"),
            ("aria_log_control", "mysql"),
        ),
        programs=("mysqld", "mariadbd"),
        running_mark="ibtmp1",
        pid_file="*.pid",
        locked=("ibdata1", "aria_log_control"),
        engine=MYSQL,
    ),
    Server(
        "MongoDB",
        signs=(("mongod.lock",), ("_mdb_catalog.wt",), ("WiredTiger.turtle",), ("WiredTiger.wt",)),
        programs=("mongod",),
        members=(
            "WiredTiger*",
            "*.wt",
            "mongod.lock",
            "storage.bson",
            "journal",
            "journal/WiredTiger*",
            "diagnostic.data",
            "diagnostic.data/*",
            "_tmp",
            "_tmp/*",
        ),
        running_mark="mongod.lock",
        pid_file="mongod.lock",
        locked=("WiredTiger.lock",),
        folder_option="--dbpath",
    ),
    Server(
        "Redis",
        signs=(("dump.rdb",), ("appendonlydir",), ("appendonly.aof",)),
        programs=("redis-server", "valkey-server"),
        members=(
            "dump.rdb",
            "temp-*.rdb",
            "temp-*.aof",
            "appendonly.aof",
            "appendonlydir",
            "appendonlydir/*",
            "*.aof.manifest",
            "*.base.aof",
            "*.base.rdb",
            "*.incr.aof",
        ),
        dump_ending=".rdb",
        dump_starts=(b"REDIS0", b"VALKEY0"),
    ),
)

# These run containers in a virtual machine, whose processes and locks cannot be seen from outside it.
CONTAINER_MACHINES = ("com.docker.backend", "orbstack helper", "limactl", "gvproxy")

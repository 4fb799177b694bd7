"""What all tests share. Above all, it keeps them away from the real user's home, settings and caches."""

import gc
import itertools
import json
import os
import re
import sys
import sysconfig
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests import own_servers
from tests.missing_tools import missing
from tracker.hosts.registry import AGENT_VARIABLES

_untimed = settings(deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow])
settings.register_profile("seeded", _untimed, derandomize=True, max_examples=100)
settings.register_profile("long", _untimed, derandomize=False, max_examples=5000, print_blob=True)
settings.load_profile("seeded")

_tallied = defaultdict(set)
_FOLDERS_IN_A_GROUP = 100
_MEMORY_DISK = "/dev/shm"
_NEEDED_MEMORY_BYTES = 4 * 2**30

pytest_plugins = ["tests.systems.windows"] if sys.platform == "win32" else []

# These need Linux's namespaces, and cannot even be imported on Windows.
collect_ignore = [] if sys.platform == "linux" else ["end_to_end"]

# Each marker, with the fixtures and the files that give it to a test without a decorator.
_MARKED = {
    "hosts": {"stage"},
    "sandbox": {"sandbox"},
    "servers": {
        "postgres",
        "postgres_server",
        "mariadb",
        "mariadb_server",
        "redis",
        "live_postgres",
        "live_redis",
        "frameworks",
    },
    "case_blind": {"case_blind_disk"},
    "crash": {"test_crashes.py"},
    "slow": {"test_state_machine.py"},
}


def pytest_addoption(parser):
    parser.addoption(
        "--case-blind", action="store_true", help="put each tmp_path on a disk that ignores case"
    )


def pytest_configure(config):
    if not (config.option.file_or_dir or config.option.markexpr):
        config.option.markexpr = f"not ({' or '.join(_MARKED)})"
        _keep_temporary_files_in_memory(config)
    # Or each of the many processes that the tests start would compile our modules again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # Ringfence's programs set the same. By default, Python would look for garbage again and again.
    gc.set_threshold(50_000)
    own_servers.install(sysconfig.get_path("purelib"), os.environ.get("HOME"))


def _keep_temporary_files_in_memory(config):
    """Moves the run's temporary folder to Linux's tmpfs, unless the user has chosen one."""
    if sys.platform != "linux" or config.option.basetemp or "TMPDIR" in os.environ:
        return
    if not os.access(_MEMORY_DISK, os.W_OK):
        return
    disk = os.statvfs(_MEMORY_DISK)
    if disk.f_flag & os.ST_NOEXEC or disk.f_bavail * disk.f_frsize < _NEEDED_MEMORY_BYTES:
        return
    folder = tempfile.TemporaryDirectory(dir=_MEMORY_DISK, ignore_cleanup_errors=True)
    config.add_cleanup(folder.cleanup)
    os.environ["TMPDIR"] = tempfile.tempdir = folder.name
    config.option.basetemp = os.path.join(folder.name, "tests")


def pytest_xdist_auto_num_workers(config):
    """For single files, starting workers takes longer than it saves. None leaves the number to xdist."""
    paths = config.option.file_or_dir
    return 0 if paths and not any(map(os.path.isdir, paths)) else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        names = {*item.fixturenames, item.path.name}
        for marker, signs in _MARKED.items():
            if names & signs:
                item.add_marker(marker)


def pytest_collection_finish():
    # Or each full collection of garbage would look through thousands of tests again.
    gc.freeze()


@pytest.fixture(scope="session")
def sandbox():
    from corpus.sandbox import Sandbox, SandboxError

    try:
        return Sandbox()
    except SandboxError as error:
        missing(str(error))


@pytest.fixture(scope="session")
def case_blind_disk(tmp_path_factory):
    """A folder in which names ignore their case and Unicode form. A Mac's own disk will do."""
    from corpus.case_blind import MountError, mounted

    own = tmp_path_factory.mktemp("disk").resolve()
    (own / "\N{LATIN SMALL LETTER E WITH ACUTE}").touch()
    if (own / "E\N{COMBINING ACUTE ACCENT}").exists():
        yield own
        return
    try:
        with mounted() as disk:
            yield disk
    except MountError as error:
        missing(str(error))


@pytest.fixture
def case_blind_path(case_blind_disk):
    """An empty folder on that disk."""
    return Path(tempfile.mkdtemp(dir=case_blind_disk))


@pytest.fixture(scope="session")
def new_folder(tmp_path_factory):
    """Makes an empty folder whose name starts with the given text.

    The folders are made in groups. pytest's own would all have one parent, and both pytest and Ringfence
    would list its thousands of names again in each test.
    """
    numbers = itertools.count()

    def make(start):
        group, number = divmod(next(numbers), _FOLDERS_IN_A_GROUP)
        parent = tmp_path_factory.getbasetemp() / str(group)
        if number == 0:
            parent.mkdir(mode=0o700)
        folder = parent / f"{start}-{number}"
        folder.mkdir(mode=0o700)
        return folder

    return make


@pytest.fixture
def tmp_path(new_folder, request):
    if request.config.option.case_blind:
        return request.getfixturevalue("case_blind_path")
    # The name is cut short, since the path of a socket has room for only about 100 bytes.
    return new_folder(re.sub(r"\W", "_", request.node.name)[:24])


@pytest.fixture(scope="session")
def installation(sandbox):
    from corpus.installation import installed

    with installed() as ringfence:
        yield ringfence


@pytest.fixture(scope="session")
def tally():
    """Counts the distinct things under a label, for the summary of the run."""
    return lambda label, thing: _tallied[label].add(thing)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(item, call):
    # By way of the report, which reaches the summary from a parallel run's workers too.
    if call.when == "call":
        item.user_properties += [("tally", (label, len(things))) for label, things in _tallied.items()]
        _tallied.clear()


def pytest_terminal_summary(terminalreporter):
    counts = Counter()
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        counts.update(dict(value for name, value in report.user_properties if name == "tally"))
    for label, count in sorted(counts.items()):
        terminalreporter.write_line(f"{count:6} {label}")


@pytest.fixture(scope="session", autouse=True)
def scratch_cache(pytestconfig, tmp_path_factory):
    """One cache for all workers and runs, so that the tables are built only when their sources change."""
    if hasattr(pytestconfig, "cache"):
        cache = pytestconfig.cache.mkdir("tables")
    else:
        cache = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(cache))
        yield cache


@pytest.fixture(scope="session", autouse=True)
def no_waiting_for_the_disk():
    """Spares the test's own process the wait in `fsync`, which only a power cut could tell from none."""
    with pytest.MonkeyPatch.context() as patch:
        # Windows refuses it for a file that is open only for reading, and the tests should notice that.
        if os.name != "nt":
            # This still fails for a closed file.
            patch.setattr(os, "fsync", os.fstat)
        yield


@pytest.fixture(autouse=True)
def scratch_home(new_folder):
    """An empty home folder for each test. It lies outside `tmp_path`, which tests use as a project."""
    home = new_folder("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("USERPROFILE", str(home))
        patch.setenv("APPDATA", str(home / "AppData" / "Roaming"))
        patch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
        patch.setenv("XDG_STATE_HOME", str(home / ".local" / "state"))
        # Several hosts choose their shell by these, and the adapters follow them.
        patch.setenv("SHELL", "/bin/bash")
        patch.delenv("CLAUDE_CODE_SHELL", raising=False)
        # The tests play a person, even when an agent runs them.
        for variable in AGENT_VARIABLES:
            patch.delenv(variable, raising=False)
        yield home


@pytest.fixture
def user_settings(scratch_home):
    """Writes the user's settings file, from keys or from raw bytes, and returns its path."""
    return _settings_writer(scratch_home / ".config" / "ringfence" / "settings.json")


@pytest.fixture
def project_settings(tmp_path):
    """The same for the project at `tmp_path`."""
    return _settings_writer(tmp_path / ".ringfence.json")


def _settings_writer(path):
    def write(raw=None, /, **keys):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(json.dumps({"taskTracker": keys}).encode() if raw is None else raw)
        return path

    return write

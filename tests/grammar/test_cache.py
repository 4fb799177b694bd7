"""The cache of built data, and what a parse imports."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import grammar
from grammar.cache import Built, write


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "ringfence"


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "toy.lark"
    path.write_text("first")
    return path


@pytest.fixture
def builds():
    return []


@pytest.fixture
def built(cache, source, builds):
    def build():
        builds.append(source.read_text())
        return {"from": builds[-1]}

    return Built("toy", [str(source)], build)


def test_missing_data_is_built_once(built, builds, cache):
    assert built.load() == built.load() == {"from": "first"}
    assert builds == ["first"]
    assert len(list(cache.iterdir())) == 1


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-3], lambda data: data.replace(b"first", b"wrong")],
    ids=["emptied", "cut short", "altered"],
)
def test_a_damaged_cache_is_mended(built, builds, cache, damage):
    built.load()
    (path,) = cache.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert built.load() == built.load() == {"from": "first"}
    assert len(builds) == 2


def test_a_changed_source_is_built_anew(built, source):
    built.load()
    source.write_text("second")
    assert built.load() == {"from": "second"}


def test_a_read_only_folder_costs_only_time(built, builds, cache, monkeypatch):
    cache.mkdir(parents=True, mode=0o555)
    if os.access(cache, os.W_OK):
        # Permissions do not bind root.
        def refuse(*_paths):
            raise PermissionError

        monkeypatch.setattr(os, "replace", refuse)
    assert built.load() == built.load() == {"from": "first"}
    assert len(builds) == 2
    assert not list(cache.iterdir())


def test_a_file_in_place_of_the_folder_costs_only_time(built, cache):
    cache.parent.write_text("")
    assert built.load() == {"from": "first"}


def test_shipped_data_needs_no_cache(built, builds, cache):
    write(built.shipped_path(), {"from": "the wheel"})
    assert built.load() == {"from": "the wheel"}
    assert not builds
    assert not cache.exists()


def test_a_relative_cache_home_is_ignored(built, scratch_home, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    built.load()
    assert list((scratch_home / ".cache" / "ringfence").iterdir())


def modules_that_a_parse_imports(parser="lark"):
    program = (
        "import sys; sys.path.insert(0, sys.argv[1]); before = set(sys.modules); import grammar\n"
        "grammar.parse('a=1 b ${c} $((1)) {d,e} <<E | f\\nE', parser=sys.argv[2])\n"
        "print(*set(sys.modules) - before)"
    )
    command = [sys.executable, "-I", "-c", program, str(Path(grammar.__file__).parents[1]), parser]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def test_once_the_tables_are_cached_nothing_heavy_is_imported(cache):
    assert "lark" in modules_that_a_parse_imports()
    assert not modules_that_a_parse_imports() & {"lark", "bashlex", "typing", "dataclasses", "pathlib"}


def test_bashlex_is_imported_when_it_is_selected(cache):
    assert "bashlex" in modules_that_a_parse_imports("bashlex")

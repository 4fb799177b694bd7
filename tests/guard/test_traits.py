"""The traits of a model reach its effects and the report."""

from pathlib import Path

import pytest

from grammar.errors import RingfenceError
from guard import check, traits


def report(command, **programs):
    return check(command, root="/home/dev/project", policy={"programs": programs})


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git add .", "only-refs adds"),
        ("git mv a b", "only-refs"),
        ("git commit -m x", "only-refs edits-files reversible"),
        ("git apply fix.patch", "edits-files"),
        ("git pull", "moves-files stages-result needs-clean-tree"),
        ("git merge topic", "moves-files stages-result"),
        ("git restore a.txt", "moves-files stages-result checks-out-paths reversible"),
        ("git stash", "moves-files stashes"),
        ("git stash pop", "moves-files stashes"),
        ("git stash drop", "only-refs reversible"),
        ("git clean -fd", "moves-files removes-untracked reversible"),
        ("git reflog expire --all", "moves-files forgets"),
        ("git push --force", "only-refs pushes"),
        ("git fetch", "only-refs fetches"),
        ("git bisect good", "moves-files"),
        ("sudo sh -c 'gzip a.txt'", "makes-up-names"),
        ("rm a.txt", ""),
    ],
)
def test_each_effect_has_the_traits_of_its_program(command, expected):
    found = report(command)
    assert {effect.traits for effect in found.effects} == {frozenset(expected.split())}
    assert found.traits == set(expected.split())


def test_a_redirect_and_a_neighbour_do_not_get_a_programs_traits():
    found = report("git add . > log; touch a")
    assert [effect.program for effect in found.effects if effect.traits] == ["git add"]


@pytest.mark.parametrize(
    "command",
    [
        "docker compose up",
        "docker unheard-of",
        "./gradlew build",
        "mvnd package",
        "tmux send-keys 'make' Enter",
        "timeout 60 bazel build //...",
        "pnpm nx build",
        "with-secrets -- /usr/bin/docker compose up",
    ],
)
def test_a_client_of_a_daemon_delegates(command):
    assert traits.DELEGATES in report(command).traits


def test_a_script_that_is_followed_keeps_the_trait_of_its_name(tmp_path):
    (tmp_path / "gradlew").write_text('#!/bin/sh\nexec java -jar wrapper.jar "$@"\n')
    assert traits.DELEGATES in check("./gradlew build", root=tmp_path).traits


@pytest.mark.parametrize(
    "command",
    ["docker ps", "echo docker", "git stash list", "git clean -n", "mvn package", "ssh host git pull"],
)
def test_what_only_reads_or_runs_elsewhere_has_no_traits(command):
    assert report(command).traits == set()


def test_a_users_subcommands_inherit_traits_or_replace_them():
    commands = {
        "sync": {"changes": "repository:."},
        "mark": {"changes": "repository:.", "traits": "only-refs"},
    }
    tool = {"traits": "delegates", "commands": commands}
    assert report("tool sync", tool=tool).to_dict()["traits"] == ["delegates", "moves-files"]
    assert report("tool mark", tool=tool).to_dict()["effects"][0]["traits"] == ["only-refs"]


def test_an_unknown_trait_is_refused():
    with pytest.raises(RingfenceError, match=r"programs\.tool\.traits: unknown trait 'flies'"):
        report("tool", tool={"traits": "adds flies"})


def test_the_docs_name_every_trait():
    page = (Path(__file__).parents[2] / "docs" / "programs.md").read_text(encoding="utf-8")
    assert [trait for trait in traits.ALL if f"`{trait}`" not in page] == []

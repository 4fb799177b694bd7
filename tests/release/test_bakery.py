"""The steps, repositories, databases and open calls that 0.2.0 stored, as `sequel.py` tells."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from tests.release import sequel
from tests.release.test_checkpoints import files_of

pytestmark = pytest.mark.since("0.2.0")


@pytest.fixture
def bakery(user):
    return user.at("bakery")


@pytest.fixture
def idle(bakery):
    """The bakery, once its open calls have ended with no change. Their task is entry 10."""
    bakery.hook("claude", "baker", "PostToolUse", **sequel.menu_edit(bakery, "open"))
    bakery.announce("claude", "baker", sequel.OPAQUE, "PostToolUse")
    bakery.hook("claude", "baker", "Stop")
    return bakery


def orders_in(bakery):
    with closing(sqlite3.connect(bakery.project / "orders.db")) as database:
        return [item for (item,) in database.execute("SELECT item FROM orders")]


def test_the_log_lists_every_entry(bakery):
    log = {entry["id"]: entry for entry in bakery.json("log")}
    assert list(log) == list(range(10, 0, -1))
    assert (log[10]["state"], log[10]["prompt"]) == ("open", "Bake")
    assert {number: entry["kind"] for number, entry in log.items() if entry["kind"] != "task"} == {
        4: "undo",
        9: "restore",
    }
    assert (log[5]["step_ids"][:4], log[5]["added"], log[5]["removed"]) == (
        ["5.1", "5.2", "5.3", "5.4"],
        4,
        1,
    )
    assert [(file["path"], file["lost"]) for file in log[7]["files"]] == [("oven.iso", True)]
    assert [path.removeprefix(f"{bakery.project}/") for path in log[7]["remade"]] == ["node_modules"]
    assert all(log[number]["repositories"] for number in (1, 2, 3, 4, 8))


def test_an_entry_keeps_its_steps_and_questions(bakery):
    entry = bakery.json("show", "5")
    assert [(step["command"], list(files_of(step))) for step in entry["steps"] if step["files"]] == [
        ("Edit", ["menu.txt"]),
        ("echo Sugar. >>recipes.txt", ["recipes.txt"]),
        ("echo Eggs. >>recipes.txt", ["recipes.txt"]),
        (sequel.APPROVED, [f"{bakery.home}/.profile"]),
    ]
    assert [(question["command"], question["outcome"]) for question in entry["questions"]] == [
        (sequel.APPROVED, "approved"),
        (sequel.REFUSED, "not run"),
    ]
    assert "+Eggs." in bakery.ringfence("diff", "5.3").splitlines()


def test_steps_and_a_restore_can_be_taken_back(idle):
    idle.ringfence("undo", "9", "--yes")
    assert idle.read("recipes.txt") == "Flour and water.\nSugar.\nEggs.\n"
    idle.ringfence("undo", "5.1", "--yes")
    assert idle.read("menu.txt") == sequel.BAKERY_FILES["menu.txt"]
    idle.ringfence("undo", "5.4", "--yes")
    assert idle.read("../.profile") == sequel.PROFILE
    idle.ringfence("restore", "recipes.txt", "--from", "0", "--yes")
    assert idle.read("recipes.txt") == sequel.BAKERY_FILES["recipes.txt"]


def test_refs_the_stash_and_the_index_come_back_after_git_has_dropped_their_objects(idle):
    idle.git("checkout", "--", ".")
    idle.git("reflog", "expire", "--expire=now", "--all")
    idle.git("gc", "--quiet", "--prune=now")
    idle.ringfence("undo", "--git", "2", "--yes")
    assert idle.git("show", "rye:recipes.txt") == "Flour and water.\nRye.\n"
    assert idle.git("show", "stash:recipes.txt") == "Flour and water.\nSalt.\n"
    assert idle.git("show", ":menu.txt") == idle.read("menu.txt") == "bun 2\ntart 4\n"


def test_a_switch_and_an_undo_of_git_can_be_taken_back(idle):
    idle.ringfence("undo", "--git", "4", "--yes")
    assert (idle.git("tag"), idle.git("config", "oven.heat")) == ("opening\n", "220\n")
    idle.ringfence("undo", "--git", "1", "--yes")
    assert idle.git("branch", "--show-current") == "main\n"
    assert not (idle.project / "winter.txt").exists()


def test_a_deleted_repository_comes_back(idle):
    idle.ringfence("undo", "8", "--yes")
    flour = idle.at("bakery/vendor/flour")
    assert flour.git("show", "HEAD:sack.txt") == flour.read("sack.txt") == "25 kg\n"
    assert flour.git("status", "--porcelain") == ""
    flour.git("fsck", "--strict")


def test_a_database_gets_back_the_rows_that_were_in_its_write_ahead_log(idle):
    idle.ringfence("undo", "6", "--yes")
    assert orders_in(idle) == ["bun", "loaf"]


def test_an_opaque_call_and_a_file_tool_that_began_before_the_upgrade_end_after_it(bakery):
    bakery.write("bakery/menu.txt", "bun 4\n")
    bakery.hook("claude", "baker", "PostToolUse", **sequel.menu_edit(bakery, "open"))
    # Only the call's baseline has the first two as they were: git ignores one, and the other is uncommitted.
    bakery.run("sh", "-ec", "rm dough.txt; echo Burnt. >recipes.txt; echo crusty >loaf.txt")
    bakery.announce("claude", "baker", sequel.OPAQUE, "PostToolUse")
    bakery.hook("claude", "baker", "Stop")

    entry = bakery.json("show", "10")
    assert (entry["state"], entry["prompt"]) == ("settled", "Bake")
    assert files_of(entry) == {
        f"{bakery.home}/.bashrc": "created",
        "menu.txt": "modified",
        "dough.txt": "deleted",
        "recipes.txt": "modified",
        "loaf.txt": "created",
    }
    assert [question["outcome"] for question in entry["questions"]] == ["approved"]

    bakery.ringfence("undo", "--yes")
    restored = [bakery.read(name) for name in ("menu.txt", "dough.txt", "recipes.txt")]
    assert restored == ["bun 3\n", "Rising.\n", "Flour and water.\nSugar.\n"]
    assert not (bakery.project / "loaf.txt").exists()
    assert not (bakery.home / ".bashrc").exists()


def test_a_session_hears_of_a_restore_once(bakery):
    first, second = (
        json.dumps(bakery.hook("codex", "listener", "UserPromptSubmit", prompt="Hi")) for _ in "12"
    )
    assert "recipes.txt" in first
    assert "recipes.txt" not in second


def test_an_undo_that_waits_for_its_yes_can_be_asked_for_again(idle):
    offer = json.dumps(idle.hook("codex", "listener", "UserPromptSubmit", prompt="$ringfence-undo 5.1"))
    [code] = re.findall(r"yes (\d+)", offer)
    idle.hook("codex", "listener", "UserPromptSubmit", prompt=f"$ringfence-undo yes {code}")
    assert idle.read("menu.txt") == sequel.BAKERY_FILES["menu.txt"]


def test_a_yes_for_a_file_or_a_database_holds_for_its_session_alone(bakery):
    for host, session, command in [("claude", "baker", sequel.APPROVED), ("codex", "clerk", "dropdb ledger")]:
        assert bakery.announce(host, session, command) == "allow"
        assert bakery.announce(host, "other", command) in ("ask", "deny")


def test_the_log_follows_a_project_that_is_renamed(user):
    (user.home / "bakery").rename(user.home / "patisserie")
    patisserie = user.at("patisserie")
    patisserie.ringfence("undo", "5.1", "--yes")
    assert patisserie.read("menu.txt") == sequel.BAKERY_FILES["menu.txt"]

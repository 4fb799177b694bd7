"""The release's log, copies and open task. `story.py` tells how they came about."""

from tests.release import story
from tests.release.archive import items_in


def work_in(user):
    """The project's files, without those that Ringfence keeps there."""
    ours = (".pi/", ".ringfence.json", "TODO.md")
    return {name: item for name, item in items_in(user.project).items() if not name.startswith(ours)}


def files_of(entry):
    return {file["path"]: file["action"] for file in entry["files"]}


def test_the_log_lists_every_entry(user):
    log = {entry["id"]: entry for entry in user.json("log")}
    assert [(entry["kind"], entry["state"], entry["prompt"]) for entry in log.values()] == [
        ("task", "open", "Sell out"),
        ("rollback", "done", "Roll back to task 4: Greet"),
        ("undo", "done", "Undo task 4: Greet"),
        ("task", "settled", "Greet"),
        ("task", "settled", "Raise the price"),
        ("task", "settled", "Build"),
        ("task", "settled", "Tidy up\n\nAll of it."),
    ]
    assert files_of(log[1]) == {
        **dict.fromkeys([".env", "drafts", "drafts/empty", "drafts/plan.txt"], "deleted"),
        **dict.fromkeys(["current", "stock.txt"], "modified"),
        **dict.fromkeys(["out", "out/a"], "created"),
    }
    assert all(file["saved"] for entry in log.values() for file in entry["files"])
    assert (log[1]["host"], log[1]["session"], log[1]["root"]) == ("claude", "worker", str(user.project))
    assert [log[2]["commit"], log[1]["commit"]] == user.git("rev-list", "-2", "HEAD").split()
    [overwritten] = log[3]["overwritten"]
    assert overwritten["path"] == "prices.txt"
    assert user.run("cat", overwritten["kept"]).stdout == "tea 4, by hand\n"


def test_all_entries_can_be_taken_back_with_links_folders_and_modes(user):
    user.ringfence("undo", "6", "--yes")
    assert not (user.project / "hello.txt").exists()
    user.ringfence("rollback", "3", "--yes")
    user.ringfence("undo", "3", "--yes")
    user.ringfence("undo", "2", "--yes")
    report = user.ringfence("undo", "1", "--yes")
    work = work_in(user)
    assert work.pop("memo.txt").text == "Order more tea.\n"
    assert work == story.FIRST_FILES
    assert "ringfence roadmap reopen shop E0.S0.T0" in report


def test_a_call_that_began_before_the_upgrade_ends_after_it(user):
    before = work_in(user)
    user.finish("worker", story.RUNNING)
    user.call("worker", "echo again >>sales.txt")
    user.hook("claude", "worker", "Stop")

    entry = user.json("log")[0]
    assert (entry["id"], entry["state"], entry["prompt"]) == (7, "settled", "Sell out")
    named = {"sales.txt": "created", "memo.txt": "deleted", "stock.txt": "modified"}
    assert named.items() <= files_of(entry).items()
    # TODO.md is committed because its uncommitted lines are known to be ours.
    commit, *committed = user.git("show", "--format=%H", "--name-only").split()
    assert commit == entry["commit"]
    assert {"TODO.md", "sales.txt", "stock.txt"} <= set(committed)

    user.ringfence("undo", "--yes")
    del before["sales.txt"]
    assert work_in(user) == before


def test_the_next_prompt_closes_a_task_whose_call_never_ended(upgraded):
    user = upgraded()
    (user.project / "memo.txt").unlink()
    user.hook("claude", "worker", "UserPromptSubmit", prompt="Something else")
    entry = user.json("log")[0]
    assert (entry["id"], entry["state"], entry["prompt"]) == (7, "aborted", "Sell out")
    assert files_of(entry) == {"sales.txt": "created", "memo.txt": "deleted"}

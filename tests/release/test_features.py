"""The release's jobs, parks, roadmaps, trust, grants and sessions."""

import json

from tests.release import story


def test_jobs_keep_their_ends_and_their_news(user):
    jobs = sorted(user.json("jobs"), key=lambda job: job["number"])
    facts = "name", "command", "state", "exit_code", "timed_out", "patience", "shell"
    assert [tuple(map(job.get, facts)) for job in jobs] == [
        ("build", "echo built", "completed", 0, False, 60, "bash"),
        ("", "echo broken; exit 3", "failed", 3, False, 60, "bash"),
        ("", "sleep 60", "failed", 143, True, 30, "bash"),
        ("", "sleep 60", "killed", 143, False, 50, "bash"),
        ("", "sleep 2; echo late", "completed", 0, False, 1, "bash"),
    ]
    # What the release's supervisor runs when its job ends.
    user.run(user.python, "-I", "-m", "tracker.jobs.duties", "claude-runner", jobs[4]["id"], "record")

    first, second = (json.dumps(user.hook("claude", "runner", "UserPromptSubmit", prompt="Hi")) for _ in "12")
    assert [job["id"] in first for job in jobs] == [False, False, False, False, True]
    assert r"\nlate" in first
    assert jobs[4]["id"] not in second


def test_parks_keep_every_field(user):
    listed = user.json("park", "list", "--all")
    assert [(park["title"], park["status"]) for park in listed] == [
        ("Move the invoices", "active"),
        ("An old idea", "obsolete"),
    ]
    park = user.json("park", "show")
    assert {key: park[key] for key in story.PARK} == story.PARK
    assert (park["branch"], park["head"]) == ("main", user.git("rev-parse", "HEAD").strip())
    assert park["changedFiles"] == ["TODO.md", "hello.txt", "prices.txt"]


def test_a_roadmap_takes_an_update_from_an_earlier_revision(user):
    update = {"meta": {"title": "Tea shop", "ringfence": {"revision": 1}}, "epics": [{"id": "E0"}]}
    user.ringfence("roadmap", "plan", "shop", "--action", "update", text=json.dumps(update))
    roadmaps = {roadmap["id"]: roadmap for roadmap in user.json("roadmap", "--all")}
    assert {name: (each["title"], each["status"]) for name, each in roadmaps.items()} == {
        "shop": ("Tea shop", "active"),
        "stall": ("Market stall", "archived"),
    }
    done, doing = roadmaps["shop"]["epics"][0]["stories"][0]["tasks"]
    assert (done["status"], done["note"]) == ("done", "see out/a")
    assert done["ringfence"]["checkpoint"]["entries"] == [1]
    assert (doing["status"], doing["dependsOn"]) == ("doing", [done["eid"]])


def test_trust_and_grants_hold_and_a_refusal_can_be_answered(user):
    def answer(folders, session="asker"):
        return user.announce("codex", session, "touch " + " ".join(f"~/{name}/f" for name in folders.split()))

    assert answer("trusted once session anyone") == "allow"
    assert answer("session") == "allow"
    assert answer("session", session="other") == "deny"
    assert [answer("once"), answer("spent")] == ["deny", "deny"]
    assert "the Codex session" in user.ringfence("allow", "~/refused")


def test_a_session_keeps_its_root(user):
    assert user.announce("codex", "asker", "touch ../f", cwd=user.project / "out") == "allow"

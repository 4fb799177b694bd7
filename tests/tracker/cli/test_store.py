"""The commands about the store: `status`, `doctor --verify` and `forget PATH`."""

import io
import json
import os

import pytest

from tests.systems.shell import SYSTEM_PATH
from tests.tracker.checkpoints.store_layout import MIB, all_contents, keep_up, store
from tests.tracker.checkpoints.test_copies import spoil
from tests.tracker.checkpoints.workspace import IDENTITY, Agent, Folder
from tracker.checkpoints.store import copies
from tracker.checkpoints.store.copies import leases, packed
from tracker.checkpoints.store.reading import digest_of
from tracker.checkpoints.upkeep import rounds, schedule


@pytest.fixture
def repo(ringfence, tmp_path, scratch_home, monkeypatch):
    monkeypatch.setenv("PATH", SYSTEM_PATH)
    (scratch_home / ".gitconfig").write_text(IDENTITY)
    folder = Folder(tmp_path.resolve() / "project")
    folder.commit({"a.txt": "a\n", "b.txt": "b\n"})
    monkeypatch.chdir(folder.path)
    return folder


@pytest.fixture
def agent(repo):
    return Agent(repo, tracking=False)


def everything():
    return b"".join([*all_contents(), *(path.read_bytes() for path in store().rglob("*") if path.is_file())])


def test_status_has_each_projects_share_and_its_largest_files(ringfence, repo, agent, user_settings):
    user_settings(storeSize="2 GiB")
    repo.write({"app.db": os.urandom(3 * MIB), "logo.png": os.urandom(MIB // 2)})
    agent.task("echo row >> app.db")
    (other := Folder(repo.path.parent / "else")).write({"notes": "mine"})
    Agent(other, "two", tracking=False).task("rm notes")
    report = json.loads(ringfence("status", "--json")[1])["store"]
    first, second = report["projects"]
    assert (first["folder"], second["folder"], report["limit"]) == (
        str(repo.path),
        str(other.path),
        2 * 2**30,
    )
    assert [(file["path"], round(file["bytes"] / MIB * 2)) for file in first["largest"]] == [
        ("app.db", 6),
        ("logo.png", 1),
    ]
    assert 3.5 * MIB < first["bytes"] < report["bytes"] < 5 * MIB
    assert "of 2.0 GiB for all projects" in (text := ringfence("status")[1])
    assert "MiB  app.db" in text


@pytest.mark.parametrize("harm", ["chunk", "small file", "pack gone"])
def test_verify_names_the_entries_that_damage_touches(ringfence, repo, agent, harm):
    agent.task("echo x > a.txt")
    repo.write({"app.db": os.urandom(2 * MIB), ".env": "secret"})
    name = digest_of(str(repo / (file := ".env" if harm == "small file" else "app.db")))
    agent.task("rm app.db .env")
    agent.task("echo x > b.txt")
    keep_up()
    status, text, *_ = ringfence("doctor", "--verify")
    assert (status, "Store: every copy is sound." in text) == (0, True)
    record = packed.find(name)
    if harm == "pack gone":
        (store() / "packs" / f"{record.pack}.pack").unlink()
    else:
        spoil(packed.find(next(packed.chunks_in(record)).hex()) if harm == "chunk" else record)
    for _ in range(2):
        status, text, *_ = ringfence("doctor", "--verify", "--json")
        damage = [(each["entry"], each["paths"]) for each in json.loads(text)["damage"] if each["entry"]]
        assert (status, damage) == (1, [(2, [str(repo / file)])])
    assert f"entry 2: {file}" in ringfence("doctor", "--verify")[1]


def test_verify_has_a_file_that_is_still_there_saved_again(ringfence, repo, agent):
    repo.write({"app.db": (content := os.urandom(2 * MIB))})
    agent.task("touch first")
    spoil(packed.find(digest_of(str(repo / "app.db"))))
    status, text, *_ = ringfence("doctor", "--verify")
    assert (status, "next command saves this again: app.db" in text) == (0, True)
    agent.task("rm app.db", hidden=True)
    repo.undo()
    assert (repo / "app.db").read_bytes() == content


class TestForgetPath:
    @pytest.fixture
    def leaked(self, repo, agent):
        """The secret has versions in entries, between tasks, in an open task and in the baseline."""
        repo.write({"keys/.env": "secret-1\n" + "# " + "padding " * 200_000 + "\n"})
        agent.task("sed -i /^secret/s/1/2/ keys/.env; echo x > a.txt")
        repo.write({"keys/.env": "secret-3\n"})
        agent.task("sed -i s/3/4/ keys/.env")
        keep_up()
        agent.shell("sed -i s/4/5/ keys/.env")
        return repo

    @pytest.mark.parametrize("path", ["keys/.env", "keys"])
    def test_no_version_stays_and_the_rest_can_be_undone(self, ringfence, leaked, path):
        ringfence("diff", "2")
        status, text, *_ = ringfence("forget", path, "--yes")
        assert (status, "This deletes 5 versions of keys/.env." in text, "`skip`" in text) == (0, True, True)
        assert b"secret-" not in everything()
        assert leaked.read("keys/.env") == "secret-5\n"
        assert "keys/.env: it is lost" in ringfence("undo", "1", "--yes", "--partial")[1]
        assert (leaked.read("a.txt"), ringfence("doctor", "--verify")[0]) == ("a\n", 0)

    def test_upkeep_finishes_what_was_cut_short(self, ringfence, leaked, monkeypatch):
        with monkeypatch.context() as patch, leases.holding_a_slot():
            patch.setattr(rounds, "_WAITING_SECONDS", 0)
            assert ringfence("forget", "keys", "--yes")[0] == 2
        assert (b"secret-" in everything(), schedule.is_due()) == (True, True)
        keep_up()
        assert b"secret-" not in everything()

    def test_it_asks_first(self, ringfence, leaked, monkeypatch):
        monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
        assert (ringfence("forget", "keys")[0], ringfence("forget", "keys", "--dry-run")[0]) == (1, 0)
        assert b"secret-3" in everything()

    def test_the_file_is_saved_again_before_a_call_destroys_it(self, ringfence, leaked, agent):
        agent.settle()
        ringfence("forget", "keys", "--yes")
        agent.task("rm -r keys", hidden=True)
        leaked.undo()
        assert leaked.read("keys/.env") == "secret-5\n"

    def test_another_file_with_the_same_content_is_named_and_kept(self, ringfence, leaked, agent):
        agent.task("cp keys/.env backup")
        assert "Some of the content stays in the store as backup." in ringfence("forget", "keys", "--yes")[1]
        assert copies.is_sound(digest_of(str(leaked / "backup")))

    def test_so_is_a_large_file_that_shares_chunks_with_it(self, ringfence, repo, agent):
        repo.write({"app.log": os.urandom(2 * MIB)})
        agent.task("cat app.log a.txt > app.log.1")
        assert "stays in the store as app.log.1." in ringfence("forget", "app.log", "--yes")[1]

    @pytest.mark.parametrize("is_open", [False, True])
    def test_the_command_that_wrote_it_goes_too(self, ringfence, repo, agent, is_open):
        agent.shell("echo hunter-two > token.txt")
        agent.shell("echo other > a.txt")
        if not is_open:
            agent.settle()
        ringfence("forget", "token.txt", "--yes")
        assert "echo other > a.txt" in ringfence("show")[1]
        assert b"hunter-two" not in everything()

    @pytest.mark.parametrize("words", [["typo"], ["keys", "--all"]])
    def test_a_wrong_call_deletes_nothing(self, ringfence, leaked, words):
        assert ringfence("forget", *words, "--yes")[0] == 2
        assert b"secret-3" in everything()

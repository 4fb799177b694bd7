"""Secrets and databases stay out of task commits, of the state folder, and of what a model is shown."""

import base64
import gzip
import io
import json
import os
import sqlite3
import tarfile
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.tracker.checkpoints.workspace import Agent
from tracker.base import events
from tracker.base.events import Session, Terminal, ToolCall
from tracker.base.storage import state_folder
from tracker.cli.main import main
from tracker.gate import messages
from tracker.hosts.chat.diffs import diff_message

# Neither has a shape that gives it away.
KEY, NEW_KEY = "plum-7c41e9b0d25a", "wren-58d3f6a1c90e"
TOKEN = "ghp_" + "k7Qw2Zp9" * 5
KEY_LINES = [
    "MIIEvQIBADANBgkq" * 4,
    "q7Lm2Xv9" * 8,
    "Zp4Rt8Kw" * 8,
    "Hn3Bc6Yd" * 8,
    "Tj5Fs1Ue" * 8,
    "Vx8Ga0w=",
]
PEM = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", *KEY_LINES, "-----END PRIVATE KEY-----\n"])
PG_HEADING = "--\n-- PostgreSQL database dump\n--\n\nCREATE TABLE users (id int);\n"
ENV = f"PORT=3000\nPUBLIC_URL=http://localhost/shop\nPAYMENT_KEY={KEY}\n".encode()


def tar_of(name, content):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def zip_of(name, content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return packed.getvalue()


def mark_as_pushed(repo):
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")


@pytest.fixture
def repo(repo):
    repo.write({".env": f"PORT=3000\nNODE_ENV=development\nPAYMENT_KEY={KEY}\n"})
    return repo


@pytest.fixture
def ringfence(repo, capfd, monkeypatch):
    """Runs the command in the project, and returns all that it has printed."""
    monkeypatch.chdir(repo.path)

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as ended:
            main(list(arguments))
        printed = "".join(capfd.readouterr())
        assert ended.value.code == 0, printed
        return printed

    return run


def write_in_task(agent, files, prompt="the task"):
    agent.prompt(prompt)
    for name, content in files.items():
        agent.write(name, content)
    agent.settle()


def records_with(text):
    """The names of the files in the state folder that have it. Copies of the project's files do not count."""
    files = (path for path in Path(state_folder()).rglob("*") if path.is_file())
    records = (path for path in files if {"copies", "clones", "packs"}.isdisjoint(path.parts))
    return [path.name for path in records if text.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        (".env.local", f"PAYMENT_KEY={KEY}\n", "holds the value of PAYMENT_KEY"),
        (".env.production", f"MAIL_TOKEN={NEW_KEY}\n", "holds the value of MAIL_TOKEN."),
        (".env.example", f"PAYMENT_KEY={KEY}\n", "holds the value of PAYMENT_KEY from .env."),
        ("b.txt", f"pay('{KEY}')\n", "holds the value of PAYMENT_KEY from .env."),
        ("wide.txt", KEY.encode("utf-16"), "holds the value of PAYMENT_KEY from .env."),
        ("backup.tar.gz", tar_of(".env", ENV), "holds the value of PAYMENT_KEY from .env."),
        ("deploy.zip", zip_of("src/pay.js", ENV), "holds the value of PAYMENT_KEY from .env."),
        ("keys.zip", zip_of("id_rsa", PEM), "holds a packed id_rsa"),
        ("settings.gz", gzip.compress(ENV), "holds the value of PAYMENT_KEY from .env."),
        ("env.b64", base64.encodebytes(ENV), "holds the value of PAYMENT_KEY from .env."),
        ("all.b64", base64.encodebytes(tar_of(".env", ENV)), "holds the value of PAYMENT_KEY"),
        ("k8s.yaml", b"data:\n  pay: " + base64.b64encode(KEY.encode()), "holds the value of PAYMENT_KEY"),
        ("ci.sh", f"login {TOKEN}\n", "holds an access token"),
        ("tls.pem", PEM, "holds a private key"),
        ("account.json", json.dumps({"private_key": PEM}), "holds a private key"),
        ("config/master.key", "0f3a9c1e77b24d58" * 2, "is a private key"),
        (".npmrc", f"//registry.example.net/:_authToken={NEW_KEY}\n", "holds a password or a token"),
        ("out.sql", PG_HEADING + "COPY public.users (id) FROM stdin;\n1\n", "is a database"),
        ("shop.sql", "-- MySQL dump 10.13\nINSERT INTO `users` VALUES (1);\n", "is a database"),
        ("backup-2.sql", "INSERT INTO users VALUES (1);\n", "is a database"),
        ("before", b"PGDMP\1\16\0", "is a database"),
        ("cache.rdb", b"REDIS0011", "is a database"),
        ("all.sql.gz", b"\x1f\x8b", "is a database"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_such_a_file_stays_out_and_can_be_undone(repo, agent, name, content, reason):
    before = repo.tree()
    write_in_task(agent, {"a.txt": "edited\n", name: content})
    assert repo.committed() == ["a.txt"]
    [notice] = agent.notices
    assert f"Not committed: {name} {reason}" in notice
    assert not any(secret in notice for secret in (KEY, NEW_KEY, TOKEN))
    repo.undo()
    assert repo.tree() == before


def test_ordinary_files_are_committed(repo, agent):
    files = {
        "server.js": "listen(3000) // development\nconst key = process.env.PAYMENT_KEY\n",
        ".env.example": "PORT=3000\nPAYMENT_KEY=your-key-here\n",
        ".env.test": "JWT_SECRET=test-secret\nDB_PASSWORD=postgres\n",
        ".npmrc": "save-exact=true\n//registry.example.net/:_authToken=${NPM_TOKEN}\n",
        "keys.py": f'HEADER = "{PEM.splitlines()[0]}"\nAWS = "AKIA' + 'IOSFODNN7EXAMPLE"\n',
        "spinner.css": ".sk-spinner-FadingCircleLargeInner {}\n",
        "server.pem": "-----BEGIN CERTIFICATE-----\n" + KEY_LINES[1],
        "db/structure.sql": PG_HEADING + 'INSERT INTO "schema_migrations" (version) VALUES (1);\n',
        "db/seed.sql": "INSERT INTO plans VALUES (1);\n",
        "migrations/2_backup_codes.sql": "INSERT INTO backup_codes VALUES (1);\n",
        "rebuild.sql": "PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;\nINSERT INTO new SELECT * FROM old;\n",
        "site.zip": zip_of(".env", "PORT=3000\nDB_PASSWORD=postgres\n"),
        "cut.tgz": tar_of("a.txt", b"a")[:30],
        "backup.sh": "pg_dump shop > shop.dump\n",
    }
    write_in_task(agent, files)
    assert (repo.committed(), agent.notices) == (sorted(files), [])


def test_a_database_is_known_by_its_header_and_one_that_is_tracked_goes_on_being_committed(repo, agent):
    with closing(sqlite3.connect(repo / "fixture")) as database:
        database.execute("create table users (id)")
    content = (repo / "fixture").read_bytes()
    repo.commit({"fixture": content})
    write_in_task(agent, {"fixture": content + b"\0", "store": content})
    assert repo.committed() == ["fixture"]
    agent.task("mv fixture renamed")
    assert repo.committed() == ["fixture", "renamed"]


def test_a_secret_that_a_remote_has_keeps_nothing_out(repo, agent):
    repo.commit({"old.js": f"{TOKEN} {KEY}\n"})
    mark_as_pushed(repo)
    write_in_task(agent, {"old.js": f"{TOKEN} {KEY}\nmore\n", "split.js": TOKEN})
    assert (repo.committed(), agent.notices) == (["old.js", "split.js"], [])


def test_a_file_that_has_a_committed_secret_can_be_edited_and_moved(repo, agent):
    repo.commit({"old.js": f"{TOKEN} {KEY}\n"})
    agent.task("echo 1 >> old.js")
    agent.task("mv old.js new.js", "echo 2 >> new.js")
    assert (repo.status(), agent.notices) == ([], [])


def test_a_file_that_was_moved_and_given_a_secret_is_only_renamed(repo, agent):
    agent.task("mv b.txt d.txt", f"echo {KEY} >> d.txt")
    assert (repo.git("show", "HEAD:d.txt"), repo.status()) == ("b", [" M d.txt"])


@pytest.mark.parametrize("change", [f"echo PAYMENT_KEY={NEW_KEY} > .env", "rm .env"])
def test_a_key_stays_secret_after_the_task_has_replaced_it(repo, agent, change):
    agent.task("cut -d= -f2 .env > old.txt", change, "echo 1 >> a.txt")
    assert repo.committed() == ["a.txt"]
    agent.task("echo more >> old.txt", "echo 2 >> a.txt", prompt=f"revoke {KEY}")
    assert (repo.committed(), repo.subjects()[0]) == (["a.txt"], "revoke [redacted]")


def test_a_key_stays_secret_after_the_user_has_replaced_it(repo, agent):
    agent.task("cut -d= -f2 .env > old.txt")
    repo.write({".env": f"PAYMENT_KEY={NEW_KEY}\n"})
    agent.task("echo more >> old.txt", "echo 2 >> a.txt")
    assert repo.committed() == ["a.txt"]


@pytest.mark.parametrize("change", [f"echo PAYMENT_KEY={NEW_KEY} > .env", "rm .env"])
def test_no_question_or_record_has_a_key_that_was_replaced(repo, user_settings, change):
    user_settings()
    agent = Agent(repo)
    agent.task(change)
    agent.prompt(f"revoke {KEY}")
    _, answer = agent.announce(f"aws s3 rm --recursive s3://b/{KEY}")
    assert answer.verdict == "ask"
    assert KEY not in messages.question(answer) + messages.refusal(answer)
    assert records_with(KEY) == []


def test_an_env_file_that_is_new_in_a_package_counts_at_once(repo, agent):
    agent.task("echo 1 >> a.txt")
    repo.write({"apps/api/.env": f"MAIL_TOKEN={NEW_KEY}\n"})
    write_in_task(agent, {"a.txt": "2", "b.txt": NEW_KEY})
    assert repo.committed() == ["a.txt"]


def test_a_rollback_leaves_what_was_kept_out_of_that_commit(repo, agent):
    write_in_task(agent, {"a.txt": "1", "b.txt": KEY, "new.txt": KEY})
    first, wanted = repo.head(), repo.tree()
    write_in_task(agent, {"a.txt": "2"})
    assert repo.committed() == ["a.txt"]
    repo.rollback(first)
    assert repo.tree() == wanted
    repo.rollback(f"{first}~")
    assert (repo.read("b.txt"), repo.read("new.txt")) == ("b\n", KEY)


def test_a_rollback_warns_of_a_later_edit_to_such_a_file_as_of_any_other(repo, agent, ringfence):
    write_in_task(agent, {"a.txt": "1", "b.txt": KEY})
    repo.write({"b.txt": f"{KEY} mine", "src/c.txt": "mine"})
    write_in_task(agent, {"a.txt": "2"})
    second, wanted = repo.head(), repo.tree()
    printed = ringfence("rollback", "HEAD~1", "--yes")
    assert "no checkpoint holds yet: b.txt, src/c.txt" in printed
    assert repo.read("b.txt") == KEY
    repo.undo()
    assert repo.tree() == wanted
    repo.rollback(second)
    assert repo.read("b.txt") == f"{KEY} mine"


def test_a_roadmap_from_the_command_line_has_no_secret(repo, ringfence):
    plan = {"meta": {"title": f"Revoke {KEY}"}, "epics": []}
    repo.write({"plan.json": json.dumps(plan)})
    ringfence("roadmap", "plan", "keys", "plan.json")
    assert "Revoke [redacted]" in ringfence("roadmap", "show", "keys", "--json")


def test_no_record_note_or_message_has_a_secret(repo, user_settings):
    user_settings()
    agent = Agent(repo)
    agent.prompt(f"pay with {KEY}")
    call, _ = agent.announce(f"./pay {KEY} {TOKEN}")
    _, answer = agent.announce(
        f"psql -h db.example.net -c 'DROP TABLE \"{KEY}\"'; aws s3 rm --recursive s3://b/{KEY}"
    )
    assert answer.verdict == "ask"
    assert KEY not in messages.question(answer) + messages.refusal(answer)
    assert records_with(KEY) + records_with(TOKEN) == []
    repo.write({"a.txt": "paid"})
    agent.finish(call)
    agent.settle()
    agent.task(f"printf 'MAIL_TOKEN=%s' {NEW_KEY} >> .env", "echo 1 > b.txt", prompt=f"mail with {NEW_KEY}")
    assert records_with(KEY) + records_with(NEW_KEY) == []
    history = repo.git("log", "--patch")
    assert "- [x] pay with" in history
    assert KEY not in history and NEW_KEY not in history


def test_a_terminal_stores_no_secret_with_a_function(repo, agent):
    def run(command):
        call = ToolCall("tool", str(repo.path), id=command, command=command)
        call.terminal = Terminal("main")
        answer = agent.send(events.BEFORE_TOOL, call=call)
        agent.finish(call)
        return answer.verdict

    assert run(f"pay() {{ ./client {KEY} > ../receipt; }}") == "allow"
    assert records_with("./client")
    assert records_with(KEY) == []
    assert run("pay") == "ask"


def test_what_a_commit_hook_quotes_is_masked(repo, agent):
    repo.write({".git/hooks/pre-commit": "#!/bin/sh\necho found $(tail -1 .env | cut -d= -f2); exit 1\n"})
    os.chmod(repo / ".git/hooks/pre-commit", 0o755)
    agent.task("echo 1 > a.txt")
    assert "found [redacted]" in agent.notices[0]
    assert records_with(KEY) == []


def test_an_agent_gets_a_masked_diff_and_a_person_the_true_one(repo, agent, ringfence, monkeypatch):
    repo.write({".env": f'# was sunshine\nWORD=moonbeam\nPAYMENT_KEY={KEY}\nPEM="{PEM}"\n', "tls.txt": PEM})
    code = "password = form.password\nlogin(token=token, key=s3.key)\nkey: Ed25519PrivateKey\n"
    files = {
        ".env": (repo / ".env").read_text().replace(KEY, NEW_KEY) + "DEBUG=1\n",
        "app.py": f'{code}pay("{KEY}")\nsmtp_password = "heron-41-Gate"\n',
        "tls.txt": PEM + "more\n",
    }
    write_in_task(agent, files)
    true_diff = ringfence("diff")
    assert NEW_KEY in true_diff
    (repo.path.parent / "true.patch").write_bytes(true_diff.encode())
    repo.git("apply", "--reverse", "--check", "../true.patch")
    monkeypatch.setenv("CLAUDECODE", "1")
    assert NEW_KEY in diff_message(Session("pi", "one", str(repo.path)), "")
    for shown in (ringfence("diff"), ringfence("undo", "--dry-run", "--diff")):
        secrets = KEY, NEW_KEY, "sunshine", "moonbeam", "heron", "Vx8Ga0w", *KEY_LINES
        assert [secret for secret in secrets if secret in shown] == []
        assert "PAYMENT_KEY=[redacted]\n+PAYMENT_KEY=[redacted]\n" in shown
        assert all(line in shown for line in code.splitlines())


# A move alone would show no lines.
@pytest.mark.parametrize(
    "command",
    [
        "mv .env saved.txt; echo PORT=1 >> saved.txt",
        "mv .env first.txt; cp first.txt saved.txt; cp first.txt third.txt",
    ],
)
def test_an_env_file_is_masked_under_another_name_too(repo, agent, ringfence, monkeypatch, command):
    repo.write({".env": "WORD=moonbeam\n"})
    agent.task(command)
    monkeypatch.setenv("GEMINI_CLI", "1")
    shown = ringfence("diff")
    assert "moonbeam" not in shown
    assert "WORD=[redacted]" in shown


def test_what_an_earlier_release_stored_is_masked_when_shown(repo, agent, ringfence):
    agent.task("echo COMMAND > a.txt", prompt="PROMPT")
    record = Path(repo.project.path("log", "1.json"))
    text = record.read_text().replace("COMMAND", f"postgres://app:hunter2@db {KEY}")
    record.write_text(text.replace("PROMPT", f"use {KEY}"))
    for command in ("show", "show --json", "log", "log --json", "log a.txt", "undo 1.1 --dry-run"):
        shown = ringfence(*command.split())
        assert "[redacted]" in shown
        assert KEY not in shown and "hunter2" not in shown


@pytest.mark.parametrize("sample", [".env.example", "compose.yaml"])
@pytest.mark.parametrize("has_remote", [True, False])
def test_a_key_stays_secret_in_a_sample_that_no_remote_has(repo, agent, sample, has_remote):
    if has_remote:
        mark_as_pushed(repo)
    repo.commit({sample: f"PAYMENT_KEY={KEY}\n"})
    write_in_task(agent, {"a.txt": "1", "b.txt": KEY}, f"use {KEY}")
    assert (repo.committed(), repo.subjects()[0]) == (["a.txt"], "use [redacted]")


def test_a_value_is_no_secret_once_a_remote_has_a_sample_with_it(repo, agent):
    agent.task("echo 1 > a.txt")
    repo.commit({".env.example": f"PAYMENT_KEY={KEY}\n"})
    mark_as_pushed(repo)
    agent.task("echo 2 > a.txt")
    agent.task(f"echo {KEY} > b.txt", prompt=f"use {KEY}")
    assert (repo.committed(), repo.subjects()[0]) == (["b.txt"], f"use {KEY}")

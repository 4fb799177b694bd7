import json
import subprocess
from pathlib import Path

import pytest

from tracker.hosts.setup.commands import own_program

FIELDS = {"title": "Move rows", "background": "Full.", "task": "Copy.", "progress": ["a"], "leftToDo": ["b"]}


@pytest.fixture
def save(ringfence, put, scratch_home, user_settings):
    user_settings(features=[])

    def save(**changed):
        status, out, _ = ringfence(
            "park", "save", put(scratch_home / "in.json", json.dumps(FIELDS | changed))
        )
        assert status == 0
        return Path(out.strip().removeprefix("Parked in "))

    return save


def shown(ringfence, *name):
    return json.loads(ringfence("park", "show", *name, "--json")[1])


def test_saving_from_options(ringfence):
    options = "--title T --background B --task K --progress 1 --progress 2 --left-to-do 3 --file f --note n"
    assert ringfence("park", "save", *options.split())[0] == 0
    saved = shown(ringfence)
    assert (saved["title"], saved["progress"], saved["relevantFiles"]) == ("T", ["1", "2"], ["f"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("arguments", "title"), [([], "Move rows"), (["-", "--title", "Mine"], "Mine")])
def test_saving_from_standard_input(ringfence, encoding, arguments, title):
    given = json.dumps(FIELDS | {"task": "移行"}, ensure_ascii=False).encode(encoding)
    subprocess.run([own_program("ringfence"), "park", "save", *arguments], input=given, check=True)
    assert (shown(ringfence)["title"], shown(ringfence)["task"]) == (title, "移行")


@pytest.mark.parametrize(
    ("content", "reason"), [("", "not valid JSON"), ("[]", "one JSON object"), ("{}", "title must be text")]
)
def test_bad_input_saves_nothing(ringfence, put, tmp_path, content, reason):
    status, out, err = ringfence("park", "save", put(tmp_path / "in.json", content))
    assert (status, out) == (2, "") and reason in err
    assert not (tmp_path / ".pi").exists()


def test_the_ways_to_name_a_park(ringfence, save):
    old, new = save(), save(title="Move files")
    for name in (old.name, old.stem, old, old.name[:-6], "Move-r"):
        assert shown(ringfence, name)["path"] == str(old)
    assert shown(ringfence)["path"] == str(new)
    assert "fits 2 parks" in ringfence("park", "obsolete", "move")[2]
    assert "has no park" in ringfence("park", "show", "../../in")[2]
    assert ringfence("park", "obsolete")[0] == 0
    assert shown(ringfence, "move")["path"] == str(old)
    assert "is obsolete" in ringfence("park", "resume", new.name)[2]
    assert [park["name"] for park in json.loads(ringfence("park", "list", "--json")[1])] == [old.name]
    assert "[obsolete]" in ringfence("park", "list", "--all")[1]


def test_with_no_parks(ringfence, tmp_path):
    assert ringfence("park") == (0, "This project has no active parks.\n", "")
    assert ringfence("park", "list", "--json")[1] == "[]\n"
    assert ringfence("park", "resume")[0] == 2
    assert list(tmp_path.iterdir()) == []


def test_damaged_and_foreign_files_are_explained(ringfence, save, put, tmp_path):
    sound = save()
    put(sound.with_name("broken.md"), "---\n")
    put(sound.with_name("moved.md"), sound.read_text().replace(str(tmp_path), "/old/place"))
    status, out, err = ringfence("park", "list")
    assert status == 0 and out.count(".md") == 1
    assert "broken.md has no front matter" in err and "other projects" in err
    assert "belongs to another project, /old/place" in ringfence("park", "resume", "moved")[2]


@pytest.mark.parametrize("command", ["list", "show", "resume", "obsolete"])
def test_text_cannot_drive_the_terminal(ringfence, save, command):
    prose = "a\tb\u3000👩\u200d💻"
    save(title="T\x1b[2J", task=f"\x1b]0;x\x07\u202e\r\n{prose}")
    status, out, _ = ringfence("park", command)
    assert status == 0 and "T\\x1b[2J" in out and not set("\x1b\x07\u202e\r") & set(out)
    assert (prose in out) == (command in ("show", "resume"))

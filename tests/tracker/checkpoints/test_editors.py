"""What the local history of an editor tells of a file."""

import json
import os

import pytest

from tracker.base import system
from tracker.checkpoints.restore import editors
from tracker.checkpoints.restore.editors import Save, folder_name_for, saves_of

MS = 1_000_000
PATH, URI = "/work/shop/a b.py", "file:///work/shop/a%20b.py"


@pytest.fixture(autouse=True)
def on_linux(monkeypatch):
    monkeypatch.setattr(system, "NAME", "linux")
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.delenv("APPDATA", raising=False)


@pytest.fixture
def history(scratch_home):
    return scratch_home / ".config/Code/User/History"


def write_history(folder, uri, *entries):
    folder.mkdir(parents=True)
    for entry in entries:
        write_copy(folder / entry["id"], entry["timestamp"] + 5)
    listed = {"version": 1, "resource": uri, "entries": entries}
    (folder / "entries.json").write_text(json.dumps(listed, separators=(",", ":")))
    os.utime(folder / "entries.json", ns=(5000 * MS, 5000 * MS))


def write_copy(path, milliseconds):
    path.write_text("saved")
    os.utime(path, ns=(milliseconds * MS, milliseconds * MS))


@pytest.mark.parametrize(
    ("name", "path", "folder"),
    [
        ("linux", "/work/shop/a.py", "3b96d92b"),
        ("linux", "/a.py", "1b1fbfb0"),
        ("linux", "/home/Dev/a b/[id]+(x)#1~%.tsx", "-76375710"),
        ("darwin", "/Users/dev/café/😀.md", "-30f118b1"),
        ("win32", "C:\\Shop\\a b.py", "6d5ea3cb"),
        ("win32", "D:\\a.py", "386ee99c"),
        ("win32", "\\\\NAS\\share\\a.py", "-53ecdcb6"),
    ],
)
def test_a_folder_is_named_as_vs_code_names_it(monkeypatch, name, path, folder):
    monkeypatch.setattr(system, "NAME", name)
    assert folder_name_for(path) == folder


@pytest.mark.parametrize(
    ("name", "place", "uri", "path"),
    [
        ("linux", ".config/Code", URI, PATH),
        ("linux", ".config/Code - Insiders", URI, PATH),
        ("linux", ".config/VSCodium", URI, PATH),
        ("linux", ".config/Windsurf", URI, PATH),
        ("linux", ".vscode-server/data", "vscode-remote://ssh-remote%2Bbox/work/shop/a%20b.py", PATH),
        ("linux", ".cursor-server/data", "vscode-remote://wsl%2Bubuntu/work/shop/a%20b.py", PATH),
        ("darwin", "Library/Application Support/Cursor", "file:///Work/caf%C3%A9.py", "/work/cafe\u0301.py"),
        ("win32", "AppData/Roaming/Code", "file:///c%3A/Shop/a.py", "C:\\Shop\\a.py"),
        ("win32", "AppData/Roaming/Code", "file://nas/share/a.py", "\\\\NAS\\share\\a.py"),
    ],
)
def test_each_editors_history_is_found(scratch_home, monkeypatch, name, place, uri, path):
    monkeypatch.setattr(system, "NAME", name)
    folder = scratch_home / place / "User/History/-1a"
    write_history(folder, uri, {"id": "zzzz.py", "timestamp": 1000}, {"id": "Ab12.py", "timestamp": 2000})
    saves = [Save(1000 * MS, str(folder / "zzzz.py")), Save(2000 * MS, str(folder / "Ab12.py"))]
    assert saves_of([path, path + "x"]) == {path: saves}


def test_the_saves_of_two_editors_are_in_one_order(history, scratch_home):
    write_history(history / "1", URI, {"id": "aaaa.py", "timestamp": 2000})
    write_history(scratch_home / ".config/Cursor/User/History/1", URI, {"id": "aaaa.py", "timestamp": 1000})
    assert [save.time_ns for save in saves_of([PATH])[PATH]] == [1000 * MS, 2000 * MS]


def test_a_file_of_another_machine_is_not_ours(history):
    uri = "vscode-remote://ssh-remote%2Bbox/work/shop/a%20b.py"
    write_history(history / "1", uri, {"id": "aaaa.py", "timestamp": 1000})
    assert saves_of([PATH]) == {}


def test_a_project_may_be_open_through_a_link(history, tmp_path):
    real = tmp_path.resolve() / "real"
    real.mkdir()
    (tmp_path / "link").symlink_to(real)
    write_history(history / "1", (tmp_path / "link/a.py").as_uri(), {"id": "aaaa.py", "timestamp": 1000})
    assert list(saves_of([str(real / "a.py")])) == [str(real / "a.py")]


@pytest.mark.parametrize(
    ("source", "is_by_hand"),
    [
        ("undoRedo.source", True),
        ("searchReplace.source", True),
        ("Workspace Edit", True),
        ("Chat Edit: 'fix the tests'", False),
        ("Chat Edit", False),
        ("Undo Create Diff", False),
        ("Undo Accept Diff", False),
    ],
)
def test_an_agents_edit_in_the_editor_is_left_out(history, source, is_by_hand):
    write_history(history / "1", URI, {"id": "aaaa.py", "source": source, "timestamp": 1000})
    assert bool(saves_of([PATH])) == is_by_hand


def test_saves_count_before_the_editor_has_listed_them(history):
    write_history(
        history / "1", URI, {"id": "aaaa.py", "timestamp": 1000}, {"id": "bbbb.py", "timestamp": 2000}
    )
    # One save was merged into the last entry, and another has got an entry of its own.
    write_copy(history / "1/bbbb.py", 6000)
    write_copy(history / "1/cccc.py", 30000)
    assert [save.time_ns // MS for save in saves_of([PATH])[PATH]] == [1000, 6000, 30000]


@pytest.mark.parametrize(
    "listed",
    [
        None,
        b"",
        b"\xff\x00",
        b"[]",
        b'{"entries":7}',
        b'{"resource":"%s","entries":[{"id":"aa' % URI.encode(),
        b'{"resource":"%s","entries":[3,{"id":[]},{"id":"aaaa.py","source":1,"timestamp":"x"}]}'
        % URI.encode(),
    ],
)
def test_without_a_sound_list_the_copies_still_count(history, listed):
    folder = history / folder_name_for(PATH)
    folder.mkdir(parents=True)
    write_copy(folder / "aaaa.py", 1000)
    (history / ".DS_Store").write_text("")
    if listed is not None:
        (folder / "entries.json").write_bytes(listed)
    assert saves_of([PATH, "/work/not \udcff text"]) == {PATH: [Save(1000 * MS, str(folder / "aaaa.py"))]}


def test_an_entry_without_its_copy_is_no_save(history):
    write_history(history / "1", URI, {"id": "aaaa.py", "timestamp": 1000})
    (history / "1/aaaa.py").unlink()
    assert saves_of([PATH]) == {}


def test_only_the_folders_of_the_wanted_files_are_read_whole(history, monkeypatch):
    for number in range(50):
        write_history(history / str(number), f"file:///work/{number}/a.py", {"id": "aaaa.py", "timestamp": 1})
    read, saves_in = [], editors._saves_in
    monkeypatch.setattr(editors, "_saves_in", lambda folder: read.append(folder) or saves_in(folder))
    assert list(saves_of([f"/work/{number}/a.py" for number in range(49, 5000)])) == ["/work/49/a.py"]
    assert read == [str(history / "49")]

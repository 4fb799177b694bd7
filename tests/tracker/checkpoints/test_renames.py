"""Moved files in diffs and line counts, with git as the judge."""

import pytest

from tests.systems.windows import NO_MODES, needs_posix
from tests.tracker.checkpoints.test_patches import apply, patch_of
from tests.tracker.checkpoints.workspace import Agent, Folder
from tracker.base.files import ABSENT, FILE, FileState, Stamp
from tracker.checkpoints import FileChange, LineCounter, PatchMask, patches, renames_in, total_of
from tracker.checkpoints.history import renames


def text(name, lines=20):
    return "".join(f"line {number} of {name}\n" for number in range(lines))


FILES = {name: text(name) for name in ("notes.md", "run.sh", "lib/one.py", "lib/deep/two.py")} | {
    "lib/__init__.py": "",
    "lib/deep/__init__.py": "",
    "logo.png": b"\0\1\2",
    "word": "no line end",
}
LIB = ["__init__.py", "deep/__init__.py", "deep/two.py", "one.py"]


def moves_in(folder):
    found = renames_in(folder.entries()[0].changes)
    return {folder.name_of(new): folder.name_of(old) for new, old in found.items()}


def round_trip(folder, command):
    """Returns the patch of the command, once git has applied it in both directions."""
    before = folder.tree()
    Agent(folder, tracking=False).task(command)
    after, patch = folder.tree(), patch_of(folder)
    apply(folder, patch, "--reverse")
    assert folder.tree() == before
    apply(folder, patch)
    assert folder.tree() == after
    return patch


@pytest.mark.parametrize(
    ("command", "moves"),
    [
        ("git mv notes.md read.md; mv logo.png icon.png", {"read.md": "notes.md", "icon.png": "logo.png"}),
        ("cp notes.md copy.md; rm notes.md", {"copy.md": "notes.md"}),
        ("sed s/3/x/ notes.md > edited.md; rm notes.md", {"edited.md": "notes.md"}),
        ("mv lib pkg", {f"pkg/{name}": f"lib/{name}" for name in LIB}),
        ("cp -r lib pkg; rm -r lib; echo x >> pkg/one.py", {f"pkg/{name}": f"lib/{name}" for name in LIB}),
        pytest.param("mv run.sh go.sh; chmod +x go.sh", {"go.sh": "run.sh"}, marks=needs_posix(NO_MODES)),
        pytest.param("mv run.sh go; chmod +x go; echo >> go", {"go": "run.sh"}, marks=needs_posix(NO_MODES)),
        ("mv notes.md t; mv t Notes.md", {"Notes.md": "notes.md"}),
        ("mv word w; mkdir word; mv w word/word", {"word/word": "word"}),
        ("rm notes.md lib/__init__.py; echo other > new.md; touch empty", {}),
    ],
)
def test_git_applies_a_move_in_both_directions(repo, command, moves):
    repo.commit(FILES)
    patch = round_trip(repo, command)
    assert moves_in(repo) == moves
    assert patch.count(b"\nrename from ") + patch.count(b" was renamed to ") == len(moves)


def test_git_applies_a_move_of_any_name(plain):
    names = ["a space", 'quo"te', "back\\slash", "tab\there", "new\nline", "é", "\x1b[2J", "x b/y", "\udcff"]
    plain.write({f"{kind}/{name}": text(ascii(kind + name)) for kind in "ab" for name in names})
    (plain / "a" / "link").symlink_to("nowhere")
    patch = round_trip(plain, "mv a 'c d'; mv b e; find e -type f -exec sh -c 'echo x >> \"$1\"' - {} ';'")
    assert patch.count(b"\nrename to ") == 2 * len(names) + 1
    assert b"\x1b" not in patch


@needs_posix("git takes no drive letter after a/")
def test_git_applies_a_move_out_of_the_project(repo, agent, scratch_home):
    agent.task(f"mv a.txt {scratch_home}/moved.txt")
    apply(repo, patch_of(repo), "--reverse", "--unsafe-paths")
    assert (repo.read("a.txt"), (scratch_home / "moved.txt").exists()) == ("a\n", False)


@pytest.mark.parametrize(
    "command",
    [
        "mv notes.md t; mv t Notes.md",
        "mv word t; mv t WORD",
        "mv run.sh t; mv t Run.sh; echo x >> Run.sh",
        "rm notes.md; echo other > NOTES.md",
    ],
)
def test_git_applies_a_rename_by_case_on_a_disk_that_ignores_case(case_blind_path, plain, command):
    folder = Folder(case_blind_path / "project")
    folder.commit(FILES)
    assert b" was renamed to " in round_trip(folder, command)


def test_a_binary_file_renamed_by_case_does_not_spoil_the_patch(case_blind_path, plain):
    folder = Folder(case_blind_path / "project")
    folder.commit(FILES)
    before = folder.tree()
    Agent(folder, tracking=False).task("mv logo.png t; mv t Logo.png; echo x >> word")
    after, patch = folder.tree(), patch_of(folder)
    folder.undo()
    assert folder.tree() == before
    apply(folder, patch)
    assert folder.tree() == after
    apply(folder, patch, "--reverse")
    assert folder.read("word") == FILES["word"]


def test_a_move_counts_only_its_edited_lines_and_is_paired_once(repo, agent, monkeypatch):
    repo.commit(FILES)
    agent.task("mv lib pkg; echo x >> pkg/one.py")
    for _ in ("counted", "kept"):
        with LineCounter(repo.project) as counter:
            counts = counter.counts(repo.entries()[0].changes)
        assert str(total_of(counts.values())) == "+1 -0"
        assert counts[str(repo / "pkg/one.py")].renamed_from == str(repo / "lib/one.py")
        monkeypatch.setattr(renames, "open_text", None)


def test_a_secret_file_stays_masked_when_it_is_moved_and_edited(repo, agent):
    repo.commit({".netrc": "machine a\nlogin b\npassword first-of-all\n"})
    agent.task("mv .netrc plain.txt; echo x >> plain.txt")
    changes = repo.entries()[0].changes
    pieces = patches.patch_of(changes, str(repo.path), PatchMask(repo.project, changes))
    patch = b"".join(piece for _, piece in pieces)
    assert b"rename to plain.txt" in patch
    assert b"first-of-all" not in patch


def test_files_that_were_only_moved_are_paired_without_being_read(tmp_path, monkeypatch):
    monkeypatch.setattr(renames, "with_copies", None)
    changes, moves = {}, {}
    for number in range(10_000):
        old, new = str(tmp_path / "old" / str(number)), str(tmp_path / "new" / str(10_000 - number))
        state = FileState(FILE, 0o644, stamp=Stamp(5, 7, 7, number))
        changes[old] = FileChange(state._replace(blob="b" * 40), ABSENT, str(tmp_path))
        changes[new] = FileChange(ABSENT, state._replace(copy="c" * 64), str(tmp_path))
        moves[new] = old
    assert renames_in(changes) == moves

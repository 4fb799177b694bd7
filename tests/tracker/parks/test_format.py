import re
from datetime import UTC, datetime

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tracker.parks import body
from tracker.parks.handoff import SECTIONS, handoff_in
from tracker.parks.park import content_for, made_obsolete, park_in

PIECES = [
    "---",
    "...",
    "\n",
    "\n\n",
    "\r\n",
    "\r",
    "## Task",
    "# notes",
    "\\",
    "- ",
    "1. ",
    "  ",
    "```",
    "None.",
]
PIECES += ["status: obsolete", "null", "\x85", "\u2028", "\ufeff", "\0", "日本", "🚗", "'", "\t"]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), min_size=1).map("".join).filter(str.strip)
handoffs = st.fixed_dictionaries(
    {"title": texts}
    | {
        section.key: st.lists(texts, min_size=section.is_required, max_size=3) if section.is_list else texts
        for section in SECTIONS
    }
)


@pytest.mark.slow
@settings(max_examples=300)
@given(handoffs)
def test_any_text_comes_back_as_it_went_in(fields):
    content = content_for(handoff_in(fields), "/no/such/project", datetime(2026, 1, 2, tzinfo=UTC))
    for version, status in ((content, "active"), (made_obsolete(content), "obsolete")):
        park = park_in("park.md", version, 0)
        assert {"title": park.title} | body.contents_of(park.body) == fields
        assert park.status == status and park.label.isprintable()
    shown = body.readable(park.title, park.body)
    assert all(text in shown for text in (fields["background"], fields["task"], *fields["notes"]))


def test_other_programs_can_read_the_file(save, tmp_path):
    _, front, rest = save(title="no", background="## Task").read_text().split("---\n")
    facts = yaml.safe_load(front)
    assert (facts["schemaVersion"], facts["title"], facts["projectPath"]) == (1, "no", str(tmp_path))
    assert re.findall(r"(?m)^## (.*)", rest) == [section.heading for section in SECTIONS]


def test_a_file_saved_on_windows_gives_the_same_park(save, shelf):
    path = save(task="one\ntwo", notes=["three\n\nfour"])
    (before,), _ = shelf.active()
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert shelf.active() == ([before], [])


@pytest.mark.parametrize(
    "front",
    [
        "schema_version: 1\nstatus: active\ntitle: T\nproject_path: {}\n"
        "git_branch: b\ncreated_at: 2026-01-02",
        'Created-At: "2026-01-02T00:00:00.000Z"\nProject-Root: {}\nBranch: b\n'
        'Title: T\nStatus: "active" # mine',
        "schema: park/v1\nstatus: >\n  active\ntitle: T\nproject: {}\n"
        "gitBranch: b\ncreated: 2026-01-02 01:00+01:00",
        "{{status: 'active', title: T, projectPath: {}, branch: b, createdAt: 2026-01-02}}",
        "was: &s open\nstatus: *s\ntitle: T\nprojectPath: {}\nbranch: b\ncreatedAt: 2026-01-02",
        "日本: 🚗\nstatus: !!str &s active\ntitle: T\nprojectPath: {}\nbranch: b\ncreatedAt: 2026-01-02\n"
        "due: 2026-13-45\nrun: !!python/object/apply:os.mkdir [ran]\nloop: &a [*a, *a]",
    ],
)
@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_usual_spellings_load_and_obsolete_changes_one_word(shelf, tmp_path, monkeypatch, front, start, end):
    monkeypatch.chdir(tmp_path)
    text = f"{start}---\n{front.format(tmp_path)}\n---\nStill active.\n## Mine\n".replace("\n", end)
    path = tmp_path / ".pi" / "park" / "theirs.md"
    path.parent.mkdir(parents=True)
    path.write_bytes(text.encode())
    (park,), faults = shelf.active()
    assert (park.title, park.branch, park.created, faults) == ("T", "b", datetime(2026, 1, 2, tzinfo=UTC), [])
    assert body.readable(park.title, park.body) == "Still active.\n## Mine\n"
    shelf.mark_obsolete(park)
    assert path.read_bytes().decode() == re.sub(r"\bactive\b|\*s", "obsolete", text, count=1)
    assert shelf.active() == ([], [])
    assert not (tmp_path / "ran").exists()


def test_blank_lines_at_the_end_make_no_note(save):
    assert body.contents_of(save().read_text() + "\n  \n")["notes"] == []

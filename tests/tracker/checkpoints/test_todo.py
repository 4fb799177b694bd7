import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grammar.errors import RingfenceError
from tracker.checkpoints.commits.todo import with_entry

MARK = re.compile(rb" <!-- ringfence \w+ -->")
PIECES = [
    *(b"# Plans", b"- [x] mine", b"- [ ] mine", b"  note", b"", b"```", b"~~~", b"  ```", b"- ```", b"> q"),
    *(b"<!--", b"-->", b"a <!-- b", b"<pre>", b"</pre>", b"caf\xe9", b"\xef\xbb\xbf", b"\tx", b"[a]: /b"),
]
line_ends = st.sampled_from([b"\n", b"\r\n", b"\r"])
files = st.builds(bytes.join, line_ends, st.lists(st.sampled_from(PIECES), max_size=12)).filter(bool)
prompts = st.text(max_size=30) | st.text("ab1 \n\\`*_~$[]()<>!&;#-@.\x1b\u202e", max_size=30)


def unmarked(content, prompt, done=True):
    return MARK.sub(b"", with_entry(content, prompt, done=done))


def entry(prompt, done=True):
    return with_entry(None, prompt, done=done).removeprefix(b"# TODO\n\n")


def written(prompt):
    return MARK.sub(b"", entry(prompt)).decode().removeprefix("- [x] ").removesuffix("\n")


def test_a_new_file():
    assert unmarked(None, "add tests") == b"# TODO\n\n- [x] add tests\n"
    assert unmarked(None, "add tests", done=False) == b"# TODO\n\n- [ ] add tests\n"


def test_only_our_checked_entries_are_dropped():
    content = b"- [x] mine\n" + entry("old") + entry("open", done=False) + b"\n## Later\n- [X] also mine\n"
    assert unmarked(content, "new") == b"- [x] mine\n- [ ] open\n- [x] new\n\n## Later\n- [X] also mine\n"


@pytest.mark.parametrize("tick", [b"[x]", b"[X]"])
def test_an_entry_that_the_user_ticks_is_dropped(tick):
    assert unmarked(entry("open", done=False).replace(b"[ ]", tick), "new") == b"- [x] new\n"


def test_an_open_entry_is_checked_in_place():
    content = entry("one", done=False) + entry("two", done=False)
    assert with_entry(content, "one", done=False) == content
    assert unmarked(content, "one") == b"- [x] one\n- [ ] two\n"


@pytest.mark.parametrize(
    "content",
    [
        entry("old").replace(b"old", b"old, but ask Kim"),
        entry("old").replace(b"\n", b" ask Kim\n"),
        entry("old") + b"  - ask Kim\n",
        entry("old") + b"\n  ```\n  log\n  ```\n",
        b"```\n" + entry("old") + b"```\n",
        b"<!--\n" + entry("old") + entry("older") + b"-->\n",
    ],
)
def test_an_entry_that_the_user_has_worked_on_stays(content):
    assert with_entry(content, "new", done=True).startswith(content)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"a\r\n", b"a\r\n\r\n- [x] new\r\n"),
        (b"a\r\n- b", b"a\r\n- b\r\n- [x] new"),
        (b"\xef\xbb\xbfcaf\xe9\n", b"\xef\xbb\xbfcaf\xe9\n\n- [x] new\n"),
        (b"\xef\xbb\xbf```\ncode", b"\xef\xbb\xbf- [x] new\n\n```\ncode"),
        (b"a\n\n````\n```\n", b"a\n\n- [x] new\n\n````\n```\n"),
        (b"a\n<!-- draft\n", b"a\n\n- [x] new\n\n<!-- draft\n"),
        (b"- ```\n  code\n  ```\n", b"- ```\n  code\n  ```\n\n- [x] new\n"),
        (b"`<!--` and ```a```\n", b"`<!--` and ```a```\n\n- [x] new\n"),
    ],
)
def test_where_and_how_the_entry_is_added(content, expected):
    assert unmarked(content, "new") == expected


@pytest.mark.parametrize(
    "prompt",
    [
        "fix the bug in foo_bar.py (see #3), ok?",
        "rename *.js to *.ts in ~/a and ~/b",
        r"is items[0] < 2 * n && C:\temp\x in $HOME/$USER?",
        "修复 _private 👩\u200d💻",
    ],
)
def test_an_ordinary_prompt_is_written_as_it_is(prompt):
    assert written(prompt) == prompt


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("# a\n\n- [ ] b", r"\# a - [ ] b"),
        ("1. a", r"1\. a"),
        ("![a](b)", r"!\[a\](b)"),
        ("<img src=x> <!-- &lt;", "&lt;img src=x> &lt;!-- &amp;lt;"),
        ("**a** `b` __init__.py a_b", r"\*\*a\*\* \`b\` \_\_init\_\_.py a_b"),
        ("a\x1b[2J\u202eb\0\udce9", r"a\x1b[2J\u202eb\x00\udce9"),
        (" \n", "(no prompt)"),
        ("a" * 10_000, "a" * 199 + "…"),
    ],
)
def test_what_would_act_is_escaped(prompt, expected):
    assert written(prompt) == expected


def test_brackets_are_escaped_where_the_file_defines_them_as_a_link():
    assert unmarked(b"[Docs]: /a\n", "see [docs]").endswith(b"see \\[docs\\]\n")
    assert unmarked(entry("see [docs]", done=False) + b"\n[Docs]: /a\n", "see [docs]").count(b"see") == 1


@pytest.mark.parametrize(("content", "cause"), [("a".encode("utf-16"), "UTF-16"), (b"a\0", "NUL")])
def test_a_file_that_cannot_be_edited_is_refused(content, cause):
    with pytest.raises(RingfenceError, match=f"TODO.md .*{cause}"):
        with_entry(content, "new", done=True)


@given(files, st.lists(st.tuples(prompts, st.booleans()), min_size=1, max_size=4))
def test_the_users_lines_survive_and_a_second_run_changes_nothing(content, tasks):
    def users_lines(data):
        lines = data.removeprefix(b"\xef\xbb\xbf").splitlines()
        return [line for line in lines if line and not MARK.search(line)]

    result = content
    for prompt, done in tasks:
        result = with_entry(result, prompt, done=done)
        assert with_entry(result, prompt, done=done) == result
    assert users_lines(result) == users_lines(content)


@given(files, prompts)
def test_the_first_entry_only_inserts_bytes(content, prompt):
    result = with_entry(content, prompt, done=True)
    added = len(result) - len(content)
    assert any(result[:place] + result[place + added :] == content for place in range(len(content) + 1))


@given(prompts)
def test_any_prompt_stays_plain_text(prompt):
    text = written(prompt)
    assert text.replace("\u200c", "").replace("\u200d", "").isprintable()
    active = re.sub(r"\\[!-/:-@\[-`{-~]", "%", text)
    assert not re.search(r"<[A-Za-z/!?]|-->|\]\(|`[^`]+`|\*[^\s*]+\*|^#+ |^>", active)
    if prompt.strip() and prompt.isprintable():
        shown = re.sub(r"\\([!-/:-@\[-`{-~])|&\w+;", lambda found: found[1] or html.unescape(found[0]), text)
        assert shown == " ".join(prompt.split())

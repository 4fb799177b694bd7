import pytest
from hypothesis import given
from hypothesis import strategies as st

from grammar.errors import RingfenceError
from tracker.checkpoints.commits.filetree import MAX_LINES
from tracker.checkpoints.commits.readme import with_structure

PATHS = ["README.md", "src/main.py", "src/lib/a.py", "src.txt"]
TREE = "app/\n├── src/\n│   ├── lib/\n│   │   └── a.py\n│   └── main.py\n├── README.md\n└── src.txt\n"
FENCED = f"```text ringfence\n{TREE}```\n"
SECTION = f"## Project Structure\n\n{FENCED}"
PIECES = [b"# App", b"text", b"", b"```", b"~~~", b"- ```", b"  ```", b"<!--", b"-->", b"caf\xe9", b"- a"]
line_ends = st.sampled_from([b"\n", b"\r\n", b"\r"])
files = st.builds(bytes.join, line_ends, st.lists(st.sampled_from(PIECES), max_size=10)).filter(bool)
letters = st.characters(exclude_characters="/") | st.sampled_from('a.`~ \n\r"\\#<>\udce9')
names = st.text(letters, min_size=1, max_size=5)
path_lists = st.lists(st.lists(names, min_size=1, max_size=3).map("/".join), max_size=8)


def refreshed(text, paths=PATHS, name="app"):
    return with_structure(text and text.encode(), name, paths).decode()


def test_a_new_readme():
    assert refreshed(None) == f"# app\n\n{SECTION}"


def test_the_section_is_added_in_the_files_own_style():
    section = SECTION.replace("\n", "\r\n").encode().rstrip()
    content = b"\xef\xbb\xbf# caf\xe9\r\ntext"
    assert with_structure(content, "app", PATHS) == content + b"\r\n\r\n" + section


def test_text_around_the_tree_stays_as_the_tree_follows_the_files():
    around = "# App\n\n## Layout\n\nAbove.\n{}Below.\n\n```\napp/\n```\n"
    assert refreshed(around.format(FENCED), ["b"]) == around.format("```text ringfence\napp/\n└── b\n```\n")


def test_a_clone_under_another_name_changes_nothing():
    assert refreshed(f"# app\n\n{SECTION}", name="app-2") == f"# app\n\n{SECTION}"


@pytest.mark.parametrize("name", ["app", "clone"])
@pytest.mark.parametrize("old", ["", "├── gone.py\n└── src/\n    └── main.py\n", "  src/\n    main.py\n"])
def test_a_generated_section_is_taken_over_in_place(old, name):
    around = "# app\n\n## Overview\n\nMine.\n\n## Project Structure\n\n{}\n## Licence\n"
    assert refreshed(around.format(f"```\napp/\n{old}```\n"), name=name) == around.format(FENCED)


@pytest.mark.parametrize(
    "text",
    [
        "## Project Structure\n\nThe code is in src.\n",
        "Project structure\n---\n\nThe code is in src.\n",
        "### 📁 2. Project Structure:\n",
        "<h2>Project Structure</h2>\n",
        "## Project Structure\n\nThe main parts:\n\n```\napp/\n└── src/\n```\n",
        "## Project Structure\n\n```\nsrc/\n└── main.py\n```\n",
        "## Project Structure\n\n```\napp/\n└── src/  # the code\n```\n",
        "## Project Structure\n\n```\napp/\n├── src/\n└── ...\n```\n",
        "## Project Structure\n\n```\napp/\n",
        "## Project Structure\n\n```\n```\n",
        *(
            SECTION.replace("main.py", f"main.py{note}")
            for note in ["  # start", " start", "（入口）", "\n\nNB"]
        ),
        SECTION.replace("app/", "app/ the root"),
    ],
)
def test_what_the_user_wrote_is_never_overwritten(text):
    assert refreshed(text, ["other.py"]) == text


def test_a_tree_of_the_package_that_shares_the_projects_name_is_the_users():
    text = "## Project Structure\n\n```\napp/\n└── core.py\n```\n"
    assert refreshed(text, ["app/core.py", "setup.py"]) == text


@pytest.mark.parametrize("quoted", [f"````md\n{SECTION}````\n", f"<!--\n{SECTION}-->\n"])
def test_a_section_that_is_only_quoted_is_not_ours(quoted):
    assert refreshed(quoted) == f"{quoted}\n{SECTION}"


def test_the_section_goes_before_a_fence_that_is_never_closed():
    assert refreshed("# App\n```\ncode\n") == f"# App\n\n{SECTION}\n```\ncode\n"


def test_a_tree_before_an_indented_fence_that_is_never_closed_is_refreshed():
    assert refreshed(refreshed("  ```\n", [])) == f"{SECTION}\n  ```\n"


def test_odd_names_are_quoted():
    text = refreshed(None, ["a\n```\n# b", "my notes.txt", "\x1b[2J", "文件.md"], name="<b>")
    assert text.startswith("# &lt;b>\n")
    assert text.endswith(
        '"<b>"/\n├── "\\x1b[2J"\n├── "a\\n```\\n# b"\n├── "my notes.txt"\n└── 文件.md\n```\n'
    )


def test_a_big_folder_is_folded_to_a_count():
    text = refreshed(None, [*(f"data/{number}.csv" for number in range(5000)), "src/a.py"])
    assert text.endswith("app/\n├── data/ (5000 files)\n└── src/\n    └── a.py\n```\n")


@pytest.mark.parametrize("pattern", ["{0}", "{0}/a", "{1}/{2}/{0}", "a/" * 200 + "{0}"])
def test_the_tree_is_bounded_and_stays_ours(pattern):
    text = refreshed(None, [pattern.format(number, number % 30, number % 31) for number in range(5000)])
    assert text.count("── ") <= MAX_LINES
    assert refreshed(text) == refreshed(None)


@pytest.mark.parametrize(("content", "cause"), [("a".encode("utf-16"), "UTF-16"), (b"a\0", "NUL")])
def test_a_file_that_cannot_be_edited_is_refused(content, cause):
    with pytest.raises(RingfenceError, match=f"README .*{cause}"):
        with_structure(content, "app", PATHS)


@given(files, names, path_lists)
def test_the_section_only_inserts_bytes(content, name, paths):
    result = with_structure(content, name, paths)
    added = len(result) - len(content)
    assert added > 0
    assert any(result[:place] + result[place + added :] == content for place in range(len(content) + 1))


@given(st.none() | files, names, path_lists, path_lists)
def test_the_result_depends_only_on_the_latest_set_of_paths(content, name, earlier, paths):
    result = with_structure(content, name, paths)
    assert with_structure(result, "clone", reversed(paths * 2)) == result
    assert with_structure(with_structure(content, name, earlier), name, paths) == result


@given(names, path_lists)
def test_any_name_stays_inside_the_fence(name, paths):
    *_, fence = with_structure(None, name, paths).decode().split("\n```text ringfence\n")
    root, *entries, closing = fence.splitlines()
    assert closing == "```"
    assert root.isprintable() and root.endswith("/") and not root.startswith("`")
    assert all(line.isprintable() and line.lstrip("│ ").startswith(("├── ", "└── ")) for line in entries)

"""The effects of `git rm`, `git worktree` and `find` cover the files that the real programs take."""

import re
import subprocess

import pytest

from guard import check

FILES = ("IMG_1.JPG", "a.jpg", "src/b.Jpg", "src/deep/c.py", "src/deep/d.log", "e.log", "kept.txt")


@pytest.fixture
def root(tmp_path):
    for name in FILES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    run(
        "git init -q && git add . && git -c user.name=T -c user.email=t@example.invalid commit -qm x",
        tmp_path,
    )
    return tmp_path.resolve()


def run(command, root):
    subprocess.run(["bash", "-c", command], cwd=root, check=True, capture_output=True)


def named(report, root):
    wild = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": ".", ".": r"\."}
    patterns = [
        re.sub(r"\*\*/|\*\*|[*?.]", lambda found: wild[found[0]], effect.path) + "(/.*)?" * effect.recursive
        for effect in report.effects
        if effect.action == "delete"
    ]
    return {name for name in FILES if any(re.fullmatch(each, str(root / name)) for each in patterns)}


@pytest.mark.parametrize(
    "command",
    [
        "git rm -r src",
        "git rm -rf src/deep/ a.jpg",
        "git rm -r .",
        "git rm -r --cached src",
        "git rm -rn src",
        "git rm '*.log'",
        "git rm 'src/*'",
        "git rm 'src/*.log'",
        "cd src && git rm -r .",
        "find . -iname '*.jpg' -delete",
        "find . -iname img_1.jpg -delete",
        "find . -iname '[h-j]mg*' | xargs rm",
        r"find . -type f \( -iname '*.JPG' -o -name '*.py' \) -delete",
        "find . -name '*.log' -o -name '*.py' | xargs rm",
    ],
)
def test_the_effects_name_exactly_what_goes(root, command):
    report = check(command, root=root)
    run(command, root)
    assert named(report, root) == {name for name in FILES if not (root / name).exists()}
    assert report.verdict == "allow"


def test_a_repository_is_known_in_any_letter_case(root):
    assert check("find . -iname .GIT -exec rm -rf {} +", root=root).verdict == "ask"


@pytest.mark.parametrize(("verb", "action"), [("add", "write"), ("remove", "delete")])
def test_a_linked_work_tree_comes_and_goes_whole(root, verb, action):
    if verb == "remove":
        run("git worktree add trees/side", root)
    report = check(f"git worktree {verb} trees/side", root=root)
    effects = [(effect.action, effect.path, effect.recursive) for effect in report.effects]
    assert (action, str(root / "trees/side"), True) in effects
    assert report.verdict == "allow"

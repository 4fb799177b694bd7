"""The small functions that the guard shares with the tracker."""

import pytest

from guard.analysis.paths import is_windows_path
from guard.display import shortened
from guard.worktrees import folders_up_to_top, top_of


@pytest.mark.parametrize("path", ["C:", "C:/a", "c:\\a", "\\\\server\\share"])
def test_a_windows_path(path):
    assert is_windows_path(path)


@pytest.mark.parametrize("path", ["", "/c/a", "//a/b", "a:b", "1:/a", "é:/a", "/:", "\\a"])
def test_any_other_path(path):
    assert not is_windows_path(path)


@pytest.mark.parametrize(
    ("limit", "options", "short"),
    [
        (10, {}, "0123456789"),
        (9, {}, "012345..."),
        (9, {"mark": "…"}, "01234567…"),
        (9, {"head": 9}, "012345678..."),
        (9, {"tail": 2}, "0123...89"),
    ],
)
def test_shortening(limit, options, short):
    assert shortened("0123456789", limit, **options) == short


def test_the_walk_stops_at_the_innermost_work_tree(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "a").mkdir()
    (tmp_path / "a/.git").write_text("gitdir: elsewhere")
    inner = str(tmp_path / "a/missing")
    assert folders_up_to_top(inner) == [inner, str(tmp_path / "a")]
    assert top_of(str(tmp_path)) == top_of(str(tmp_path / "b")) == str(tmp_path)
    assert top_of(inner, lambda folder: False) is None

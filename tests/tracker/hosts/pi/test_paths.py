import pytest

from tracker.hosts.pi.paths import resolved


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("a/b", "/project/a/b"),
        ("link/../../x", "/x"),
        ("//srv//x/", "/srv/x"),
        ("@/srv/x", "/srv/x"),
        ("@@x", "/project/@x"),
        ("a\u00a0b\u3000c", "/project/a b c"),
        ("~", "/home/dev"),
        ("@~/x", "/home/dev/x"),
        ("~//x", "/home/dev/x"),
        ("~root/x", "/project/~root/x"),
        ("$HOME/x", "/project/$HOME/x"),
        (" /srv/x", "/project/ /srv/x"),
        ("file:///srv/a%20b?query#part", "/srv/a b"),
        ("file://localhost/project/%2e%2e/x", "/x"),
        ("file:///project/..\\x", "/x"),
    ],
)
def test_posix(monkeypatch, path, expected):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, "/home/dev")
    assert resolved(path, "/project") == expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("a/../b", r"C:\project\b"),
        ("/d/x/y", r"D:\x\y"),
        ("/mnt/d", "D:\\"),
        ("/cygdrive/c/project/x", r"C:\project\x"),
        ("/tmp/x", r"C:\tmp\x"),
        ("~\\x", r"C:\Users\dev\x"),
        ("file:///D:/a%20b", r"D:\a b"),
        ("file://server/share/x", r"\\server\share\x"),
    ],
)
def test_windows(monkeypatch, path, expected):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, r"C:\Users\dev")
    assert resolved(path, r"C:\project") == expected

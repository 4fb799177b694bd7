"""What the cases cannot say: positions, effects, Windows, the disk, and what is imported."""

import subprocess
import sys
import warnings
from pathlib import Path

import pytest

from guard import check
from guard.inline.python.harmless import ATTRIBUTES
from guard.inline.python.library import METHODS, PATH_METHODS

POSIX = {"root": "/home/dev/project", "home": "/home/dev"}
WINDOWS = {"root": r"C:\work\app", "home": r"C:\Users\dev"}


def python(code, site=POSIX):
    return check(f"python - <<'CODE'\n{code}\nCODE", **site)


def test_a_finding_points_at_the_call():
    (finding,) = python("import os\nprint('é'); os.remove('/tmp/f')").findings
    assert (finding.line, finding.column) == (3, 13)
    (finding,) = check("true\nnode -e 'a(); fs.rmSync(`/tmp/f`)'", **POSIX).findings
    assert (finding.line, finding.column) == (2, 15)


def test_a_computed_place_is_no_effect():
    report = python("import os\nos.remove(input())\nos.remove('a.txt')")
    assert [effect.path for effect in report.effects] == ["/home/dev/project/a.txt"]
    assert report.opaque == ["python"]


def test_a_warning_leaves_the_proof_standing():
    report = python("open('/etc/hosts')")
    assert (report.verdict, report.read_only) == ("warn", True)


def test_no_method_that_changes_a_file_is_taken_for_harmless():
    assert ATTRIBUTES.isdisjoint([*PATH_METHODS, *METHODS])


@pytest.mark.parametrize("path", [r"a\0b", r"\ud800", r"\ufdd0/f", "a" * 5000])
def test_odd_paths_do_not_upset_the_disk(path, tmp_path):
    assert python(f"open('{path}', 'w')", {"root": tmp_path}).verdict == "allow"


def test_python_keeps_its_warnings_to_itself():
    with warnings.catch_warnings(action="error"):
        assert python(r"print('\d', 1if 1 else 2)").read_only


def test_a_module_in_the_working_folder_hides_the_standard_one(tmp_path):
    assert python("import json", {"root": tmp_path}).read_only
    (tmp_path / "json.py").touch()
    assert not python("import json", {"root": tmp_path}).read_only


def test_a_link_on_the_disk_is_followed(tmp_path):
    (tmp_path / "root").mkdir()
    (tmp_path / "root" / "out").symlink_to(tmp_path)
    assert python("open('out/f', 'w')", {"root": tmp_path / "root"}).verdict == "ask"
    assert python("import os; os.remove('out')", {"root": tmp_path / "root"}).verdict == "allow"


@pytest.mark.parametrize(
    ("path", "verdict"),
    [
        (r"r'C:\Windows\x.ini'", "ask"),
        (r"r'c:\WORK\app\x.ini'", "allow"),
        (r"r'..\x.ini'", "ask"),
        (r"os.path.join('src', r'D:\x.ini')", "ask"),
        (r"os.path.join(r'D:\data', r'C:\work\app', 'x.ini')", "allow"),
        (r"os.path.basename(r'D:\data\x.ini')", "allow"),
        (r"os.path.expanduser(r'~\x.ini')", "ask"),
        (r"Path(r'C:\work\app\src\a.py').parent / 'x.ini'", "allow"),
        (r"Path(r'C:\work\app').parent / 'x.ini'", "ask"),
        (r"Path(tempfile.mkdtemp()) / 'x.ini'", "allow"),
        (r"Path(tempfile.gettempdir()) / 'x.ini'", "ask"),
        ("os.devnull", "allow"),
    ],
)
def test_windows_paths(path, verdict):
    code = f"import os, tempfile\nfrom pathlib import Path\nopen({path}, 'w')"
    assert python(code, WINDOWS).verdict == verdict


@pytest.mark.parametrize(
    ("command", "absent"),
    [
        ("python3 build.py", "guard.inline"),
        ("python3 -c 'print(1)'", "guard.inline.skimmer"),
        ("node -e 1", "guard.inline.python"),
    ],
)
def test_only_the_needed_language_is_imported(command, absent):
    check(command)  # Builds the tables, which takes other modules.
    code = f"import sys, guard; guard.check({command!r}); print(*sys.modules)"
    top = Path(__file__).parents[3]
    loaded = subprocess.run([sys.executable, "-c", code], cwd=top, capture_output=True, text=True, check=True)
    assert {absent, "dataclasses"}.isdisjoint(loaded.stdout.split())


def test_only_a_place_that_the_code_itself_computes_is_merely_opaque():
    computed = check("""python -c 'import os, m; os.system("rm " + m.name())'""", root="/home/dev/project")
    assert (computed.verdict, computed.opaque, computed.effects) == ("allow", ["python"], [])
    given = check(
        """python -c 'import os, sys; os.remove(sys.argv[1])' "$(tool env)" """, root="/home/dev/project"
    )
    assert [finding.rule for finding in given.findings] == ["unresolved-write"]

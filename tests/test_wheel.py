import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import jiter

ROOT = Path(__file__).parent.parent
PROGRAM = """
import json, sys
sys.path.insert(0, sys.argv[1])
import guard, ringfence
report = ringfence.check("cd /tmp && cp a b", root="/home/dev/project")
print(json.dumps([guard.__file__, report.findings[0].path]))
"""


def test_the_wheel_works_on_its_own_and_builds_nothing(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    tops = {path.name for path in (tmp_path / "site").iterdir() if path.suffix != ".dist-info"}
    assert tops == {"grammar", "guard", "ringfence", "tracker"}
    assert all((tmp_path / "site" / top / "py.typed").exists() for top in tops)

    # -S leaves out the installed packages, so Lark is not there to build tables.
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    command = [sys.executable, "-I", "-S", "-c", PROGRAM, tmp_path / "site"]
    module, path = json.loads(subprocess.check_output(command, env=environment))
    assert Path(module).is_relative_to(tmp_path)
    assert path == "/tmp/b"
    assert not (tmp_path / "cache").exists()

    shutil.copytree(Path(jiter.__file__).parent, tmp_path / "site/jiter")

    def hook(event):
        start = "import sys; sys.path.insert(0, sys.argv.pop(1)); import ringfence; ringfence._start_hook()"
        payload = {
            "hook_event_name": event,
            "session_id": "one",
            "tool_name": "Bash",
            "tool_input": {"command": "ls"},
        }
        command = [sys.executable, "-I", "-S", "-B", "-v", "-c", start, tmp_path / "site", "claude"]
        done = subprocess.run(command, input=json.dumps(payload), capture_output=True, text=True)
        return done.stdout, dict(re.findall(r"(?m)^import '([\w.]+)' # (.*)", done.stderr))

    hook("SessionStart")
    printed, loaders = hook("PreToolUse")
    assert (printed, "guard.judge" in loaders, "json" in loaders) == ("", True, False)
    assert {"re", "guard", "tracker.dispatch"}.isdisjoint(hook("PostToolUse")[1])
    with (tmp_path / "site/guard/judge.py").open("a") as file:
        file.write("raise ValueError('edited')")
    assert "ValueError: edited" in hook("PreToolUse")[0]

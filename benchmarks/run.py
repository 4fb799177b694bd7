"""Times real work with and without `ringfence run`, and measures the recorder's memory.

python -m benchmarks.run [WORK...]
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.installs import PROJECT, install

_ROUNDS = 3
_ARCHIVED_FILES = 6000
_PACKAGES = ("eslint@9", "express@4", "jest@29", "typescript@5", "webpack@5")
_TESTS = ("tests/guard/settings", "tests/guard/script_files", "tests/tracker/roadmap", "tests/tracker/parks")
# Each turn has four paused calls, and a name that no turn before has used. Its parent is the recorder.
_CHURN = """
import os, sys
for turn in range(int(sys.argv[1]) // 4):
    os.close(os.open(f"file-{turn}", os.O_WRONLY | os.O_CREAT))
    os.rename(f"file-{turn}", f"moved-{turn}")
    os.close(os.open("kept", os.O_WRONLY | os.O_CREAT))
    os.unlink(f"moved-{turn}")
print(next(line.split()[1] for line in open(f"/proc/{os.getppid()}/status") if line.startswith("VmHWM")))
"""


class Work(NamedTuple):
    """`output` is deleted before each round."""

    command: list[str]
    output: str
    aim: float


def _compile(project: Path) -> Work:
    """Sixty files of C, two at a time."""
    for number in range(60):
        body = 'for (int i = 0; i < n; i++) n += snprintf(text, 9, "%d", i * n) % 3;'
        functions = (
            f"int f{number}_{each}(int n, char *text) {{ {body} return n + {each}; }}" for each in range(40)
        )
        (project / f"part{number}.c").write_text("\n".join(("#include <stdio.h>", *functions)))
    (project / "Makefile").write_text(
        "out/all.so: $(patsubst %.c,out/%.o,$(wildcard *.c)); cc -shared -o $@ $^\n"
        "out/%.o: %.c; mkdir -p out && cc -O2 -fPIC -MMD -c -o $@ $<\n"
    )
    return Work(["make", "-j2"], "out", 1.2)


def _test(project: Path) -> Work:
    """Some of Ringfence's own tests, which make many files."""
    subprocess.run(["git", "clone", "--quiet", PROJECT, project], check=True)
    return Work([sys.executable, "-m", "pytest", "-q", "-n0", *_TESTS], ".pytest_cache", 1.2)


def _npm_ci(project: Path) -> Work:
    """From a warm cache, since waiting for the network would hide the cost."""
    (project / "package.json").write_text("{}")
    options = [
        "--no-audit",
        "--no-update-notifier",
        "--no-fund",
        "--ignore-scripts",
        f"--cache={project.parent}/home/.npm",
    ]
    subprocess.run(["npm", "install", "--silent", *options, *_PACKAGES], cwd=project, check=True)
    return Work(["npm", "ci", "--prefer-offline", *options], "node_modules", 1.5)


def _unpack(project: Path) -> Work:
    """Files of Python's own library."""
    library = Path(sysconfig.get_path("stdlib"))
    files = (path for path in sorted(library.rglob("*")) if path.is_file() and path.suffix in (".py", ".txt"))
    chosen = list(islice(files, _ARCHIVED_FILES))
    with tarfile.open(project / "files.tar.gz", "w:gz", compresslevel=6) as archive:
        for path in sorted(
            {at for file in chosen for at in (file, *file.parents) if at.is_relative_to(library)}
        ):
            archive.add(path, f"files/{path.relative_to(library)}", recursive=False)
        print(f"The archive has {len(chosen)} files in {len(archive.getmembers()) - len(chosen)} folders.")
    return Work(["tar", "xf", "files.tar.gz"], "files", 5)


_WORK: dict[str, Callable[[Path], Work]] = {
    "compile": _compile,
    "test": _test,
    "npm": _npm_ci,
    "unpack": _unpack,
}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ringfence = str(install(folder / "venv", sys.executable, str(PROJECT)).with_name("ringfence"))
        environment = os.environ | {"XDG_STATE_HOME": f"{name}/state", "XDG_CONFIG_HOME": f"{name}/config"}
        environment |= {"HOME": f"{name}/home"}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        for title in sys.argv[1:] or (*_WORK, "start", "memory"):
            (project := folder / title).mkdir()

            def timed(*command: str, project: Path = project) -> tuple[float, bytes]:
                began = time.perf_counter()
                printed = subprocess.check_output(command, cwd=project, env=environment)
                return time.perf_counter() - began, printed

            if title == "start":
                seconds = median(timed(ringfence, "run", "true")[0] for _ in range(15))
                print(f"`ringfence run true`: {seconds:.2f} s")
            elif title == "memory":
                for calls in (100_000, 1_000_000):
                    seconds, peak = timed(ringfence, "run", sys.executable, "-c", _CHURN, str(calls))
                    print(f"{calls:,} calls: {int(peak) / 1000:.1f} MB, {seconds / calls * 1000:.3f} ms each")
            else:
                work = _WORK[title](project)
                times: tuple[list[float], list[float]] = [], []
                for _ in range(_ROUNDS * (3 if title == "unpack" else 1)):
                    for found, prefix in zip(times, ([], [ringfence, "run"]), strict=True):
                        shutil.rmtree(project / work.output, ignore_errors=True)
                        os.sync()
                        found.append(timed(*prefix, *work.command)[0])
                alone, recorded = map(median, times)
                ratio = f"{recorded / alone:.2f} times (aim {work.aim})"
                print(f"{title}: {alone:.2f} s alone, {recorded:.2f} s recorded: {ratio}")


if __name__ == "__main__":
    main()

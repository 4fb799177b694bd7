"""Times whole processes."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

# The kernel's peak for this very program. `getrusage` would count the parent's memory before the exec.
PRINT_PEAK = "print(next(l.split()[1] for l in open('/proc/self/status') if l.startswith('VmHWM')))"

Command = Sequence[str | Path]


def median_seconds(commands: dict[str, tuple[Command, str]], rounds: int = 100) -> dict[str, float]:
    """Runs each command with its input, taking turns so that all see the same machine."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, (command, text) in commands.items():
            start = time.perf_counter()
            subprocess.run(command, input=text.encode(), check=True, stdout=subprocess.DEVNULL)
            times[name].append(time.perf_counter() - start)
    return {name: median(each) for name, each in times.items()}


def peak_megabytes(python: Path, program: str) -> float:
    return int(subprocess.check_output([python, "-I", "-c", f"{program}\n{PRINT_PEAK}"]).split()[-1]) / 1000

"""The process that calls the tools for `benchmarks.jobs`. It is run as a script, by the fresh install."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import psutil

from grammar.errors import RingfenceError
from tracker.base import processes
from tracker.base.events import Session
from tracker.base.storage import key_of
from tracker.base.tools import Use
from tracker.dispatch import handle
from tracker.jobs import store
from tracker.jobs.board import Board
from tracker.jobs.core import Job
from tracker.jobs.tools import TOOLS

_AT_ONCE = 200


def call(session: str, tool: str, seconds: float = 600, **arguments: object) -> str:
    run = next(each.run for each in TOOLS if each.name == tool)
    try:
        return run(Use(Session("pi", session, os.getcwd()), arguments, seconds=seconds, dispatch=handle))
    except RingfenceError as error:
        return str(error)


def spawn(session: str, command: str) -> None:
    result = call(session, "it_spawn", command=command, patience=600)
    if "completed (exit code 0)" not in result:
        raise SystemExit(f"Error: {result}")


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def in_turns(rounds: int, **measures: Callable[[], float]) -> dict[str, float]:
    times = [{name: measure() for name, measure in measures.items()} for _ in range(rounds)]
    return {name: median(each[name] for each in times) for name in measures}


def peak_megabytes(pid: int) -> float:
    with open(f"/proc/{pid}/status", encoding="utf-8") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1000


def measure_start() -> None:
    times = in_turns(
        41,
        bash=lambda: timed(lambda: subprocess.run(["bash", "-c", "true"], check=True)),
        true=lambda: timed(lambda: spawn("start", "true")),
        first=lambda: float(subprocess.check_output([sys.executable, "-I", __file__, "first"])),
        writing=lambda: timed(lambda: spawn("start", "echo x >> notes.txt")),
    )
    more = {name: each - times["bash"] for name, each in times.items()}
    print(f"bash -c true: {times['bash']:.1f} ms")
    print(f"it_spawn of true: {more['true']:.1f} ms more (at most 50)")
    print(f"  as the first call of a process that has loaded the tools: {more['first']:.1f} ms more")
    print(f"it_spawn of a command that writes, with its checkpoint: {more['writing']:.1f} ms more")


def measure_many() -> None:
    def run(code: int) -> bool:
        command = f"until [ -e ../go ]; do sleep 1; done; exit {code}"
        return f"(exit code {code})" in call("many", "it_spawn", command=command, patience=600)

    board, start = Board(key_of("pi", "many")), time.monotonic()
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        results = [pool.submit(run, code) for code in range(_AT_ONCE)]
        running = 0
        while running < _AT_ONCE and not any(each.done() for each in results):
            time.sleep(1)
            running = sum(job.pid is not None for job in board.live_jobs())
        with open("../go", "x"):
            pass
    seconds = time.monotonic() - start
    psutil.wait_procs(psutil.Process().children(), timeout=5)
    left = [
        each
        for each in psutil.process_iter(["environ"])
        if (each.info["environ"] or {}).get("HOME") == os.environ["HOME"] and each.pid != os.getpid()
    ]
    right = sum(each.result() for each in results)
    print(f"{running} jobs at once, in {seconds:.1f} s: {right} exit codes right, {len(left)} processes left")


def printing(size: int) -> tuple[Job, float]:
    """The job, and its supervisor's peak. The job lingers until that has been read."""
    command = f"yes {'x' * 99} | head -c {size}; until [ -e ../go{size} ]; do sleep 0.05; done"
    board = Board(key_of("pi", "print"))
    call("print", "it_spawn", seconds=0, command=command, patience=600)
    job = board.jobs()[-1]
    while os.path.getsize(job.log) < size and board.live_jobs():
        call("print", "it_status", id=job.id)
        time.sleep(0.05)
    supervisor = processes.living(store.read(job, "job")["supervisor"])
    if supervisor is None:
        raise SystemExit("Error: the job ended early")
    peak = peak_megabytes(supervisor.pid)
    with open(f"../go{size}", "x"):
        pass
    while board.live_jobs():
        time.sleep(0.05)
    if not re.search(rf"-{size // 100} of {size // 100}\.", call("print", "it_status", id=job.id)):
        raise SystemExit("Error: the tail's count of lines is wrong")
    return job, peak


def measure_printing() -> None:
    short, short_peak = printing(10**5)
    before = peak_megabytes(os.getpid())
    long, long_peak = printing(10**9)
    print(
        f"Our peak: {before:.1f} MB after 100 KB of output, {peak_megabytes(os.getpid()):.1f} MB after 1 GB"
    )
    print(f"The supervisor's: {short_peak:.1f} MB and {long_peak:.1f} MB")
    times = in_turns(
        201,
        short=lambda: timed(lambda: call("print", "it_status", id=short.id)),
        long=lambda: timed(lambda: call("print", "it_status", id=long.id)),
    )
    print(f"it_status with the tail: {times['short']:.2f} ms and {times['long']:.2f} ms")


if __name__ == "__main__":
    if sys.argv[1:] == ["first"]:
        print(timed(lambda: spawn("first", "true")))
    else:
        measure_start()
        measure_printing()
        # Last, since its threads would hide any growth of our peak.
        measure_many()

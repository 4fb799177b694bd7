"""Times each contender on each command of a corpus, in one warm process. Run by `speed`, inside its install.

Prints, as JSON, each contender's best time for each command, or null where it fails on that command.
"""

import json
import sys
import time
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import bashlex

import grammar
import guard

ROUNDS = 3
Row = dict[str, Any]


def contenders() -> dict[str, Callable[[Row], object]]:
    found: dict[str, Callable[[Row], object]] = {
        "grammar.parse": lambda row: grammar.parse(row["command"]),
        "bashlex.parse": lambda row: bashlex.parse(row["command"]),
        "guard.check": lambda row: guard.check(
            row["command"], root=row["root"], cwd=row["cwd"], home=row["home"]
        ),
    }
    if find_spec("seatbelt"):
        engine, context = import_module("seatbelt.engine"), import_module("seatbelt.context")
        # Its preview of a command's impact walks the disk, and is no part of its verdict.
        engine.preview.collect = lambda *_: []
        found["seatbelt-guard"] = lambda row: engine.analyze(
            row["command"], context.Context(cwd=row["cwd"], home=row["home"], environ={})
        )
    if find_spec("sh_guard"):
        classify = import_module("sh_guard").classify
        found["sh-guard"] = lambda row: classify(
            row["command"], {"cwd": row["cwd"], "project_root": row["root"]}
        )
    return found


def seconds(run: Callable[[Row], object], row: Row) -> float | None:
    start = time.perf_counter()
    try:
        run(row)
    except Exception:
        return None
    return time.perf_counter() - start


def main(path: str) -> None:
    with open(path, encoding="utf-8") as file:
        rows = [row for row in map(json.loads, file) if row.get("shell", "bash") == "bash"]
    runs = contenders()
    # Whole passes take turns, so that a noisy moment does not favour one, and no command runs twice in a row.
    passes = [
        {name: [seconds(run, row) for row in rows] for name, run in runs.items()} for _ in range(ROUNDS)
    ]
    best = {
        name: [
            min(filter(None, times), default=None)
            for times in zip(*(each[name] for each in passes), strict=True)
        ]
        for name in runs
    }
    json.dump(best, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])

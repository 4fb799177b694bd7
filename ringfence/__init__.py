"""Says what a shell command will change, and whether that needs a question. Runs nothing.

This is the library's front door, and where the console scripts start. The packages behind it have common
words for names, and run inside other people's projects, so both ways in see to it that `guard`, `grammar` and
`tracker` are ours. Nothing of them is imported until it is asked for.
"""

import os
import sys

__all__ = [
    "Effect",
    "Finding",
    "Outward",
    "Report",
    "RingfenceError",
    "check",
    "check_tool",
    "check_write",
    "parse",
]

_INSTALLED_IN = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar import RingfenceError, parse
    from guard import Effect, Finding, Outward, Report, check, check_tool, check_write
else:
    # Out of a type checker's sight, which would otherwise accept any name.
    def __getattr__(name: str) -> object:
        """Returns a public name from `grammar` or `guard`, which are imported on first use."""
        if name not in __all__:
            raise AttributeError(f"module 'ringfence' has no attribute {name!r}")
        package = _import_ours("grammar")
        if name not in package.__all__:
            package = _import_ours("guard")
        globals()[name] = getattr(package, name)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def _import_ours(name: str) -> object:
    """Imports Ringfence's package of this name. Raises an ImportError if the name means another package here.

    A caller's own package of that name is neither run nor replaced: one process cannot have both.
    """
    from importlib.util import find_spec

    if name in sys.modules:
        found = getattr(sys.modules[name], "__file__", None)
    else:
        found = getattr(find_spec(name), "origin", None)
    ours = os.path.join(_INSTALLED_IN, name)
    if found is None or os.path.realpath(os.path.dirname(found)) != os.path.realpath(ours):
        raise ImportError(
            f"Ringfence needs its own package `{name}` ({ours}), but here that name means "
            f"{found or 'something else'}. Rename that module, keep it off the path with `python -I`, "
            "or run `guard-check --batch -` as a child process.",
            name=name,
        )
    return __import__(name)


def _start_guard_check() -> None:
    _put_installed_first()
    from guard.cli.main import main

    main()


def _start_ringfence() -> None:
    _put_installed_first()
    from tracker.cli.main import main

    main()


def _start_hook() -> None:
    _put_installed_first()
    from tracker.hosts.hook import main

    main()


def _put_installed_first() -> None:
    """Moves the folders of PYTHONPATH to the end of `sys.path`, so that a project's packages cannot hide
    ours.

    They stay on the path, for those who install packages by way of it.
    """
    if "PYTHONPATH" in os.environ:
        given = set(map(os.path.abspath, os.environ["PYTHONPATH"].split(os.pathsep)))
        given.discard(_INSTALLED_IN)
        sys.path.sort(key=lambda folder: os.path.abspath(folder) in given)

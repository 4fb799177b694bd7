"""Where the console scripts start.

The packages' names are common words, and the commands run inside other people's projects. With `.` on
PYTHONPATH, a project's own `guard` or `tracker` would be imported in place of ours. This module's name is
ours alone.
"""

import os
import sys


def guard_check() -> None:
    _put_installed_first()
    from guard.cli.main import main

    main()


def ringfence() -> None:
    _put_installed_first()
    from tracker.cli.main import main

    main()


def hook() -> None:
    _put_installed_first()
    from tracker.hosts.hook import main

    main()


def _put_installed_first() -> None:
    """PYTHONPATH stays, at the end, for those who install packages by way of it."""
    if "PYTHONPATH" in os.environ:
        given = set(map(os.path.abspath, os.environ["PYTHONPATH"].split(os.pathsep)))
        given.discard(os.path.dirname(os.path.abspath(__file__)))
        sys.path.sort(key=lambda folder: os.path.abspath(folder) in given)

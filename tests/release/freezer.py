"""`python -m tests.release.freezer PYTHON FOLDER` freezes the release that is installed for PYTHON."""

import sys
import tempfile
from pathlib import Path

from tests.release import archive, sequel, story, surface
from tests.release.user import User


def main(python, folder):
    Path(folder).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        user = User(Path(scratch, "home"), python)
        story.play(user)
        sequel.play(user)
        # These come last, so that the calls have only just begun when the archive is unpacked.
        story.leave_a_task_open(user)
        sequel.leave_calls_open(user)
        archive.write(Path(folder, "stored.txt"), archive.pack(user))
        surface.write(Path(folder, "surface.txt"), surface.surface_of(user, surface.listings_of(user)))


if __name__ == "__main__":
    main(*sys.argv[1:])

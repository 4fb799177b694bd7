"""Works out where a change of the working folder leads, and whether it can fail."""

from __future__ import annotations

from guard.analysis.call import ProgramCall
from guard.analysis.state import AS_BEFORE
from guard.analysis.values import ANYTHING, BELOW, UNKNOWN, has_glob, is_known


def destinations(call: ProgramCall, folder: str, *, physical: bool = False) -> list[str]:
    """Returns the possible working folders after a `cd` to `folder`.

    Unless `physical`, `..` goes back along the path as it was spelled, and not from where a link leads.
    """
    paths = call.analysis.site.paths
    places = [paths.normalise(call.absolute(folder))]
    # Where the spelled way does not exist, the shell takes the real one.
    if physical or (".." in folder and call.is_folder(places[0]) is False and call.is_folder(folder)):
        places = call.resolve(folder) or places
    return [UNKNOWN if place.startswith(ANYTHING) else place for place in places]


def may_fail(call: ProgramCall, place: str, *, tested: bool) -> bool:
    """Tells whether a `cd` to `place` may fail.

    `tested` says that the command itself expects that it might. That decides where it is not known whether
    the folder exists.
    """
    if _may_be_closed(call, place):
        return True
    # A script's folder is often made by one of its earlier, opaque steps.
    if has_glob(place) or BELOW in place or (call.analysis.in_file and not call.is_folder(place)):
        return tested
    if AS_BEFORE in call.entries(place) and (call.analysis.site.disk is None or call.analysis.machine):
        return tested
    return not call.is_folder(place)


def _may_be_closed(call: ProgramCall, place: str) -> bool:
    """Tells whether the mode of the folder, or of one above it, may keep the shell out."""
    analysis = call.analysis
    if analysis.site.disk is not None and is_known(place) and analysis.site.disk.is_closed(place):
        return True
    if not analysis.closed_folders:
        return False
    from guard.analysis.patterns import may_name

    for folder in call.resolve(place):
        while folder:
            analysis.spend(len(analysis.closed_folders))
            if any(may_name(closed, folder) for closed in analysis.closed_folders):
                return True
            folder = folder.rpartition("/")[0]
    return False

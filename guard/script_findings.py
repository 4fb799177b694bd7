"""Judges the changes that script files make: fewer need a question, and a finding names its way there.

A project's scripts are better tried than an agent's one-liner, and use temp folders, caches and unknown
variables all the time.
"""

from __future__ import annotations

from grammar.node import Span
from guard.analysis import changes
from guard.analysis.changes import Analysis, PredictedChange
from guard.analysis.origins import file_of
from guard.analysis.site import Site
from guard.analysis.values import NEVER_SET, STAR, shown
from guard.caches import CACHES
from guard.display import shortened
from guard.report import ScriptLine

_MORE_TEMP_FOLDERS = ("/dev/shm", "/run/user", "/var/folders", "/private/var/folders", "/var/cache")
_MAX_CODE = 200
_MAX_COMMAND = 60


def is_temp_or_cache(site: Site, change: PredictedChange, path: str) -> bool:
    """Tells whether a change is in a cache or a temp folder, where a script file may act without a question.

    Emptying a whole temp folder takes other programs' files, so that does not count.
    """
    within, home = site.paths.is_within, site.real(site.home)
    caches = [f"{home}/{name}" for name in CACHES]
    if moved := site.environment.get("XDG_CACHE_HOME"):
        caches.append(site.located(moved))
    if any(within(path, cache) for cache in caches):
        return True
    temps = [temp for temp in (*site.temp_folders(), *_MORE_TEMP_FOLDERS) if within(path, temp)]
    temp = max(temps, key=len, default=None)
    if temp is None:
        return False
    first = path[len(temp) + 1 :].partition("/")[0]
    if first in ("", STAR) and change.action == changes.DELETE:
        return False
    # A home or a project may itself lie in a temp folder. What is around it is then somebody's work.
    return not first or not any(within(place, f"{temp}/{first}") for place in (home, site.root))


def deletes_from_nowhere(analysis: Analysis, change: PredictedChange, path: str) -> bool:
    """Tells whether a change is a recursive delete of a path that starts with a variable which nothing sets.

    It is not, if the same text may also stand for another path, as through a default value.
    """
    if not (change.action == changes.DELETE and change.recursive and path.startswith(NEVER_SET)):
        return False
    others = (sibling.path for sibling in analysis.changes.values() if sibling.span == change.span)
    return not change.moved and all(other and other.startswith(NEVER_SET) for other in others)


def script_lines(site: Site, way: list[Span]) -> tuple[ScriptLine, ...]:
    """Returns the file, the position and the line of code for each of these spans that lies in a
    script file.
    """
    return tuple(
        ScriptLine(site.name_of(file.path), span[0].locate(span[1]), _code_at(span, file.text))
        for span in way
        if (file := file_of(span))
    )


def way_in_words(command: Span, via: tuple[ScriptLine, ...]) -> str:
    """Returns the way from a command to a script's line in words, such as `npm run clean >
    scripts/clean.sh:12`.

    A package script that only passes on is left out.
    """
    from guard.masking import masked

    source, start, end = command
    spelled = shortened(" ".join(masked(shown(source.text[start:end])).split()), _MAX_COMMAND)
    places = [place for place in via if place is via[-1] or not place.file.endswith("package.json")]
    return " > ".join([spelled, *(f"{place.file}:{place.line}" for place in places)])


def _code_at(span: Span, text: str) -> str:
    """Returns the line of `text` on which a span starts, shortened and with its secrets masked."""
    from guard.masking import masked

    start = span[0].absolute(span[1])
    line = text[text.rfind("\n", 0, start) + 1 :][: 5 * _MAX_CODE].partition("\n")[0]
    return shortened(masked(line).strip(), _MAX_CODE)

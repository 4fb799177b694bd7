"""What differs for a change that a script file makes: most need no question, and one names its way there.

A project's scripts are better tried than an agent's one-liner, and use temp folders, caches and unknown
variables all the time.
"""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.origins import file_of
from guard.analysis.values import NEVER_SET, STAR, shown
from guard.caches import CACHES
from guard.display import shortened
from guard.report import ScriptLine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.node import Span
    from guard.analysis.changes import Analysis, PredictedChange
    from guard.analysis.site import Site

_MORE_TEMP_FOLDERS = ("/dev/shm", "/run/user", "/var/folders", "/private/var/folders", "/var/cache")
_MAX_CODE = 200
_MAX_COMMAND = 60


def is_temp_or_cache(site: Site, change: PredictedChange, path: str) -> bool:
    """Emptying a whole temp folder takes other programs' files, so that is not free."""
    within, home = site.paths.is_within, site.real(site.home)
    caches = [f"{home}/{name}" for name in CACHES]
    caches += [site.located(moved)] if (moved := site.environment.get("XDG_CACHE_HOME")) else []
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
    """Whether it is a recursive delete whose start nothing sets, not even as a default."""
    if not (change.action == changes.DELETE and change.recursive and path.startswith(NEVER_SET)):
        return False
    others = (each.path for each in analysis.changes.values() if each.span == change.span)
    return not change.moved and all(other and other.startswith(NEVER_SET) for other in others)


def script_lines(site: Site, way: list[Span]) -> tuple[ScriptLine, ...]:
    return tuple(
        ScriptLine(site.name_of(file.path), span[0].locate(span[1]), _code_at(span, file.text))
        for span in way
        if (file := file_of(span))
    )


def way_in_words(command: Span, via: tuple[ScriptLine, ...]) -> str:
    """Such as `npm run clean > scripts/clean.sh:12`. A package script that only passes on is left out."""
    from guard.masking import masked

    source, start, end = command
    spelled = shortened(" ".join(masked(shown(source.text[start:end])).split()), _MAX_COMMAND)
    places = [place for place in via if place is via[-1] or not place.file.endswith("package.json")]
    return " > ".join([spelled, *(f"{place.file}:{place.line}" for place in places)])


def _code_at(span: Span, text: str) -> str:
    """The whole line."""
    from guard.masking import masked

    start = span[0].absolute(span[1])
    line = text[text.rfind("\n", 0, start) + 1 :][: 5 * _MAX_CODE].partition("\n")[0]
    return shortened(masked(line).strip(), _MAX_CODE)

"""Works out the `allowWrite` that would quiet the harmless questions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from guard.report import Finding
from tracker.audit.places import OutsideFolders
from tracker.gate.grants import ABOUT_PLACES

_MAX_FOLDERS = 8
_MAX_COMBINATIONS = 1000


class Suggestion:
    """A suggestion collects the questions that allowing some temp and cache folders would spare.

    A call is one question however many paths it names, so it goes quiet only if all of them do.
    """

    def __init__(self) -> None:
        self._questions: Counter[frozenset[str]] = Counter()

    def add_question(self, findings: Iterable[Finding], places: OutsideFolders) -> None:
        """Counts a question under the folders that would spare it, if all its paths are in harmless ones."""
        folders = set()
        for finding in findings:
            if finding.rule not in ABOUT_PLACES or not finding.path:
                return
            folder = places.harmless_folder(finding.path)
            if not folder:
                return
            folders.add(folder)
        needed = frozenset(folders)
        has_room = needed in self._questions or len(self._questions) < _MAX_COMBINATIONS
        if has_room and len(needed) <= _MAX_FOLDERS:
            self._questions[needed] += 1

    def folders(self) -> list[str]:
        """Returns the few folders to suggest for `allowWrite`, chosen for the commonest questions first."""
        chosen: dict[str, None] = {}
        for needed, _ in self._questions.most_common():
            if len(needed.union(chosen)) <= _MAX_FOLDERS:
                chosen |= dict.fromkeys(sorted(needed))
        return list(chosen)

    def questions_quieted(self) -> int:
        """Returns how many questions the suggested folders would have spared."""
        chosen = set(self.folders())
        return sum(count for needed, count in self._questions.items() if needed <= chosen)

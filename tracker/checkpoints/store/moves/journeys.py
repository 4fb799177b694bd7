"""Follows each file that an entry has moved, from its first name to its last."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tracker.base.files import ABSENT, FOLDER
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.moves.pairs import moves_in
from tracker.checkpoints.store.net_changes import History

# A path, and a position in its history.
_HistoryPosition = tuple[str, int]


class Journey(NamedTuple):
    """A journey follows one file, link or empty folder that was moved, and that the entry has left at its
    last path.
    """

    # Each path that it has had, in order.
    paths: list[str]
    # Its differences, as if it had had one name all along. A move is one that changes nothing.
    history: History
    # Both halves of each move, as they were recorded.
    departures: list[FileChange]
    arrivals: list[FileChange]

    @property
    def source(self) -> str:
        return self.paths[0]

    @property
    def target(self) -> str:
        return self.paths[-1]

    @property
    def is_folder(self) -> bool:
        return self.history[-1].after.kind == FOLDER

    @property
    def began_in_the_entry(self) -> bool:
        """Tells whether the file was created during the entry, and did not exist before it."""
        return self.history[0].before == ABSENT


def journeys_in(histories: Mapping[str, History]) -> list[Journey]:
    """Returns the way of each moved file from its first path to its last, given each path's history."""
    moves = {(old.path, old.position): (new.path, new.position) for old, new in moves_in(histories).items()}
    return list(_Routes(histories, moves).journeys())


class _Routes:
    """This chains single moves into journeys. `moves` has the arrival that belongs to each departure."""

    def __init__(
        self, histories: Mapping[str, History], moves: dict[_HistoryPosition, _HistoryPosition]
    ) -> None:
        self._histories = histories
        self._moves = moves
        self._arrivals = set(moves.values())

    def journeys(self) -> Iterator[Journey]:
        """Yields a journey for each file's first move, unless the file was deleted or replaced later."""
        for departure in sorted(self._moves):
            earlier = self._before_first_move(departure)
            if earlier is not None and (journey := self._followed(departure, earlier)):
                yield journey

    def _before_first_move(self, departure: _HistoryPosition) -> History | None:
        """Returns what happened to the file before it left, or None if it had come there by a move."""
        path, end = departure
        earlier: History = []
        for position in reversed(range(end)):
            piece = self._histories[path][position]
            if piece.after == ABSENT:
                break
            if (path, position) in self._arrivals:
                return None
            if piece.before == ABSENT or (path, position) in self._moves:
                return [piece._replace(before=ABSENT), *earlier]
            earlier.insert(0, piece)
        return earlier

    def _followed(self, departure: _HistoryPosition, earlier: History) -> Journey | None:
        """Follows a file from its first `departure` through all later moves and edits, and returns its
        journey.

        `earlier` is what happened to it before. It returns None for a file that was deleted or replaced on
        its way.
        """
        journey = Journey([departure[0]], earlier, [], [])
        path, position = departure
        while position < len(self._histories[path]):
            piece = self._histories[path][position]
            if (path, position) in self._moves:
                path, position = self._moves[path, position]
                arrival = self._histories[path][position]
                journey.paths.append(path)
                journey.departures.append(piece)
                journey.arrivals.append(arrival)
                journey.history.append(arrival._replace(before=piece.before))
            elif piece.after == ABSENT or (path, position) in self._arrivals:
                return None
            else:
                journey.history.append(piece)
            position += 1
        return journey

"""Defines the watch of a call: the record that is kept from the call's announcement until it is closed."""

from __future__ import annotations

from typing import Any, NamedTuple

from tracker.base.events import ENDED, INTERRUPTED, REFUSED
from tracker.base.storage import known_keys
from tracker.checkpoints.capture.forecast import Forecast
from tracker.checkpoints.repository.notes import NO_NOTE, RepositoryNote
from tracker.checkpoints.scans.coverage import Coverage
from tracker.checkpoints.scans.places import AffectedPlace
from tracker.checkpoints.store.results import RETURNED, UNREPORTED, Act, acts_from_record


class CallFate(NamedTuple):
    """A call's fate is what is known of how it ran and ended.

    The times are in nanoseconds since the epoch, or 0 if they are not known.
    """

    # UNREPORTED, RETURNED, or one of the three ends that a host reports.
    how: str = UNREPORTED
    # When it ended, or when we stopped waiting for its end.
    ended: int = 0
    # Whether no scan was made at that time, so that the next one also has what came after it.
    is_late: bool = False
    # It was not running before this time, since the host's dialog was still open.
    began: int = 0
    # Whether it ran in the background, but to its own end and within its turn.
    was_awaited: bool = False
    # The command's exit status, if the host has reported one.
    exit_status: int | None = None

    @property
    def is_over(self) -> bool:
        """Tells whether the call has ended, was refused, or is no longer waited for."""
        return self.how in (ENDED, INTERRUPTED, REFUSED) or bool(self.ended)


class CallWatch(NamedTuple):
    """A watch is the stored record of an open call: what it may change, and how it has run."""

    # When the call was opened, in nanoseconds since the epoch.
    started: int
    # The project folder in which its session was started.
    root: str
    # What the analysis expects it to change.
    forecast: Forecast
    # A command's text, or else the tool's name.
    command: str = ""
    # The paths that a file tool names.
    named: tuple[str, ...] = ()
    # The folders that are scanned for it. A file tool has none.
    scopes: tuple[str, ...] = ()
    # The settings that say what is saved, as `Coverage.packed` gives them.
    coverage: tuple[Any, ...] = ()
    # The repositories as they were before it, until they have been compared.
    repositories: RepositoryNote = NO_NOTE
    # What it does beyond this machine's files, such as a push.
    outward: tuple[Act, ...] = ()
    # What a forced push may replace, as `forced_pushes.tips_at_stake` gives it.
    remote_tips: tuple[tuple[str, str, str, str], ...] = ()
    # What is known so far of how it ran and ended.
    fate: CallFate = CallFate()
    # Whether nobody is waiting for it. One that `detaches` may leave a part running when it returns.
    background: bool = False
    detaches: bool = False
    # The named paths that it has written to. In the background, a later write there may be a person's.
    written: tuple[str, ...] = ()
    # The host's name for it, and the file in which the host will record its end.
    id: str = ""
    transcript: str = ""
    # The background job that it is, and the process that will report that job's end.
    job: str = ""
    supervisor: tuple[float, ...] = ()
    # If the call runs, the user has said yes in the host's dialog, which grants these.
    yes_covers: tuple[str, ...] = ()
    # A loose watch stands for no call at all. It collects what the recorder sees while no call runs.
    is_loose: bool = False
    # Whether a server carries it out, which was running before the call began.
    is_served: bool = False

    def saving_rules(self) -> Coverage:
        """Returns the rules for which files are saved, as they were when the call was announced."""
        return Coverage.unpack(self.coverage)

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> CallWatch:
        """Returns the watch that was stored as this JSON record, by this release or an earlier one."""
        places, *rest_of_forecast = record["forecast"]
        # The defaults are for a call that an earlier release began.
        default_coverage = record["root"], record.get("keep", ()), record.get("skip", ()), None
        default_fate = (RETURNED if record["background"] else UNREPORTED,)
        return cls(**known_keys(cls, record))._replace(
            forecast=Forecast([AffectedPlace(*place) for place in places], *rest_of_forecast),
            coverage=record.get("coverage", default_coverage),
            repositories=RepositoryNote(*record.get("repositories", NO_NOTE)),
            outward=acts_from_record(record.get("outward", ())),
            fate=CallFate(*record.get("fate", default_fate)),
        )

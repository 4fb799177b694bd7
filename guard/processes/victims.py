"""Records a kill if it would hit a process that the session has to ask about."""

from __future__ import annotations

import re
from zlib import crc32

from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.analysis.values import ANYTHING, LISTED, as_typed, is_known, without_marks
from guard.processes import selections as steps
from guard.processes.matching import selected
from guard.processes.selections import Selection
from guard.processes.table import Process, ProcessTable
from guard.processes.usual import UsualTable

_MAX_NAMED = 3
_MAX_NAME_LENGTH = 20
_ADVICE = "Kill only the process that you mean, by its id."
# With no table, these are taken to single out what the session has started.
_CHOOSY_STEPS = (steps.SOME, steps.NEWEST)


def kill(call: ProgramCall, selections: list[Selection], *, by_request: bool = False) -> None:
    """Records a kill of the selected processes, if it hits any that the session has to ask about.

    A server that is stopped `by_request` obeys whoever asks, so it need not be the user's own.
    """
    analysis = call.analysis
    if analysis.machine is not None or not selections:
        return
    table = _real_table(call)
    if table is not None:
        _record_kill_in_table(call, selections, table, reaches_all=call.elevated or by_request)
    elif not analysis.in_file:
        # A project's scripts tidy up with broad kills, and a question would come with each routine run.
        _record_broad_kills(call, selections)


def by_id(call: ProgramCall, word: str) -> list[Selection]:
    """Returns what a word selects where a process id is expected."""
    if LISTED in word:
        return steps.selections_in(word)
    pids = _pids_from_files(call) if word in ANYTHING else [word]
    pids = [pid.lstrip("0") for pid in pids if pid.isascii() and pid.isdigit()]
    return [(steps.step(steps.PID, steps.one_of(pids)),)] if pids else []


def in_pid_file(call: ProgramCall, path: str) -> list[Selection]:
    """Returns a selection for each id in a pid file, or none if the file or the processes cannot be seen."""
    table = _real_table(call)
    if table is None or not is_known(path):
        return []
    return [each for pid in table.pids_in(call.absolute(as_typed(path))) for each in by_id(call, pid)]


def _pids_from_files(call: ProgramCall) -> list[str]:
    """Returns the ids in the pid files that the command has read, which unknown text is taken to be."""
    table = _real_table(call) if call.analysis.piped_files else None
    if table is None:
        return []
    return [pid for _, path in call.analysis.piped_files for pid in table.pids_in(path)]


def _real_table(call: ProgramCall) -> ProcessTable | None:
    """Returns this machine's processes, read once, or None if they are not at hand or the code runs
    elsewhere.
    """
    analysis = call.analysis
    if analysis.site.processes is None or analysis.machine is not None:
        return None
    if ProcessTable not in analysis.memo:
        analysis.memo[ProcessTable] = analysis.site.processes()
    table: ProcessTable = analysis.memo[ProcessTable]
    return table


def _record_kill_in_table(
    call: ProgramCall, selections: list[Selection], table: ProcessTable, *, reaches_all: bool
) -> None:
    """Records one kill that names the selected processes to which the table has an objection, if any.

    Unless it `reaches_all`, as with `sudo`, those that the user cannot signal are left out.
    """
    victims: dict[Process, str] = {}
    for selection in dict.fromkeys(selections):
        call.analysis.spend(10 * len(selection))
        for process in selected(selection, table):
            if (reaches_all or table.may_signal(process)) and (objection := table.objection_to(process)):
                victims[process] = objection
    if not victims:
        return
    # The host comes first, since it matters most.
    ranks = {pid: rank for rank, pid in enumerate(table.lineage)}
    ordered = sorted(victims, key=lambda each: (ranks.get(each.pid, len(ranks)), each.pid))
    named = "; ".join(f"{each.name} (pid {each.pid}, {victims[each]})" for each in ordered[:_MAX_NAMED])
    if len(ordered) > _MAX_NAMED:
        named += f"; and {len(ordered) - _MAX_NAMED} more"
    is_unsure = any(step[0] == steps.SOME for selection in selections for step in selection)
    reason = f"{'may kill' if is_unsure else 'kills'} {named}"
    call.destroy(without_marks(reason), _target_for(ordered), "", action=changes.KILL)


def _target_for(victims: list[Process]) -> str:
    """Returns the name under which the user grants a kill: the first victim's name and id, and a checksum.

    The checksum covers the victims' start times, so a yes never passes to a later process.
    """
    identities = repr([(each.pid, each.started) for each in victims])
    words = re.findall("[A-Za-z0-9]+", victims[0].name.removesuffix(".exe")[:_MAX_NAME_LENGTH])
    return "-".join([*words, str(victims[0].pid), f"{crc32(identities.encode()):08x}"])


def _record_broad_kills(call: ProgramCall, selections: list[Selection]) -> None:
    """Records each selection that hits a program which usually runs.

    It is for when there is no real table.
    """
    site = call.analysis.site
    table = UsualTable(site.home.rpartition("/")[2], is_windows=site.paths.windows)
    for selection in dict.fromkeys(selections):
        if any(kind in _CHOOSY_STEPS for kind, _, _ in selection):
            continue
        call.analysis.spend(10 * len(selection))
        # It is not known who the user is, so any user who is named may be the one.
        victims = selected(tuple(step for step in selection if step[0] != steps.USER), table)
        if len(victims) > len(table.processes) // 2:
            reason = "kills the user's other programs, and perhaps the agent's host"
        elif any(kind in (steps.HOST, steps.PANES) for kind, _, _ in selection) and victims:
            reason = "may kill the agent's host"
        elif victims:
            name = min((each.name for each in victims), key=len)
            reason = f"kills every {name} process, whoever has started it"
        else:
            continue
        call.destroy(reason, "", _ADVICE, action=changes.KILL)

"""This module has the library's entry points, which check a command, a write or the call of an MCP tool."""

from __future__ import annotations

import os

from grammar.errors import LimitError, ParseError
from grammar.node import Token
from grammar.source import Source
from guard.analysis.call import ProgramCall
from guard.analysis.changes import Analysis, Runners
from guard.analysis.origins import Origin
from guard.analysis.site import Site
from guard.analysis.values import without_marks
from guard.judge import Judge
from guard.lookup import on_demand
from guard.policy import PARSERS, Policy
from guard.report import Report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from guard.analysis.positions import Passage
    from guard.analysis.site import Folder, Inspector
    from guard.directives import Script
    from guard.processes.table import ProcessTable

    _Models = Mapping[str, Mapping[str, Any]]

SHELLS = ("bash", "zsh", "bash-or-zsh", "powershell")
_DEFAULT_POLICY = Policy()
RUNNERS = Runners(
    program=on_demand("guard.programs", "dispatch.run_program"),
    shell=on_demand("guard.bash", "shells.run_child_shell"),
    place=on_demand("guard.programs", "places.place_of"),
)


def check(
    command: str,
    *,
    root: Folder = None,
    cwd: Folder = None,
    home: Folder = None,
    shell: str = "bash",
    policy: Policy | Mapping[str, object] | None = None,
    script: str | os.PathLike[str] | None = None,
    passage: Passage | None = None,
    processes: Callable[[], ProcessTable] | None = None,
    inspector: Inspector | None = None,
) -> Report:
    """Says what `command` will change, without running it. Any text at all gets a report.

    `root` is the project, by default the current folder, and `cwd` is where the command starts, by default
    the root. `policy` is a Policy, or settings as they stand under `taskTracker`; no settings file is read.
    With `shell="bash-or-zsh"`, the report has what either of the two would do.
    `script` is the file that the text came from: it sets `$0`, and lets the text's comments disable rules.
    `passage` is for Ringfence's own use, where a host keeps one shell for many commands. So is
    `processes`, which reads the running processes if the command kills any, and `inspector`, which finds the
    project's secrets in what is pushed or sent.
    """
    if shell not in SHELLS:
        raise ValueError(f"unknown shell {shell!r}: use one of {', '.join(SHELLS)}")
    policy = _as_policy(policy)
    parser = policy.parser.replace("both", "lark")
    analysis = Analysis(Site(root, cwd, home), RUNNERS, parser, policy.programs, len(command))
    analysis.site.passage = passage
    analysis.site.processes = processes
    if inspector is not None and policy.verdict_for("secret-leak")[0] != "allow":
        analysis.site.inspector = inspector
    source = Source(without_marks(command))
    path = None if script is None else analysis.site.spelled(script)
    try:
        tree = _analyse(analysis, shell, source, path, policy.parser)
        for added in policy.added_programs:
            other = Analysis(analysis.site, RUNNERS, parser, {**policy.programs, **added}, len(command))
            _analyse(other, shell, source, path, policy.parser)
            analysis.add_findings_of(other)
    except ParseError as error:
        return Judge(analysis, policy).report(error)
    except RecursionError:
        return Judge(analysis, policy).report(LimitError("the command is nested too deeply to follow"))
    except Exception as error:
        # A fault of ours must end in a question, not in a crash that a host takes for consent.
        return Judge(analysis, policy).report(ParseError(f"internal error: {error!r}"))
    report = Judge(analysis, policy).report()
    if path is not None and report.findings and "ringfence" in command:
        from guard.directives import without_disabled

        return without_disabled(report, tree)
    return report


def _analyse(analysis: Analysis, shell: str, source: Source, script: str | None, parser: str) -> Script:
    """Follows the text as the given shell would, collects the findings in `analysis`, and returns the syntax
    tree.

    With the parser `both`, bash is followed once with each of its two parsers.
    """
    if shell == "powershell":
        from guard.powershell import shells

        return shells.analyse(analysis, source, script)
    from guard.bash import interpreter

    if shell == "bash-or-zsh":
        return _analyse_as_both(analysis, source, script, parser)
    if shell == "zsh":
        return interpreter.analyse(analysis, source, script, is_zsh=True)
    if parser == "both":
        interpreter.analyse(analysis, source, script)
        analysis.parser = "bashlex"
    return interpreter.analyse(analysis, source, script)


def _analyse_as_both(analysis: Analysis, source: Source, script: str | None, parser: str) -> Script:
    """Collects what bash would change and what zsh would, and returns the first syntax tree.

    A shell that cannot parse the text adds nothing. If neither can, bash's error is raised.
    """
    trees, errors = [], []
    budget = analysis.steps
    for shell in ("bash", "zsh"):
        analysis.restart(budget, len(source.text))
        try:
            trees.append(_analyse(analysis, shell, source, script, parser))
        except LimitError:
            raise
        except ParseError as error:
            errors.append(error)
    if not trees:
        raise errors[0]
    return trees[0]


def check_write(
    path: str | os.PathLike[str],
    *,
    root: Folder = None,
    cwd: Folder = None,
    home: Folder = None,
    policy: Policy | Mapping[str, object] | None = None,
    delete: bool = False,
) -> Report:
    """Judges writing, or deleting, one file, as an edit tool does.

    Only a leading `~` in `path` is special.
    """
    policy = _as_policy(policy)
    text = without_marks(os.fspath(path))
    if not text or "\0" in text:
        raise ValueError(f"not a usable path: {text!r}")
    analysis = Analysis(Site(root, cwd, home), RUNNERS, policy.parser, policy.programs, len(text))
    origin = Origin(Token((Source(text), 0, len(text)), text))
    call = ProgramCall(analysis, origin, analysis.site.first_state(), "the edit")
    is_in_home = text == "~" or analysis.site.paths.slashed(text).startswith("~/")
    target = analysis.site.home + text[1:] if is_in_home else text
    try:
        if delete:
            call.delete(target)
        else:
            call.write(target)
    except LimitError as error:
        return Judge(analysis, policy).report(error)
    return Judge(analysis, policy).report()


def check_tool(
    server: str,
    tool: str,
    arguments: Mapping[str, object],
    *,
    root: Folder = None,
    cwd: Folder = None,
    home: Folder = None,
    shell: str = "bash",
    policy: Policy | Mapping[str, object] | None = None,
    processes: Callable[[], ProcessTable] | None = None,
    inspector: Inspector | None = None,
    server_settings: Callable[[str], list[tuple[str, str]]] | None = None,
) -> Report:
    """Says what the call of an MCP tool will change, without making it. Any arguments at all get a report.

    `server` is the user's alias for the server. It may be empty, and `tool` then a name that joins both.
    `shell` is taken to run the commands in the arguments, unless the call names another.
    `server_settings` takes an alias, and returns the options and variables that the server is started with,
    as names and values.
    """
    from guard.tools.calls import run_tool
    from guard.tools.entries import users_entry
    from guard.tools.request import ToolRequest

    if shell not in SHELLS:
        raise ValueError(f"unknown shell {shell!r}: use one of {', '.join(SHELLS)}")
    policy = _as_policy(policy)
    site = Site(root, cwd, home)
    parser = policy.parser.replace("both", "lark")
    site.processes = processes
    if policy.verdict_for("secret-leak")[0] != "allow":
        site.inspector = inspector
    site.server_settings = server_settings
    request = ToolRequest(server, tool, arguments)
    origin = Origin(Token((Source(request.tool), 0, len(request.tool)), request.tool))
    models: list[tuple[_Models, _Models]] = [(policy.programs, policy.tools)]
    models += [({**policy.programs, **added}, policy.tools) for added in policy.added_programs]
    models += [(policy.programs, added) for added in policy.added_tools]
    analyses = [Analysis(site, RUNNERS, parser, programs, request.size()) for programs, _ in models]
    failure = None
    try:
        for analysis, (_, tools) in zip(analyses, models, strict=True):
            # A file that may only add questions has no say about a tool that it does not describe.
            if tools is policy.tools or users_entry(tools, request) is not None:
                run_tool(
                    ProgramCall(analysis, origin, site.first_state(), request.tool), request, shell, tools
                )
                analyses[0].add_findings_of(analysis)
    except ParseError as error:
        failure = error
    except RecursionError:
        failure = LimitError("the call is nested too deeply to follow")
    except Exception as error:
        # A fault of ours must end in a question, not in a crash that a host takes for consent.
        failure = ParseError(f"internal error: {error!r}")
    return Judge(analyses[0], policy).report(failure)


def check_unread(reason: str, *, root: Folder, policy: Policy) -> Report:
    """Returns the report for a command whose text could not be had: it counts as unparsed, for that
    `reason`.
    """
    analysis = Analysis(Site(root, None, None), RUNNERS, policy.parser, policy.programs, 0)
    return Judge(analysis, policy).report(ParseError(reason))


def _as_policy(policy: Policy | Mapping[str, object] | None) -> Policy:
    """Returns a Policy for what the caller gave: one itself, a mapping of settings, or None for the
    defaults.
    """
    if policy is None:
        return _DEFAULT_POLICY
    if not isinstance(policy, Policy):
        from guard.settings import policy_from

        return policy_from(policy)
    if policy.parser not in PARSERS:
        raise ValueError(f"unknown parser {policy.parser!r}: use one of {', '.join(PARSERS)}")
    return policy

"""Holds the table of features: which events each follows, and what else it offers.

Modules are named as text, so that a feature costs nothing until it has something to do.
"""

from __future__ import annotations

import os

from tracker.base.events import (
    AFTER_TOOL,
    BEFORE_TOOL,
    PROMPT,
    SESSION_END,
    SESSION_START,
    SETTLED,
    TOOL_REFUSED,
)
from tracker.base.sessions import SAMPLE_VARIABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from tracker.base.events import Session
    from tracker.base.tools import Tool
    from tracker.checkpoints import Plan


class Feature:
    """A feature is one row of the table. Its `name` is as in the `features` setting.

    follower: a module with `follow(session, event, answer)`, which adds to the answer. For BEFORE_TOOL it has
        `prepare(session, call, reports)`, which is called only if the call may write, and
        `note_question(session, call, answer)`, for one that the guard stops.
    when_on: the events that the follower gets while the feature is on.
    always: those that it gets even while it is off, to finish what it has begun.
    tools: a module with a list named TOOLS.
    plan_warnings: a module with `warnings_about(plan)`, for an undo or a rollback.
    """

    __slots__ = ("name", "follower", "when_on", "always", "tools", "plan_warnings")

    def __init__(
        self,
        name: str,
        *,
        follower: str = "",
        when_on: tuple[str, ...] = (),
        always: tuple[str, ...] = (),
        tools: str = "",
        plan_warnings: str = "",
    ) -> None:
        self.name = name
        self.follower = follower
        self.when_on = when_on
        self.always = always
        self.tools = tools
        self.plan_warnings = plan_warnings


# In the order in which they get an event. Jobs may keep a turn from ending, and a roadmap links its tasks to
# the entry that checkpoints have just closed.
FEATURES = (
    Feature(
        "jobs",
        follower="tracker.jobs.news",
        always=(SESSION_START, PROMPT, AFTER_TOOL, SETTLED),
        tools="tracker.jobs.tools",
        plan_warnings="tracker.jobs.writers",
    ),
    Feature(
        "checkpoints",
        follower="tracker.checkpoints",
        when_on=(SESSION_START, PROMPT, BEFORE_TOOL, SETTLED),
        always=(AFTER_TOOL, TOOL_REFUSED),
    ),
    Feature(
        "roadmap",
        follower="tracker.roadmap.briefings",
        when_on=(SESSION_START, PROMPT, SETTLED, SESSION_END),
        tools="tracker.roadmap.tools",
        plan_warnings="tracker.roadmap.log_links",
    ),
    Feature("parks", tools="tracker.parks.tools"),
    Feature("restate"),
)


def followers_of(session: Session, kind: str) -> Iterator[Any]:
    """Yields the features' modules that want an event of that kind.

    The settings are read only if the answer depends on them.
    """
    for feature in FEATURES:
        if kind in feature.always or (kind in feature.when_on and _is_on(feature, session)):
            yield _module(feature.follower)


def tools_of(name: str) -> list[Tool]:
    """Returns the tools that the feature of that name offers to an agent."""
    for feature in FEATURES:
        if feature.name == name and feature.tools:
            return list(_module(feature.tools).TOOLS)
    return []


def tools_for(session: Session) -> list[Tool]:
    """Returns the tools of all the features that are on in the session."""
    return [tool for name in session.settings.features for tool in tools_of(name)]


def describe_plan(plan: Plan, limit: int | None = 20) -> list[str]:
    """Returns the lines that describe an undo or a rollback, with each feature's warnings about it.

    A feature warns even if it has been switched off by now.
    """
    from tracker.checkpoints import describe

    modules = [_module(feature.plan_warnings) for feature in FEATURES if feature.plan_warnings]
    more = [warning for module in modules for warning in module.warnings_about(plan)]
    return describe(plan._replace(warnings=plan.warnings + more), limit)


def _is_on(feature: Feature, session: Session) -> bool:
    """Tells whether the settings switch the feature on. None is on for the doctor's sample calls."""
    return feature.name in session.settings.features and SAMPLE_VARIABLE not in os.environ


def _module(name: str) -> Any:
    """Imports the module with that dotted name, and returns it."""
    return __import__(name, fromlist=["__name__"])

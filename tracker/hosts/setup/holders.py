"""Removes an entry of ours from a JSON file, with the objects and lists that were there only to hold it."""

from __future__ import annotations

import json

from tracker.hosts.json_text import JsonText, Route


def empty_holders(document: JsonText, routes: list[Route]) -> dict[str, str]:
    """Returns the text of each empty object or list among `routes`, keyed by its route as JSON.

    An uninstall uses this to put them back as they were written.
    """
    return {json.dumps(route): document.source(route) for route in routes if document.get(route) in ({}, [])}


def remove_with_holders(document: JsonText, route: Route, empty: dict[str, str]) -> None:
    """Removes the item at `route`, and then each object or list around it that this leaves empty.

    `empty` is from `empty_holders`. It names those that were there, and empty, before the install. They stay,
    and get their old text back. One that has a comment in it stays too.
    """
    document.remove(route)
    while route:
        route = route[:-1]
        if document.get(route):
            break
        left = "".join(document.source(route).split())
        # The outermost object always stays.
        before = empty.get(json.dumps(route), None if route else "{}")
        if before is not None and "".join(before.split()) == left:
            document.set_source(route, before)
        if before is not None or left not in ("{}", "[]"):
            break
        document.remove(route)

"""Removes an entry of ours from a JSON file, with the objects and lists that were there only to hold it."""

from __future__ import annotations

import json

from tracker.hosts.json_text import JsonText, Route


def empty_holders(document: JsonText, routes: list[Route]) -> dict[str, str]:
    """The text of each that is there and empty, so that it can be put back."""
    return {json.dumps(route): document.source(route) for route in routes if document.get(route) in ({}, [])}


def remove_with_holders(document: JsonText, route: Route, empty: dict[str, str]) -> None:
    """`empty` is from `empty_holders`, and names those that stay."""
    document.remove(route)
    while route and not document.get(route := route[:-1]):
        left = "".join(document.source(route).split())
        before = empty.get(json.dumps(route), None if route else "{}")
        if before is not None and "".join(before.split()) == left:
            document.set_source(route, before)
        if before is not None or left not in ("{}", "[]"):
            break
        document.remove(route)

"""Lays a plan's content over the stored roadmap.

`base` is the roadmap as the writer had read it, and `current` as it is now. What the content changes in the
first is changed in the second. Neither is altered.
"""

from __future__ import annotations

from tracker.roadmap.drafts import Content, Draft, is_of_format
from tracker.roadmap.items import DONE, EPIC, LISTS, TASK, TODO, Item, children_of, places_in
from tracker.roadmap.matches import match, match_repeats

_ABSENT = object()


class Merge:
    """A merge lays a plan over a stored roadmap. `document` is the result, and `faults` has the conflicts.

    `made` has the item that each draft became, and `edits` the keys that the draft has changed in it.
    """

    def __init__(self, content: Content, base: Item, current: Item) -> None:
        self.faults = content.faults
        self.made: dict[Draft, Item] = {}
        self.edits: dict[Draft, Item] = {}
        self.matches = match(content, base)
        match_repeats(content, self.matches, base, current)
        # The ids of done tasks that the content would have changed, moved or left out.
        self.protected: list[str] = []
        # The titles that were given for done tasks, and may have been meant as new ones.
        self.unstored: list[str] = []
        self._base = {place.item["eid"]: place for place in places_in(base)}
        if content.revision is None and content.next_eid is not None:
            # A file that only pi-roadmap has written has no revision, but its counter tells what came later.
            self._base = {eid: place for eid, place in self._base.items() if eid < content.next_eid}
        self._current = {place.item["eid"]: place for place in places_in(current)}
        self._placed: dict[int, Item] = {}
        self._listless: set[int] = set()
        extras = Draft("$", -1, content.extras, set(), None)
        self.document = self._edited(extras, base, current)
        self.document["meta"] = self._edited(content.meta, base["meta"], current["meta"])
        self.document["epics"] = self._merged_list(content.epics or [], None)
        self._keep_rest(current["epics"], EPIC, self.document["epics"], content.epics is None)

    def _merged_list(self, drafts: list[Draft], parent: Item | None) -> list[Item]:
        """Returns the items that the drafts become under `parent`, without those that have no place there."""
        return [item for draft in drafts if (item := self._merged_item(draft, parent)) is not None]

    def _merged_item(self, draft: Draft, parent: Item | None) -> Item | None:
        """Returns the item that a draft of the plan becomes under `parent`, with its children.

        A done task stays as it is stored. It returns None for a done task that the plan would move, and for
        an item that another writer has removed and that the plan only repeats.
        """
        # `seen` is the item as the writer had read it, and `now` is that item as it is stored at present.
        seen = self.matches.get(draft)
        now = self._current.get(seen["eid"]) if seen else None
        if seen and now and now.level == TASK and now.item["status"] == DONE:
            if (title := draft.fields.get("title")) not in (None, seen["title"], now.item["title"]):
                self.unstored.append(f"{title!r} (as {now.item['id']})")
            if parent is None or parent["eid"] != now.above[-1]["eid"]:
                return None
            if _changes(draft, seen) and _changes(draft, now.item):
                self.protected.append(now.item["id"])
            item = dict(now.item)
        elif seen:
            item = self._edited(draft, seen, now.item if now else seen)
        else:
            item = self._edited(draft, {}, {"id": None, "eid": None})
            item.setdefault("title", "")
            item.setdefault("status", TODO)
        if draft.level < TASK:
            item[LISTS[draft.level + 1]] = self._merged_list(draft.children or [], item)
        if seen and not now and not self.edits[draft] and not children_of(item, draft.level):
            # Another writer has removed it, and this one only repeats it.
            return None
        if seen:
            self._placed[seen["eid"]] = item
            if draft.children is None:
                self._listless.add(seen["eid"])
        self.made[draft] = item
        return item

    def _edited(self, draft: Draft, seen: Item, now: Item) -> Item:
        """Returns a copy of the item `now`, with the changes that a draft makes to the item that its writer
        had `seen`.

        A key that another writer has changed otherwise in the meantime adds a fault.
        """
        item = dict(now)
        self.edits[draft] = _changes(draft, seen)
        for key, value in self.edits[draft].items():
            if seen and now.get(key) not in (seen.get(key), value):
                self.faults.append(f"{draft.path}.{key}: another writer has changed it. Read it again")
            if value is None and draft.path != "$" and is_of_format(key):
                item.pop(key, None)
            else:
                item[key] = value
        return item

    def _keep_rest(self, stored: list[Item], level: int, into: list[Item], keeps_all: bool) -> None:
        """Puts those of the `stored` items back `into` the merged list that the plan leaves out but may not
        remove.

        They are done tasks, items that are new or changed since the writer read the roadmap, and what holds
        such items. With `keeps_all`, the plan has left out the whole list, and so all of them stay.
        """
        for index, old in enumerate(stored):
            eid, below = old["eid"], children_of(old, level)
            if eid in self._placed:
                if below:
                    children = children_of(self._placed[eid], level)
                    self._keep_rest(below, level + 1, children, eid in self._listless)
                continue
            item = dict(old)
            if level < TASK:
                item[LISTS[level + 1]] = []
                self._keep_rest(below, level + 1, children_of(item, level), keeps_all)
            is_unseen = eid not in self._base or _without_children(self._base[eid].item) != _without_children(
                old
            )
            is_done = level == TASK and old["status"] == DONE
            if is_done and not (keeps_all or is_unseen):
                self.protected.append(old["id"])
            if keeps_all or is_unseen or is_done or children_of(item, level):
                into.insert(index, item)


def _changes(draft: Draft, item: Item) -> Item:
    """Returns the draft's keys whose values differ from the item's, with their new values.

    An eid is never the writer's to change, and an empty id asks for no change.
    """
    changes = {}
    is_item = draft.level >= EPIC
    for key, value in draft.fields.items():
        if is_item and (key == "eid" or (key == "id" and not value)):
            continue
        # For a key of the format, null is the same as no key. For any other it is a value.
        if_missing = None if is_of_format(key) and draft.path != "$" else _ABSENT
        if _differs(value, item.get(key, if_missing)):
            changes[key] = value
    return changes


def _differs(one: object, other: object) -> bool:
    """Tells whether two JSON values differ. Unlike Python, it tells `true` from 1 and `false` from 0."""
    return one != other or isinstance(one, bool) != isinstance(other, bool)


def _without_children(item: Item) -> Item:
    """Returns an item without its lists of stories or tasks."""
    return {key: value for key, value in item.items() if key not in LISTS}

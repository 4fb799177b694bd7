"""Defines what an agent hands over when it parks its work, and checks that."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from grammar.errors import RingfenceError
from tracker.parks.spellings import meaning_of


class Section(NamedTuple):
    """A section is one part of a handoff.

    `key` is its argument's name, and `purpose` describes it to the model.
    """

    key: str
    heading: str
    is_list: bool
    is_required: bool
    purpose: str


SECTIONS = (
    Section(
        "background", "Background", False, True, "Why the work is needed, and what a newcomer must know."
    ),
    Section("task", "Task", False, True, "The goal, and how to tell that it is met."),
    Section("progress", "Progress", True, True, "What is done."),
    Section("leftToDo", "Left To Do", True, True, "What remains, the next step first."),
    Section("decisions", "Decisions", True, False, "Choices made, with their reasons."),
    Section("relevantFiles", "Relevant Files", True, False, "Paths, and why each matters."),
    Section("verification", "Verification", True, False, "Checks that were run, with their real results."),
    Section("notes", "Notes", True, False, "Risks, dead ends and anything else."),
)
KEYS = ("title", *(section.key for section in SECTIONS))

# The text or the list of each section, by its key.
Contents = dict[str, str | list[str]]


class Handoff(NamedTuple):
    """A handoff is what an agent writes down about unfinished work: a title, and the content of
    each section.
    """

    title: str
    contents: Contents


def handoff_in(arguments: Mapping[str, object]) -> Handoff:
    """Returns the handoff in the arguments of `save_park`, or raises an error that names every fault at once.

    Blank entries of a list are left out.
    """
    faults = _text_faults("title", arguments.get("title"))
    contents: Contents = {}
    for section in SECTIONS:
        value = arguments.get(section.key)
        if not section.is_list:
            faults += _text_faults(section.key, value)
            contents[section.key] = str(value)
        elif value is None or (isinstance(value, list) and all(isinstance(item, str) for item in value)):
            entries = contents[section.key] = [item for item in value or () if item.strip()]
            faults += _encoding_faults(section.key, "".join(entries))
            if section.is_required and not entries:
                faults.append(f"{section.key} needs at least one entry that is not blank")
        else:
            faults.append(f"{section.key} must be a list of text")
    # The project, the branch and the like are ours to record, whatever the caller says of them.
    if unknown := [ascii(key[:40]) for key in arguments if key not in KEYS and not meaning_of(key)]:
        faults.append(f"there is no field {', '.join(unknown)} (the fields are {', '.join(KEYS)})")
    if faults:
        raise RingfenceError(f"Nothing was saved: {'; '.join(faults)}.")
    return Handoff(str(arguments["title"]), contents)


def _text_faults(key: str, value: object) -> list[str]:
    """Returns what is wrong with an argument that has to be text and not blank, or [] if it is fine."""
    if isinstance(value, str) and value.strip():
        return _encoding_faults(key, value)
    return [f"{key} must be text that is not blank"]


def _encoding_faults(key: str, text: str) -> list[str]:
    """Returns a fault if the text of the argument `key` cannot be written as UTF-8, and otherwise []."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return [f"{key} is not valid Unicode"]
    return []

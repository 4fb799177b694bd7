"""Checks the keys of the settings, and the values that each takes.

Checked settings are flat: `{"rules": {"git-history": "block"}}` becomes `{"rules.git-history": "block"}`,
and so do the entries of `programs`, `tools` and `allowWrite`. Each entry can then be merged, refused and
traced to its file on its own.
"""

from __future__ import annotations

from guard.display import shortened
from guard.lookup import function_in
from guard.policy import PARSERS
from guard.report import VERDICTS
from guard.rules import RULES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator, Mapping
    from typing import Any

SECTION = "taskTracker"
TRACKING_KEYS = ("todo", "readme", "autoCommit")
PATTERN_KEYS = ("keep", "skip")
STORE_SIZE = "storeSize"
DATABASES = "databases"
FEATURES = ("checkpoints", "restate", "parks", "jobs", "roadmap")

_SWITCHES = (*TRACKING_KEYS, "guard")
_RULE_VERDICTS = (*VERDICTS, "off")
_CHOICES = {
    "externalWrite": ("ask", "warn", "block", "off"),
    "opaque": _RULE_VERDICTS,
    "parser": PARSERS,
    "undoable": ("ask", "allow"),
}
_UNITS = {"": 1, "b": 1} | {
    letter + ending: base**power
    for power, letter in enumerate("kmgt", 1)
    for ending, base in (("", 1024), ("ib", 1024), ("b", 1000))
}
_SMALLEST_STORE = 10**6
KEYS = (
    *_SWITCHES,
    *_CHOICES,
    "allowWrite",
    "rules",
    "programs",
    "tools",
    "features",
    *PATTERN_KEYS,
    STORE_SIZE,
    DATABASES,
)


def validate(section: object) -> tuple[dict[str, Any], list[str]]:
    """Returns the valid entries of a `taskTracker` object, and a `key: fault` line for each of the others."""
    from collections.abc import Mapping

    if not isinstance(section, Mapping):
        return {}, [f"{SECTION}: {_expected('an object', section)}"]
    values: dict[str, Any] = {}
    faults: list[str] = []
    for key, value in section.items():
        if key not in KEYS:
            faults.append(f"{key}: unknown key{did_you_mean(key, KEYS)}")
        elif key in _SWITCHES:
            if isinstance(value, bool):
                values[key] = value
            else:
                faults.append(f"{key}: {_expected('true or false', value)}")
        elif key in _CHOICES:
            faults += _take_choice(key, value, _CHOICES[key], values)
        elif key == STORE_SIZE:
            faults += _take_size(value, values)
        elif key == DATABASES:
            faults += _take_databases(value, values)
        elif key in ("rules", "programs", "tools"):
            if isinstance(value, Mapping):
                faults += _take_rules(value, values) if key == "rules" else _take_models(key, value, values)
            else:
                faults.append(f"{key}: {_expected('an object', value)}")
        elif not isinstance(value, list | tuple):
            faults.append(f"{key}: {_expected('a list', value)}")
        elif key in PATTERN_KEYS:
            faults += _take_patterns(key, value, values)
        elif key == "allowWrite":
            faults += _take_folders(value, values)
        else:
            faults += _take_features(value, values)
    return values, faults


def did_you_mean(word: object, known: Collection[str]) -> str:
    """Returns the end of a message that suggests the known name nearest to `word`, or "" if none is near."""
    from difflib import get_close_matches

    by_lower_case = {name.lower(): name for name in known}
    close = get_close_matches(str(word)[:100].lower(), by_lower_case, n=1, cutoff=0.7)
    return f'; did you mean "{by_lower_case[close[0]]}"?' if close else ""


def _take_choice(key: str, value: object, choices: tuple[str, ...], values: dict[str, Any]) -> Iterator[str]:
    """Puts a setting in `values` if it is one of the choices, and otherwise yields the fault."""
    if value in choices:
        values[key] = value
    else:
        yield f"{key}: {_not_one_of(choices, value)}"


def _take_size(value: object, values: dict[str, Any]) -> Iterator[str]:
    """Puts the store's size, such as "20 GiB", in `values` as bytes, or else yields the fault.

    A small number is refused: it was most likely meant as gigabytes, and as bytes it would empty the store.
    """
    text = str(value).strip().lower()
    number = text.rstrip("kmgtib ")
    try:
        size = int(float(number) * _UNITS[text[len(number) :].strip()])
    except (KeyError, ValueError, OverflowError):
        size = 0
    if size >= _SMALLEST_STORE:
        values[STORE_SIZE] = size
    else:
        wanted = 'a size of at least 1 MB, such as "20 GiB" or a number of bytes'
        yield f"{STORE_SIZE}: {_expected(wanted, value)}"


def _take_databases(value: object, values: dict[str, Any]) -> Iterator[str]:
    """Puts the valid entries of `databases`, or false, in `values`, and yields a fault for any other.

    A fault quotes nothing, since even a mistaken entry may hold a password.
    """
    from guard.settings.databases import is_valid

    if value is False:
        values[DATABASES] = False
    elif isinstance(value, list | tuple):
        values[DATABASES] = tuple(filter(is_valid, value))
        for number, entry in enumerate(value, 1):
            if not is_valid(entry):
                yield f"{DATABASES}: expected a PostgreSQL or MySQL URL, or $VARIABLE, as entry {number}"
    else:
        yield f"{DATABASES}: expected a list or false"


def _take_rules(rules: Mapping[str, object], values: dict[str, Any]) -> Iterator[str]:
    """Puts each known rule's verdict in `values`, and yields a fault for any other rule or verdict."""
    for rule, verdict in rules.items():
        if rule in RULES:
            yield from _take_choice(f"rules.{rule}", verdict, _RULE_VERDICTS, values)
        else:
            yield f"rules.{rule}: unknown rule{did_you_mean(rule, RULES)}"


def _take_models(key: str, models: Mapping[str, object], values: dict[str, Any]) -> Iterator[str]:
    """Puts each valid entry of `programs` or `tools` in `values`, and yields the faults of the others.

    `key` says which of the two it is, and the package of that name knows what is valid.
    """
    for name, entry in models.items():
        if faults := list(function_in("guard", f"{key}.schema.faults")(name, entry)):
            yield from (f"{key}.{fault}" for fault in faults)
        else:
            values[f"{key}.{name}"] = entry


def _take_folders(folders: Collection[object], values: dict[str, Any]) -> Iterator[str]:
    """Puts each folder of `allowWrite` in `values`, and yields a fault for an entry that is no plain path."""
    for folder in folders:
        if not isinstance(folder, str) or not folder.strip() or "\0" in folder:
            yield f"allowWrite: {_expected('the path of a folder', folder)}"
        elif folder.startswith(("$", "%")) or "*" in folder:
            yield f"allowWrite: variables and * are not expanded in {_quoted(folder)}; name the folder itself"
        else:
            values[f"allowWrite.{folder}"] = True


def _take_features(features: Collection[object], values: dict[str, Any]) -> Iterator[str]:
    """Puts the list of features in `values` if all are known, and otherwise yields a fault for each that is
    not.
    """
    unknown = [feature for feature in features if feature not in FEATURES]
    for feature in unknown:
        yield f"features: {_not_one_of(FEATURES, feature)}"
    # The list says what is on, so taking the rest of it would let a typo switch checkpoints off.
    if not unknown:
        values["features"] = tuple(feature for feature in FEATURES if feature in features)


def _take_patterns(key: str, patterns: Collection[object], values: dict[str, Any]) -> Iterator[str]:
    """Puts a list of gitignore patterns in `values` if all are valid, and otherwise yields their faults."""
    wrong = [each for each in patterns if not _is_one_line(each)]
    for pattern in wrong:
        yield f"{key}: {_expected('a gitignore pattern on one line', pattern)}"
    # A pattern may be the exception to an earlier one, so the rest of the list would say something else.
    if not wrong:
        values[key] = tuple(patterns)


def _is_one_line(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and set(value).isdisjoint("\0\r\n")


def _not_one_of(choices: tuple[str, ...], value: object) -> str:
    """Returns the fault for a value that is none of the choices, with a suggestion if one is near."""
    wanted = f"{', '.join(choices[:-1])} or {choices[-1]}"
    return _expected(wanted, value) + (did_you_mean(value, choices) if isinstance(value, str) else "")


def _expected(wanted: str, value: object) -> str:
    return f"expected {wanted}, not {_quoted(value)}"


def _quoted(value: object) -> str:
    """Returns a value as a fault names it: as short JSON, or for a list or an object only its kind."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    import json

    return shortened(json.dumps(value, ensure_ascii=False, default=repr), 60)

"""Gives a project's secrets to a hook, which has no time to search the tree or to parse a file.

A record says which env files the last search has found, and where in each the secrets stand. It holds none of
them. A file is parsed again only when its content has changed. A secret that a file has lost is known by its
fingerprint from then on.
"""

from __future__ import annotations

import os
import time
from typing import Any
from zlib import adler32, crc32

from guard.spellings import real_path
from tracker.base.sessions import SAMPLE_VARIABLE
from tracker.base.storage import make_state_folder, read_record, state_folder, write_record
from tracker.git.repositories import own_folder, top_of
from tracker.secrets.env_files import env_files_in, env_files_of, text_of
from tracker.secrets.fingerprints import Fingerprint
from tracker.secrets.known import Secret, Secrets

_FOLDER = "secrets"
_MAX_FORMER = 200


def remembered_secrets(root: str, max_age: float = float("inf")) -> Secrets:
    """Returns a project's secrets, present and former, with the help of a stored record, which it updates.

    It searches the tree for env files only if the last search is more than `max_age` seconds old, or there
    was none.
    """
    root = real_path(root)
    name = os.fsencode(root)
    path = state_folder(_FOLDER, f"{crc32(name):08x}{adler32(name):08x}.json")
    stored = read_record(path, searched=float, head=str, files=dict, former=list)
    if stored and 0 <= time.time() - stored["searched"] < max_age:
        record, files = stored, [*env_files_in(root), *stored["files"]]
    else:
        record, files = {"searched": time.time(), "head": _head_at(root), "files": {}}, env_files_of(root)
        # With another HEAD, a sample may have one of the values.
        if stored and stored["head"] == record["head"]:
            record["files"] = stored["files"]
    texts = {file: text_of(file) for file in files}
    secrets, notes = _secrets_and_notes(texts, record["files"])
    former = _former_fingerprints(stored, notes, texts) if stored else []
    record = record | {"files": notes, "former": [list(each) for each in former]}
    if record != stored and SAMPLE_VARIABLE not in os.environ:
        try:
            make_state_folder(_FOLDER)
            write_record(path, record, durable=False)
        except OSError:
            pass  # The next hook searches again.
    return Secrets(secrets, former)


def _former_fingerprints(
    stored: dict[str, Any], notes: dict[str, Any], texts: dict[str, str]
) -> list[Fingerprint]:
    """Returns the fingerprints of the secrets that the env files have lost, the latest first.

    `stored` is the earlier record. `notes` and `texts` have the present note and text of each file.
    """
    try:
        former = [Fingerprint(*each) for each in stored["former"]]
        changed = [file for file, note in stored["files"].items() if notes.get(file) != note]
        noted = [Fingerprint(*each) for file in changed for each in stored["files"][file]["fingerprints"]]
    except (KeyError, TypeError):
        return []
    if not changed:
        return former
    from guard.assignments import assignments_in

    # A value that a variable still has is judged as it stands, and may have been found to be shared.
    present: set[Fingerprint] = set()
    for file in changed:
        values = "\n".join(value for _, value in assignments_in(texts.get(file, "")))
        for each in noted + former:
            if each.file == file and (value := each.spelling_in(values)):
                present.update(Secret(each.variable, value, file).fingerprints())
    return [each for each in dict.fromkeys(noted + former) if each not in present][:_MAX_FORMER]


def _head_at(root: str) -> str:
    """Returns a mark that changes whenever git's HEAD moves.

    It starts no git, as a prompt's hook must not.
    """
    git_folder = own_folder(top_of(root) or root)
    marks = []
    for name in ("HEAD", os.path.join("logs", "HEAD"), os.path.join("reftable", "tables.list")):
        try:
            status = os.stat(os.path.join(git_folder, name))
        except OSError:
            continue
        marks.append(f"{status.st_size}-{status.st_mtime_ns}")
    return " ".join(marks)


def _secrets_and_notes(texts: dict[str, str], noted: dict[str, Any]) -> tuple[list[Secret], dict[str, Any]]:
    """Returns the secrets in the env files' texts, and a note for each file of where its secrets stand.

    A file is parsed only if its earlier note in `noted` no longer fits.
    """
    found, notes, changed = [], {}, {}
    for file, text in texts.items():
        secrets = _secrets_as_noted(file, text, noted.get(file))
        if secrets is None:
            changed[file] = text
        else:
            found += secrets
            notes[file] = noted[file]
    if changed:
        from tracker.secrets.project import secrets_in

        parsed = secrets_in(changed.items())
        found += parsed
        for file, text in changed.items():
            of_file = [secret for secret in parsed if secret.file == file]
            places = [[secret.variable, text.find(secret.value), len(secret.value)] for secret in of_file]
            fingerprints = sorted(list(each) for secret in of_file for each in secret.fingerprints())
            notes[file] = {"sum": _sum_of(text), "places": places, "fingerprints": fingerprints}
    return found, notes


def _secrets_as_noted(file: str, text: str, note: Any) -> list[Secret] | None:
    """Returns the secrets of an env file, cut from its text at the places that an earlier `note` gives.

    It returns None if the file has to be parsed: it has changed, or it spells a value with escapes.
    """
    try:
        if note["sum"] != _sum_of(text) or any(start < 0 for _, start, _ in note["places"]):
            return None
        return [Secret(name, text[start : start + size], file) for name, start, size in note["places"]]
    except (KeyError, TypeError, ValueError):
        return None


def _sum_of(text: str) -> int:
    return crc32(text.encode(errors="replace"))

"""Answers the diff and undo commands in the prompt's hook, after which the host drops the prompt.

So nothing passes through the model, a shell or the host's sandbox. Such a hook cannot ask, so the user says
yes with a second prompt. That has to quote a code which only the user was shown, since a model can have its
host send prompts, as on a timer.
"""

from __future__ import annotations

import re
import secrets

from grammar.errors import RingfenceError
from guard.display import printable
from tracker.base.events import Session
from tracker.base.locks import locked
from tracker.base.storage import key_of, known_keys, read_record, state_folder, write_record
from tracker.hosts.chat import DIFF, UNDO
from tracker.hosts.chat.diffs import diff_message
from tracker.hosts.chat.undos import Offer, carry_out_undo, offer_undo

# Some hosts send what the user typed, and some the command's file with that filled in.
_UNANSWERED = "Ringfence's hook should have answered this command of the user's, and did not."
_COMMAND = re.compile(rf"\s*([/$])({DIFF}|{UNDO})(?!\S)")
_YES = re.compile(r"(yes|y|also(?=\s+[0-9]))((?:\s+[0-9]+){0,2})", re.I)
_CODES = "code", "whole_code", "database_code"
_LOCK_SECONDS = 100


def file_text(typed: str) -> str:
    """Returns the text for a command's file, which starts with what the user has `typed`.

    The model reads it only where the hook is not running.
    """
    return (
        f"{typed}\n\n{_UNANSWERED} Run nothing and change nothing. Tell the user that `ringfence doctor` says"
        " why, and that `ringfence diff` and `ringfence undo` work in a terminal."
    )


def response_to(session: Session, prompt: str) -> str:
    """Returns the message for the user if the prompt is our diff or undo command, and otherwise ""."""
    found = _COMMAND.match(prompt)
    if found is None:
        return ""
    sign, command = found.groups()
    spelling = sign + command
    text = prompt[found.end() :].partition(_UNANSWERED)[0].strip()
    try:
        if "checkpoints" not in session.settings.features:
            raise RingfenceError(f"{spelling} needs the feature `checkpoints`, which is switched off.")
        if command == DIFF:
            return diff_message(session, text)
        # The offer lies beside the session's own record, and so is removed with it when old.
        path = state_folder("sessions", f"{key_of(session.host, session.id)}.undo")
        # With hooks for both the user and the project, each prompt comes twice at once.
        with locked(path, _LOCK_SECONDS):
            if yes := _YES.fullmatch(text):
                return _accept(session, path, yes[1], set(yes[2].split()), spelling)
            return _offer(session, path, text, spelling)
    except (RingfenceError, OSError) as error:
        return printable(f"Error: {error}")


def _offer(session: Session, path: str, text: str, spelling: str) -> str:
    """Plans an undo, stores the offer at `path`, and returns the plan with the codes that accept it.

    The same offer made twice keeps its codes. If there is nothing to accept, nothing is stored.
    """
    offer = offer_undo(session, text)
    if not offer.fingerprint:
        return offer.message
    record = offer._replace(message="")._asdict() | {"text": text, "outcome": ""}
    earlier = _stored_offer(path)
    # Each doubtful part has a code of its own, so that a yes is never for more than was meant.
    codes = dict(zip(_CODES, map(str, secrets.SystemRandom().sample(range(1000, 10_000), 3)), strict=True))
    if record.items() <= earlier.items():
        codes = {key: earlier.get(key, code) for key, code in codes.items()}
    write_record(path, record | codes, durable=False)
    return "\n".join([offer.message, "", *_ways_to_answer(offer, codes, spelling)])


def _ways_to_answer(offer: Offer, codes: dict[str, str], spelling: str) -> list[str]:
    """Returns the lines below an undo's plan that say what to type for it, and for each doubtful part."""
    yes = f"{spelling} yes {codes['code']}"
    doubts = {codes["whole_code"]: offer.doubt, codes["database_code"]: offer.database_doubt}
    lines = [f"{doubt} If so, answer {spelling} also {code}" for code, doubt in doubts.items() if doubt]
    if not lines:
        purpose = "If so" if offer.is_all_doubtful else "To go ahead"
        return [f"Nothing has changed yet. {purpose}, type: {yes}"]
    if len(lines) > 1:
        lines.append(f"For both, answer {spelling} also {' '.join(doubts)}")
    if offer.is_all_doubtful:
        return [*lines, "Nothing has changed yet."]
    return [*lines, f"Nothing has changed yet. To go ahead without that, type: {yes}"]


def _accept(session: Session, path: str, word: str, codes: set[str], spelling: str) -> str:
    """Carries out the undo that is stored at `path` if the user's `codes` are right, and says how it went.

    `word` is "yes" or "y" for the sure part, or "also" for doubtful parts too. A repeated answer gets the
    stored outcome, and undoes nothing again. A wrong code raises a RingfenceError.
    """
    record = _stored_offer(path)
    if word.lower() == "also":
        asked = (("whole_code", "doubt"), ("database_code", "database_doubt"))
        expected = {record.get(code) for code, doubt in asked if record.get(doubt)}
    else:
        expected = {record.get("code")}
    is_right = bool(codes) and codes <= expected
    if not record or (record["outcome"] and not is_right):
        raise RingfenceError(f"No undo is waiting for a yes. To see a plan first, type {spelling}")
    if not is_right:
        raise RingfenceError(
            f"Nothing was undone. After `{word}`, type the number from below the latest plan."
        )
    if not record["outcome"]:
        offer = Offer(**known_keys(Offer, {"message": ""} | record))
        whole, databases = record.get("whole_code") in codes, record.get("database_code") in codes
        record["outcome"] = carry_out_undo(
            session, record["text"], offer, spelling, whole=whole, databases=databases
        )
        write_record(path, record, durable=False)
    return record["outcome"]


def _stored_offer(path: str) -> dict[str, str]:
    """Returns the stored record of the session's latest offer to undo, or {} if there is none."""
    return read_record(path, text=str, point=str, fingerprint=str, outcome=str, code=str) or {}

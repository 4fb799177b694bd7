"""The function that says whose a change is."""

import pytest

from tracker.checkpoints.store import authors
from tracker.checkpoints.store.authors import AGENT, LIKELY, SOMEONE_ELSE, UNKNOWN_AUTHOR, Suspect


def evidence(text):
    """Each suspect is three words, and an underscore stands for a space."""
    return tuple(
        Suspect(*(word.replace("_", " ") for word in each.split())) for each in text.split(",") if each
    )


@pytest.mark.parametrize(
    ("suspects", "author"),
    [
        ("task ended names", AGENT),
        ("task ended covers", AGENT),
        ("task ended edits", AGENT),
        ("task interrupted names", AGENT),
        ("task background names", AGENT),
        ("task unreported wrote", AGENT),
        ("task ended names, other ended opaque", AGENT),
        ("task ended names, other unreported names", AGENT),
        ("task ended names, other background names", AGENT),
        ("task ended opaque", LIKELY),
        ("task ended unrelated", LIKELY),
        ("task background opaque, task ended opaque", LIKELY),
        ("task ended opaque, session background opaque", LIKELY),
        ("task ended opaque, other not_running names", LIKELY),
        ("task ended opaque, other ended cleared", LIKELY),
        ("task ended opaque, other ended unrelated", LIKELY),
        ("task background opaque", UNKNOWN_AUTHOR),
        ("task background covers", UNKNOWN_AUTHOR),
        ("task ended opaque, session background covers", UNKNOWN_AUTHOR),
        ("task ended opaque, task background appends", UNKNOWN_AUTHOR),
        ("task unreported opaque", UNKNOWN_AUTHOR),
        ("task unreported names", UNKNOWN_AUTHOR),
        ("task interrupted opaque", UNKNOWN_AUTHOR),
        ("task out_of_time names", UNKNOWN_AUTHOR),
        ("task ended opaque, other ended opaque", UNKNOWN_AUTHOR),
        ("task ended opaque, other background opaque", UNKNOWN_AUTHOR),
        ("task ended opaque, other unreported names", UNKNOWN_AUTHOR),
        ("task ended unrelated, other ended unrelated", UNKNOWN_AUTHOR),
        ("task ended names, other ended names", UNKNOWN_AUTHOR),
        ("task ended names, person ended names", SOMEONE_ELSE),
        ("task background opaque, session ended opaque", UNKNOWN_AUTHOR),
        ("", SOMEONE_ELSE),
        ("other ended names", SOMEONE_ELSE),
        ("task ended opaque, session background appends", SOMEONE_ELSE),
        ("task not_running names", SOMEONE_ELSE),
        ("task ended cleared", SOMEONE_ELSE),
        ("task ended opaque, other ended names", SOMEONE_ELSE),
        ("task ended opaque, other background names", SOMEONE_ELSE),
        ("task ended names, other ended wrote", SOMEONE_ELSE),
        ("task ended opaque, person ended names", SOMEONE_ELSE),
        ("task background names, session ended names", SOMEONE_ELSE),
    ],
)
def test_the_answer(suspects, author):
    assert authors.author_of(evidence(suspects)) == author
    assert authors.author_of(evidence(suspects)[::-1]) == author

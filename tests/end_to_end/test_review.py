"""`ringfence review` in a real terminal, on a night's work that went through the real hook."""

import shlex
import sys
from pathlib import Path

from benchmarks import sample_night


def test_the_help_is_enough_to_find_a_push_and_take_back_one_hunk(stage, terminal):
    home = stage.folder / "night"
    sample_night.build(home)
    variables = [f"{name}={value}" for name, value in sample_night.environment_in(home).items()]
    ringfence = [
        "env",
        "-i",
        *variables,
        "TERM=xterm-256color",
        str(Path(sys.executable).parent / "ringfence"),
    ]
    terminal.open([*ringfence, "review", "--all"], columns=80, rows=24)

    terminal.wait_for("4 tasks in 3 projects")
    terminal.wait_for("Cannot be undone: the push to origin")
    terminal.press("?")
    terminal.wait_for("Mark the hunk")
    terminal.press("?")
    terminal.wait_until_gone("Mark the hunk")
    terminal.press("/", "tests pass", "Enter")
    terminal.wait_for("def subtotal")
    terminal.press("Enter", "j", "Space")
    terminal.wait_for("Marked: part of 1 file")
    terminal.press("t")
    terminal.wait_for("restore  cart.py")
    terminal.press("y")
    terminal.wait_for("To take this back")
    terminal.press("Enter", "q")
    left = terminal.wait_for("status 0").replace("\n", "")

    cart = home / "shop" / "cart.py"
    good = sample_night.CART.replace(*sample_night.GOOD_CHANGE)
    assert cart.read_text() == good
    assert "Reviewed 4 tasks" in left
    advice = left.partition("To take this back: ringfence")[2].partition("Reviewed")[0]
    assert advice.replace(" ", "") == f"undo--project{shlex.quote(str(cart.parent))}3"
    stage.run([*ringfence, "undo", "--project", cart.parent, "3", "--yes"])
    assert cart.read_text() == good.replace(*sample_night.BAD_CHANGE)

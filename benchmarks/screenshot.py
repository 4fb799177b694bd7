"""Makes the README's picture of `ringfence review`, from the sample night's work.

./run python -m benchmarks.screenshot [FILE] [--size COLUMNS ROWS] [--light] [--keys KEY...]
"""

from __future__ import annotations

import argparse
import asyncio
import io
import os
import re
import tempfile
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import DEFAULT_TERMINAL_THEME, TerminalTheme

from benchmarks import sample_night
from tracker.checkpoints import all_projects
from tracker.review.overview import Overview
from tracker.review.screen.app import ReviewApp
from tracker.review.screen.periods import periods_from

# These go to the step that wrote cart.py, and mark its second hunk.
_KEYS = "j j j j j l j j l j enter j space".split()
_PAUSE_SECONDS = 0.5
_DARK = TerminalTheme(
    background=(24, 26, 31),
    foreground=(220, 223, 228),
    normal=[
        (60, 64, 72),
        (240, 100, 100),
        (140, 200, 110),
        (230, 195, 110),
        (100, 165, 245),
        (195, 135, 235),
        (90, 195, 205),
        (220, 223, 228),
    ],
)


async def picture(size: tuple[int, int], keys: list[str], *, is_light: bool) -> str:
    """Returns the screen as SVG, in the colours of a dark or a light terminal."""
    periods = periods_from(lambda since: Overview(all_projects, since), None)
    periods[0].overview.load()
    app = ReviewApp(periods, lambda text, _folder: text)
    async with app.run_test(size=size) as pilot:
        for key in keys:
            await pilot.pause(_PAUSE_SECONDS)
            await pilot.press(key)
        await pilot.pause(4 * _PAUSE_SECONDS)
        console = Console(width=size[0], file=io.StringIO(), record=True, color_system="truecolor")
        # Textual's own export has fixed colours for text that leaves them to the terminal.
        console.print(app.screen._compositor.render_update(full=True, screen_stack=app.screen_stack[:-1]))
    if app.failure:
        raise app.failure
    svg = console.export_svg(title=app.title, theme=DEFAULT_TERMINAL_THEME if is_light else _DARK)
    # The picture should fetch no font, and some viewers drop the spaces at the start of a text.
    svg = re.sub(r"@font-face \{[^}]*\}", "", svg)
    return svg.replace("<svg ", '<svg xml:space="preserve" ', 1)


def main() -> None:
    parser = argparse.ArgumentParser(description="Makes a picture of the review screen.")
    parser.add_argument(
        "file", nargs="?", type=Path, default=Path(__file__).parents[1] / "docs" / "review.svg"
    )
    parser.add_argument("--size", nargs=2, type=int, default=(116, 26), metavar=("COLUMNS", "ROWS"))
    parser.add_argument("--light", action="store_true")
    parser.add_argument("--keys", nargs="*", default=_KEYS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        sample_night.build(home)
        os.environ["XDG_STATE_HOME"] = str(home / ".local" / "state")
        os.environ["XDG_CONFIG_HOME"] = str(home / ".config")
        columns, rows = options.size
        svg = asyncio.run(picture((columns, rows), options.keys, is_light=options.light))
    options.file.write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    main()

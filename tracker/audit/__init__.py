"""Replays the calls in an agent's transcripts through the guard. It runs nothing and keeps nothing.

`discovery` lists the files, a host's reader turns one into calls, `replay` judges them, `tally` counts the
reports, and `document` and `text` present the counts. Whatever is kept along the way has a limit.
"""

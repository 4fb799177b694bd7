"""A host is a coding agent that Ringfence runs in. Other code reaches the hosts through `registry`.

Each host has a folder here, with:

    adapter.py    ADAPTER: turns its hook events into neutral ones, and the answers back
    setup.py      HOST: its files, what an install puts into them, and whether that works
    reader.py     READER: finds the calls in its transcripts

What several hosts share is in `dialects/` and `setup/`. None of them holds a feature's logic.
"""

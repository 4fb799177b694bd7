"""The coding agents that Ringfence runs in, one folder each. Other code reaches them through `registry`.

A host's folder has:

    adapter.py    ADAPTER: turns its hook events into neutral ones, and the answers back
    setup.py      HOST: its files, what an install puts into them, and whether that works
    reader.py     READER: finds the calls in its transcripts

What several hosts share is in `dialects/` and `setup/`. None of them holds a feature's logic.
"""

"""Records what calls do to git repositories, and keeps all that is needed to take it back.

A call's note names a snapshot of each git folder. Afterwards, a folder with another snapshot has changed. The
snapshots and their contents are in the git folder's backup, in the store.
"""

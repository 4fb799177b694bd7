"""What calls do to git repositories, and all that is needed to take it back.

A call's note names a snapshot of each git folder. Afterwards, a folder with another snapshot has changed.
"""

"""This package keeps roadmaps: plans of epics, stories and tasks that outlive a conversation.

They are stored in pi-roadmap's files. Each item has an id such as `E0.S1.T2`, which may change, and an eid,
which is a number that stays.
"""

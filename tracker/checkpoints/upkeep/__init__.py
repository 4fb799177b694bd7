"""Keeps the store packed and within its size, in a process of its own.

`schedule` starts it, and `rounds` is what it does. `holders` says which record needs which content, `parts`
adds that up for each project, `fairness` chooses what gives way, and `removals` changes the records
accordingly.
"""

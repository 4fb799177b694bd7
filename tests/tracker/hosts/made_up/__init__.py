"""A host that does not exist, with all that a real one needs."""

STATE = ("~/.made-up",)

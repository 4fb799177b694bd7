"""This package has what all of `tracker` stands on: events, sessions, state, locks, paths and processes."""

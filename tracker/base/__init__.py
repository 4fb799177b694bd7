"""What all of `tracker` stands on: events, sessions, the state folder, locks, paths and processes."""

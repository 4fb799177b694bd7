"""pi. Its extension, in `extension/`, starts this package once for each session and forwards events to it."""

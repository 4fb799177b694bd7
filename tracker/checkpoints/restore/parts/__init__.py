"""Takes back chosen parts: what is picked in the log, and the hunks that `--patch` asks about."""

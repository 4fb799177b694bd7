"""The `ringfence` command, one module for each subcommand."""

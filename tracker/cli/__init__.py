"""This package is the `ringfence` command, with one module for each subcommand."""

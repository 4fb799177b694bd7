"""This package is the `guard-check` command."""

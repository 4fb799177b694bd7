"""The `guard-check` command."""

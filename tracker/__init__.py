"""This package follows an agent's work, and owns the `ringfence` command."""

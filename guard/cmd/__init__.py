"""Follows what agents reach through `cmd /c`: lists, redirects, variables and file commands."""

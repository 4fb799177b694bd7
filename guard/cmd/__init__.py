"""The part of cmd.exe that agents reach through `cmd /c`: lists, redirects, variables and file commands."""

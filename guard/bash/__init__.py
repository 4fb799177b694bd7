"""The abstract interpreter for bash. `guard.analysis` explains the method."""

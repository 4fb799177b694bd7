"""The abstract interpreter for PowerShell. `guard.analysis` explains the method."""

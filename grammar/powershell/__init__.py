"""This package reads the syntax of Windows PowerShell 5.1 and PowerShell 7."""

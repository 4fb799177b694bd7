"""Cursor, the editor and the CLI."""

"""Holds what OpenCode and its fork Kilo share: a plugin that runs our hook, and sessions in SQLite."""

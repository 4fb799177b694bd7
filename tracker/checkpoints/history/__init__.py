"""Reads the log: what changed between two points, and what a file held at one."""

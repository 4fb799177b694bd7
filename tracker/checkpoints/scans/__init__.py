"""Finds out what is on the disk, saves it, and tells how it differs from what the scan before found."""

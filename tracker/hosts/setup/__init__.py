"""Holds the pieces from which a host's `setup.py` is built: entries in its files, and samples to try them."""

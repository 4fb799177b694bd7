"""Kilo. All but its names is in `tracker.hosts.plugin`."""

"""Follows an agent's calls, gives each what scans find meanwhile, and sums that up for the log."""

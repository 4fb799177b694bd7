"""Saves files before an agent's call, finds what the call changed, and sums that up for the log."""

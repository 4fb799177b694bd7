"""The commands on the log of checkpoints, and what they share."""

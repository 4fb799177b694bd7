"""This package has the commands on the log of checkpoints, and what they share."""

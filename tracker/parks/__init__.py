"""This package keeps parks: handoffs that let another conversation, in any host, take up unfinished work."""

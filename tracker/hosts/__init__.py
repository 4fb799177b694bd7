"""Adapters, which turn a host's events into neutral ones and the answers back. They hold no feature logic."""

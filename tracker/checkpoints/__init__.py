"""Checkpoints: whatever the agent did can be taken back."""

"""Runs git, and reads repositories. Nothing else in `tracker` starts git."""

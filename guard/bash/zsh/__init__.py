"""Follows what zsh does differently from bash. The interpreter calls on it while `ZSH` is an option."""

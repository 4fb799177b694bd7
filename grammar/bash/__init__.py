"""The syntax of bash 5, and the spellings of zsh that agents use."""

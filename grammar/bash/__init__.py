"""This package reads the syntax of bash 5, and of zsh as its dialect."""

"""Reads zsh where its syntax differs from bash's. The grammar, the nodes and the readers are shared."""

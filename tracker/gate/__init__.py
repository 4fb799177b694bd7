"""This package is the guard as an agent meets it: the verdict, the user's grants, and what both are told."""

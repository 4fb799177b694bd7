"""This package follows publishing: packages that go to a registry, and what a code host makes public."""

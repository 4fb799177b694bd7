"""This package has what checkpoints keep on disk: copies of files, and each project's log."""

"""What checkpoints keep on disk: copies of files, and each project's log."""

"""Background jobs: commands that the agent waits for only as long as it has said it would."""

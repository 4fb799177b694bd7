"""This package runs jobs: background commands that the agent waits for only as long as it has said it would.

That time is a job's patience. A job that still runs when its patience is over is overdue.
"""

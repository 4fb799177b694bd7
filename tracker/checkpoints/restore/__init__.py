"""The way back: plans for an undo or a rollback, and carrying them out."""

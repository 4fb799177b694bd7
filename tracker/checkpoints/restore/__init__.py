"""Plans an undo, a restore or a rollback, and carries the plan out."""

"""Plans what an undo does about moved files, whose two paths cannot be planned apart."""

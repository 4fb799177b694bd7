"""Plans of epics, stories and tasks that outlive a conversation, kept in pi-roadmap's files."""

"""A dialect is a wire format that several hosts speak. A host's adapter extends one."""

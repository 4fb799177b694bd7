"""Wire formats that several hosts speak. A host's adapter extends one with what is its own."""

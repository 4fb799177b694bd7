"""What follows an agent's work. Owns the `ringfence` command."""

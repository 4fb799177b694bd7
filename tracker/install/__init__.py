"""Puts Ringfence into a host's settings, takes it out again, and tells whether it works there."""

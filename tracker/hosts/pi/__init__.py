"""This package supports pi. Its extension starts it once for each session, and forwards events to it."""

STATE = ("~/.pi/agent", "$PI_CODING_AGENT_DIR", "$PI_CODING_AGENT_SESSION_DIR", "./.pi-subagents")

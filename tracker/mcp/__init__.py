"""This is `ringfence mcp`, which serves the features' tools to any MCP client."""

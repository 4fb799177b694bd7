"""`ringfence mcp`: the features' tools, for any MCP client."""

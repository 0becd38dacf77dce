"""The market tools as an MCP server, and the client that calls it."""

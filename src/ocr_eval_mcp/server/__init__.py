"""MCP over the services."""

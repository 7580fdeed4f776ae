"""The HTTP API. Each module adds one group of routes."""

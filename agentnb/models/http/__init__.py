"""Reaching a server: its address, keys, connections, retries and errors."""

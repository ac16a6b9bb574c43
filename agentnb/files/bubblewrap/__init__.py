"""The sandbox that runs real programs on Linux."""

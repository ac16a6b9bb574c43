"""The handles that users hold: thin, over the core."""

"""A store as a table of conversations, with the explorer of the one that is open."""

"""The timeline: a conversation to read, search and annotate."""

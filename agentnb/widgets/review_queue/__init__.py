"""The review queue, in which a participant of a study decides pauses one at a time."""

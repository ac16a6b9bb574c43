"""From the log to tables. pandas loads when the first frame is asked for."""

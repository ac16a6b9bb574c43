"""The engine: records, state, tools, the round and the log. Plain asyncio throughout."""

"""Sizes past which input is refused. Each is far above real use."""

MAX_DEPTH = 100  # containers within containers, in one value
MAX_BATCH = 10_000  # calls in one model reply
MAX_AGENT_DEPTH = 8  # sub-agents within sub-agents
MAX_AGENT_WIDTH = 4_096  # sub-agent calls in one batch
MAX_TEXT = 50_000_000  # characters in one message or result
MAX_ITEMS = 1_000_000  # read from an iterator that a tool returns, which may be endless
MAX_IMPORT = 500_000_000  # bytes in one file of transcripts, unzipped
MAX_FILES = 500_000  # files and folders in one `Folder`
MAX_FOLDER_BYTES = 4_000_000_000  # in all of those
MAX_FILE_BYTES = 500_000_000  # in any one
MAX_LEAVES = 4_096  # branches that one `explore` could end with

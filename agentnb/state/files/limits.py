"""Refusing a folder that is too large to keep."""

from collections import Counter
from collections.abc import Mapping

from agentnb.records.limits import MAX_FILE_BYTES, MAX_FILES, MAX_FOLDER_BYTES

_MOST_NAMED = 5


def is_within_limits(n_paths: int, total_bytes: int, largest_bytes: int) -> bool:
    """Whether a folder of this size can be kept."""
    return (
        n_paths <= MAX_FILES and total_bytes <= MAX_FOLDER_BYTES and largest_bytes <= MAX_FILE_BYTES
    )


def too_large(sizes: Mapping[str, int]) -> ValueError:
    """Make the error for paths of these sizes, which names the parts that are most to blame."""
    counts: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    for path, size in sizes.items():
        top = path.partition("/")[0]
        counts[top] += 1
        totals[top] += size
    if len(sizes) > MAX_FILES:
        rule = f"more than {MAX_FILES:,} files and folders"
        largest = [f"{name} ({count:,})" for name, count in counts.most_common(_MOST_NAMED)]
    elif totals.total() > MAX_FOLDER_BYTES:
        rule = f"more than {MAX_FOLDER_BYTES:,} bytes"
        largest = [f"{name} ({size:,} bytes)" for name, size in totals.most_common(_MOST_NAMED)]
    else:
        rule = f"a file of more than {MAX_FILE_BYTES:,} bytes"
        files = Counter(sizes).most_common(_MOST_NAMED)
        largest = [f"{name} ({size:,} bytes)" for name, size in files if size > MAX_FILE_BYTES]
    return ValueError(f"A folder cannot hold {rule}. The largest parts: {', '.join(largest)}.")

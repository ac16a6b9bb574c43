"""The value of a slot that holds a folder.

    content.py   a file's bytes, known by their hash, and loaded when they are read
    entries.py   what stands at one path, and the patch that changes some paths
    snapshot.py  all the entries at one moment
    tree.py      `FileTree`, which is a snapshot as users read it
    line_matching.py, unified_diff.py   how two snapshots differ, line by line
    merging.py   how several calls' changes fold, path by path
    slot.py      the slot, and the tree that it starts from

Only `export.py` touches a disk. `agentnb.files` reads folders, and runs tools on real copies.
"""
